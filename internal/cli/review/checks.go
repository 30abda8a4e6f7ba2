package review

import (
	"cmp"
	"fmt"
	"maps"
	"net/netip"
	"slices"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/calico"
	"github.com/calico-gitops/calico-gitops/internal/git/repo"
	"github.com/calico-gitops/calico-gitops/internal/input/netconfig"
	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/plan"
)

// ethernetMTU is assumed of a network whose MTU is not declared.
const ethernetMTU = 1500

// Check warns of what is valid but that a reviewer would miss: too few blocks,
// an MTU with no room for the tunnel, and images that do not suit the base.
func Check(tree repo.Tree, dir string, r *manifest.Render) diag.List {
	network := plan.Observe(r.Objects)
	warnings := slices.Concat(checkCapacity(network, r.Settings.Cluster),
		checkMTU(network, r.Settings.Cluster), checkImages(network, r.Settings.Version))
	return locate(tree, dir, warnings)
}

func checkCapacity(network plan.Network, cluster v1alpha1.Cluster) diag.List {
	var warnings diag.List
	for _, room := range plan.Rooms(network.Pools) {
		if network.IPAM != v1alpha1.IPAMHostLocal && room.Blocks < int64(cluster.MaxNodes) {
			warnings = append(warnings, diag.Problem{
				Field: "spec.cluster.maxNodes",
				Message: fmt.Sprintf("is %d, but the %s pools have blocks for only %d nodes, and further nodes must borrow addresses",
					cluster.MaxNodes, room.Family, room.Blocks),
				Fix: "add a pool",
			})
		}
	}
	return warnings
}

func checkMTU(network plan.Network, cluster v1alpha1.Cluster) diag.List {
	overhead, tunnel := network.Overhead()
	underlay := cmp.Or(int(cluster.NodeMTU), ethernetMTU)
	if network.MTU == 0 || overhead == 0 || network.MTU+overhead <= underlay {
		return nil
	}
	warning := diag.Problem{
		Field: "spec.mtu",
		Message: fmt.Sprintf("%d and %d bytes of %s need %d from the nodes' network, which has %d",
			network.MTU, overhead, tunnel, network.MTU+overhead, underlay),
		Fix: fmt.Sprintf("set at most %d", underlay-overhead),
	}
	if cluster.NodeMTU == 0 {
		warning.Message += " if it is plain Ethernet"
		warning.Fix += ", or declare spec.cluster.nodeMTU"
	}
	return diag.List{warning}
}

func checkImages(network plan.Network, version string) diag.List {
	var warnings diag.List
	want, _ := calico.Minor(version)
	for _, component := range slices.Sorted(maps.Keys(network.Images)) {
		tag := network.Images[component]
		message := fmt.Sprintf("is %s, but the %s image is %s, and the CRDs and permissions are those of %s",
			version, component, tag, version)
		if tag == "" {
			message = fmt.Sprintf("is %s, but the tag of the %s image names no release, so it cannot be checked", version, component)
		}
		if minor, _ := calico.Minor(tag); minor != want {
			warnings = append(warnings, diag.Problem{
				Field:   "spec.version",
				Message: message,
				Fix:     "change spec.version in place of the image",
			})
		}
	}
	return warnings
}

// locate gives each problem the line that sets its field, or else the cluster's file.
func locate(tree repo.Tree, dir string, problems diag.List) diag.List {
	if len(problems) == 0 {
		return nil
	}
	config, err := netconfig.Load(tree, dir)
	for i := range problems {
		problems[i].File = dir
		if err == nil {
			at, _ := config.Origin(problems[i].Field)
			problems[i].Position = cmp.Or(at, diag.Position{File: config.File})
		}
	}
	return problems
}

// fleet maps each cluster's directory to its effective settings.
type fleet = map[string]v1alpha1.NetworkConfigSpec

// routedRange is a pod range that other clusters route to.
type routedRange struct {
	dir, domain string
	index       int
	cidr        netip.Prefix
}

// Overlaps reports the pod ranges that overlap between clusters of one routing
// domain, given each cluster's effective settings by directory.
func Overlaps(tree repo.Tree, clusters map[string]v1alpha1.NetworkConfigSpec) diag.List {
	return overlaps(tree, clusters, func(string) bool { return true })
}

// overlaps blames only the clusters that blame accepts.
func overlaps(tree repo.Tree, clusters fleet, blame func(dir string) bool) diag.List {
	var ranges []routedRange
	for dir, spec := range clusters {
		for i, pool := range spec.IPPools {
			onlyExemptsFromNAT := pool.Disabled && pool.DisableBGPExport
			if cidr, err := netip.ParsePrefix(pool.CIDR); err == nil && spec.Cluster.RoutingDomain != "" && !onlyExemptsFromNAT {
				ranges = append(ranges, routedRange{dir, spec.Cluster.RoutingDomain, i, cidr})
			}
		}
	}
	// Ranges nest or are apart, so in this order only those still open can overlap the next.
	slices.SortFunc(ranges, func(a, b routedRange) int {
		return cmp.Or(cmp.Compare(a.domain, b.domain), a.cidr.Addr().Compare(b.cidr.Addr()),
			a.cidr.Bits()-b.cidr.Bits(), cmp.Compare(a.dir, b.dir))
	})
	var problems diag.List
	var open []routedRange
	for _, r := range ranges {
		open = slices.DeleteFunc(open, func(o routedRange) bool { return o.domain != r.domain || !o.cidr.Overlaps(r.cidr) })
		if i := slices.IndexFunc(open, func(o routedRange) bool { return o.dir != r.dir && (blame(r.dir) || blame(o.dir)) }); i >= 0 {
			ours, theirs := r, open[i]
			if !blame(ours.dir) {
				ours, theirs = theirs, ours
			}
			problems = append(problems, locate(tree, ours.dir, diag.List{{
				Field: fmt.Sprintf("spec.ipPools[%d].cidr", ours.index),
				Message: fmt.Sprintf("%s of %s overlaps %s of %s, and both are in the routing domain %s",
					ours.cidr, ours.dir, theirs.cidr, theirs.dir, diag.Quote(r.domain)),
				Fix: "give each cluster a range of its own",
			}})...)
		}
		open = append(open, r)
	}
	return problems
}

func podRanges(spec v1alpha1.NetworkConfigSpec) []string {
	var ranges []string
	for _, pool := range spec.IPPools {
		ranges = append(ranges, pool.CIDR)
	}
	slices.Sort(ranges)
	return ranges
}

// movesRanges reports whether the change can make the cluster overlap with another.
func movesRanges(before, after v1alpha1.NetworkConfigSpec) bool {
	moved := before.Cluster.RoutingDomain != after.Cluster.RoutingDomain || !slices.Equal(podRanges(before), podRanges(after))
	return moved && after.Cluster.RoutingDomain != ""
}

// newOverlaps checks the clusters whose ranges moved. Only then is the rest of the fleet loaded.
func newOverlaps(tree repo.Tree, dirs []string, moved fleet) diag.List {
	if len(moved) == 0 {
		return nil
	}
	clusters := maps.Clone(moved)
	for _, dir := range dirs {
		if config, err := netconfig.Load(tree, dir); err == nil {
			clusters[dir] = config.Spec
		}
	}
	return overlaps(tree, clusters, func(dir string) bool {
		_, blamed := moved[dir]
		return blamed
	})
}

package review

import (
	"cmp"
	"fmt"
	"maps"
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

package review

import (
	"cmp"
	"fmt"
	"maps"
	"net/netip"
	"slices"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/git/repo"
	"github.com/calico-gitops/calico-gitops/internal/input/netconfig"
	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
)

// settingsByDir maps each cluster's directory to its effective settings.
type settingsByDir = map[string]v1alpha1.NetworkConfigSpec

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

// overlaps reports only on the clusters that reportOn accepts.
func overlaps(tree repo.Tree, clusters settingsByDir, reportOn func(dir string) bool) diag.List {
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
		if i := slices.IndexFunc(open, func(o routedRange) bool { return o.dir != r.dir && (reportOn(r.dir) || reportOn(o.dir)) }); i >= 0 {
			ours, theirs := r, open[i]
			if !reportOn(ours.dir) {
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
func newOverlaps(tree repo.Tree, dirs []string, moved settingsByDir) diag.List {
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
		_, hasMoved := moved[dir]
		return hasMoved
	})
}

package review

import (
	"maps"
	"slices"

	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
)

// NameClusters returns each warning once. One that is not about its cluster's own files says which clusters it holds for.
func NameClusters(byCluster map[string]diag.List) diag.List {
	const named = 5
	var all diag.List
	shared := map[diag.Problem][]string{}
	for _, dir := range slices.Sorted(maps.Keys(byCluster)) {
		for _, warning := range byCluster[dir].Sorted() {
			shared[warning] = append(shared[warning], dir)
		}
	}
	for warning, dirs := range shared {
		isInOwnFile := len(dirs) == 1 && within(warning.File, dirs[0])
		isOfOnlyCluster := len(byCluster) == 1 && warning.File == ""
		if !isInOwnFile && !isOfOnlyCluster {
			warning.Message += " (in " + diag.Enumerate(dirs, named) + ")"
		}
		all = append(all, warning)
	}
	return all.Sorted()
}

// Warnings returns those of the repository and of every cluster, once each.
func (r Result) Warnings() diag.List {
	byCluster := map[string]diag.List{}
	for _, c := range r.Clusters {
		byCluster[c.Path] = c.Warnings
	}
	return append(NameClusters(byCluster), r.Skipped...).Sorted()
}

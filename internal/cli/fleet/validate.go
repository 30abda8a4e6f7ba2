package fleet

import (
	"context"
	"slices"
	"sync"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/cli/review"
	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/lib/parallel"
	"github.com/calico-gitops/calico-gitops/internal/plan"
	"github.com/calico-gitops/calico-gitops/internal/rollout/state"
	"github.com/calico-gitops/calico-gitops/render"
)

// Validate renders and checks each cluster, and then those of each repository
// against each other. It fails only when ctx ends.
func Validate(ctx context.Context, clusters []Location, progress func(done, total int)) (warnings, problems diag.List, err error) {
	var mu sync.Mutex
	// Settings go by the repository's root, and then by the cluster's directory.
	settings, repositories := map[string]map[string]v1alpha1.NetworkConfigSpec{}, map[string]Location{}
	for _, cluster := range clusters {
		settings[cluster.Root], repositories[cluster.Root] = map[string]v1alpha1.NetworkConfigSpec{}, cluster
	}
	warningsByCluster := map[string]diag.List{}
	err = parallel.Each(ctx, len(clusters), progress, func(i int) error {
		cluster := clusters[i]
		rendered, err := render.Cluster(cluster.Tree, cluster.Name)
		var ownWarnings diag.List
		found := diag.From(err)
		if err == nil {
			broken, uncertain := plan.CheckExpectations(rendered, render.NewLocator(cluster.Tree).Locate)
			found = append(cluster.checkSize(rendered.Objects), broken...)
			ownWarnings = slices.Concat(rendered.Warnings, uncertain, review.Check(cluster.Tree, cluster.Name, rendered),
				cluster.ignoredKustomization(), cluster.outdatedApprovals(rendered))
		}
		mu.Lock()
		defer mu.Unlock()
		name := cluster.relativeName()
		warningsByCluster[name], problems = append(warningsByCluster[name], cluster.Relative(ownWarnings)...), append(problems, cluster.Relative(found)...)
		if err == nil {
			settings[cluster.Root][cluster.Name] = rendered.Settings
		}
		return nil
	})
	for root, location := range repositories {
		problems = append(problems, location.Relative(review.Overlaps(location.Tree, settings[root]))...)
	}
	return review.NameClusters(warningsByCluster), problems, err
}

// checkSize reports a render that the controller would refuse to store.
func (p Location) checkSize(objects manifest.Set) diag.List {
	if err := state.CheckSize(objects); err != nil {
		return diag.List{{Position: diag.Position{File: p.Name}, Message: err.Error()}}
	}
	return nil
}

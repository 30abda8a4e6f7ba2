package main

import (
	"context"
	"fmt"
	"path"
	"slices"

	"github.com/calico-gitops/calico-gitops/internal/cli/review"
	"github.com/calico-gitops/calico-gitops/internal/input/netconfig"
	"github.com/calico-gitops/calico-gitops/internal/kube/preflight"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/plan"
	"github.com/calico-gitops/calico-gitops/render"
)

func (f *planFlags) planLive(ctx context.Context, c review.Comparison) (review.Result, error) {
	config, err := f.config()
	if err != nil {
		return review.Result{}, err
	}
	observed := review.Observed{Tree: c.Head, ReadWorkloads: func() (manifest.Set, error) {
		_, workloads, err := preflight.ReadTraffic(ctx, config)
		return workloads, err
	}}
	if observed.Dir, err = f.liveDir(ctx, c); err != nil {
		return review.Result{}, err
	}
	if observed.Render, err = render.Lenient(c.Head, observed.Dir); err != nil {
		return review.Result{}, err
	}
	live, err := preflight.Live(ctx, config, f.namespace, observed.Render)
	if err != nil {
		return review.Result{}, fmt.Errorf("read the cluster at %s: %w", config.Host, err)
	}
	observed.Input, observed.Drift = live.Input, live.Drift
	observed.Plan = plan.Make(observed.Input)
	refusals, untried, err := live.Rehearse(ctx, observed.Plan)
	if err != nil {
		return review.Result{}, fmt.Errorf("dry-run the change at %s: %w", config.Host, err)
	}
	observed.Refusals, observed.Warnings = refusals, slices.Concat(live.Warnings, untried)
	return observed.Compare(c.Diff), nil
}

// liveDir picks the one cluster that the paths hold, or of several the one that the NetworkSync follows.
func (f *planFlags) liveDir(ctx context.Context, c review.Comparison) (string, error) {
	var dirs []string
	for _, name := range orWorkingDir(c.Paths) {
		found, err := netconfig.Find(c.Head, name)
		if err != nil {
			return "", err
		}
		dirs = append(dirs, found...)
	}
	if dirs = slices.Compact(slices.Sorted(slices.Values(dirs))); len(dirs) == 1 {
		return dirs[0], nil
	}
	if cluster, err := f.connect(); err == nil {
		if sync, err := cluster.Find(ctx); err == nil && slices.Contains(dirs, path.Clean(sync.Spec.Source.Path)) {
			return path.Clean(sync.Spec.Source.Path), nil
		}
	}
	return "", fmt.Errorf("--live compares one cluster, and there are %d here; name its directory", len(dirs))
}

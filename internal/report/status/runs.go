package status

import (
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/rollout/state"
)

// WithoutOpenRuns is for a controller that has just started. Nobody has watched the cluster's health meanwhile.
func WithoutOpenRuns(runs []v1alpha1.HealthyRun) []v1alpha1.HealthyRun {
	return slices.DeleteFunc(slices.Clone(runs), func(run v1alpha1.HealthyRun) bool { return run.Until == nil })
}

// isProving reports whether the target runs as Git has it, and works.
func isProving(status v1alpha1.NetworkSyncStatus, in Input) bool {
	findings := in.State.Findings
	isAtRest := in.State.Phase == state.Steady && findings.Applied && findings.ObjectErr == nil && !in.Spec.Suspend && !in.Unreadable
	return isAtRest && meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionHealthy) &&
		!meta.IsStatusConditionFalse(status.Conditions, v1alpha1.ConditionConnected) &&
		!meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionDrifted)
}

// healthyRuns brings the list up to date. It has one for each recent revision, newest first.
func healthyRuns(status v1alpha1.NetworkSyncStatus, in Input) []v1alpha1.HealthyRun {
	const digits = 12
	if in.Sync.Spec.Reports == nil {
		return nil
	}
	target, now := in.State.Target, second(in.Now)
	render := target.Objects.Digest()
	render = render[:min(len(render), digits)]
	runs := withoutUndone(status.HealthyRuns, render, in.State.Failed)
	for i := range runs {
		if runs[i].Until == nil && runs[i].Render != render {
			runs[i].Until = now
		}
	}
	switch isOpen := len(runs) > 0 && runs[0].Until == nil; {
	case !isProving(status, in):
		return WithoutOpenRuns(runs)
	case isOpen && runs[0].Revision == target.Revision:
		return runs
	case isOpen:
		now = &runs[0].Since
	}
	return bounded(slices.Insert(runs, 0, v1alpha1.HealthyRun{Revision: target.Revision, Render: render, Since: *now}))
}

// withoutUndone forgets the renders that were rolled back or reverted, however long they had run.
func withoutUndone(runs []v1alpha1.HealthyRun, render string, failed *state.Failure) []v1alpha1.HealthyRun {
	if i := slices.IndexFunc(runs, func(run v1alpha1.HealthyRun) bool { return run.Render == render }); i > 0 {
		runs = runs[i:]
	}
	runs = slices.Clone(runs)
	if i := slices.IndexFunc(runs, func(run v1alpha1.HealthyRun) bool { return failed != nil && run.Revision == failed.Revision }); i >= 0 {
		undone := runs[i].Render
		return slices.DeleteFunc(runs, func(run v1alpha1.HealthyRun) bool { return run.Render == undone })
	}
	return runs
}

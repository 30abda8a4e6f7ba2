package controllers

import (
	"context"
	"errors"
	"time"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/git/poll"
	"github.com/calico-gitops/calico-gitops/internal/kube/apply"
	"github.com/calico-gitops/calico-gitops/internal/kube/preflight"
	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/plan"
	"github.com/calico-gitops/calico-gitops/internal/rollout/state"
)

// admission is what became of the newest commit.
type admission struct {
	// hold says why the commit is not on its way.
	hold *verdict
	// plan is set if the commit changes the render.
	plan *plan.Plan
	// started means that this pass began its rollout, with these dry runs.
	started    bool
	prechecked map[string]*apply.Checked
	// checking means that its dry run has yet to answer.
	checking bool
	// newerBase means that this release would render the same inputs differently.
	newerBase bool
	// err is a request that failed. The render in force is enforced all the same.
	err error
}

// admit decides on the newest commit and, if it may go ahead, stores its rollout.
func (r *reconciler) admit(ctx context.Context, sync *v1alpha1.NetworkSync, s state.State, polled poll.Result) (state.State, admission) {
	commit := polled.Commit
	if commit == nil {
		return s, admission{}
	}
	if retry := sync.Annotations[v1alpha1.RetryAtAnnotation]; retry != "" && retry != s.HandledRetry && polled.Token == requestToken(sync) {
		s = s.Retry(retry, digestOf(commit))
	}
	if settled, a, ok := withoutPlan(s, commit); ok {
		settled.Seen = nil
		return settled, a
	}
	if sync.Spec.Source.Delay.Duration > 0 {
		s = s.See(digestOf(commit), time.Now())
	}
	next, a := r.start(ctx, sync, s, polled)
	if _, refused := errors.AsType[preflight.Refusal](a.err); refused {
		a.hold, a.err = &verdict{reason: v1alpha1.ReasonPreflightFailed, message: a.err.Error()}, nil
		r.wake(preflight.RetryInterval + time.Second)
	}
	return next, a
}

func digestOf(commit *poll.Commit) string {
	if commit.Err != nil {
		return ""
	}
	return commit.Render.Objects.Digest()
}

// withoutPlan deals with a commit that asks for no rollout, and reports whether it is one.
func withoutPlan(s state.State, commit *poll.Commit) (_ state.State, a admission, ok bool) {
	switch {
	case commit.Err != nil:
		a.hold = &verdict{reason: v1alpha1.ReasonInvalidConfig, message: diag.From(commit.Err).Error()}
	case commit.Render.Objects.Equal(s.Target.Objects):
		s, a = unchanged(s, commit, admission{})
	case commit.Inputs == s.Target.Inputs:
		s, a = unchanged(s, commit, admission{newerBase: true})
	case s.Failed.Repeats(commit.Inputs, commit.Render.Objects):
		a.hold = rolledBack(s)
	default:
		return s, a, false
	}
	return s, a, true
}

// start plans and checks a commit. It returns s unless the rollout is stored.
func (r *reconciler) start(ctx context.Context, sync *v1alpha1.NetworkSync, s state.State, polled poll.Result) (state.State, admission) {
	commit := polled.Commit
	input, p, err := r.plan(ctx, sync, s, commit.Render)
	if err != nil {
		return s, admission{err: err}
	}
	a := admission{plan: &p, hold: holdForRisk(p, input, s.InForce())}
	if a.hold == nil {
		a.hold = r.holdForTime(sync, s, polled, p, input)
	}
	// After a failed poll the commit may have been withdrawn.
	if a.hold != nil || sync.Spec.Suspend || polled.Err != nil {
		return s, a
	}
	old := input.Old
	if len(s.InForce()) > 0 {
		// A rollback may write what was read from the cluster.
		old = input.Comparable()
	}
	next := s.Begin(state.Render{Revision: commit.Revision.String(), Inputs: commit.Inputs, Objects: input.New}, old, p, deadNodes(input.Facts))
	checked, err := r.dryRun(ctx, s, next, polled)
	if errors.Is(err, errChecking) {
		a.checking, a.hold = true, &verdict{reason: v1alpha1.ReasonProgressing, message: err.Error()}
		return s, a
	}
	if err == nil {
		err = r.store.Save(ctx, next)
	}
	if err != nil {
		return s, admission{plan: &p, err: err}
	}
	return next, admission{plan: &p, started: true, prechecked: checked}
}

// plan finds the way from what runs to a render. Unless it is held, it has a stage.
func (r *reconciler) plan(ctx context.Context, sync *v1alpha1.NetworkSync, s state.State, render *manifest.Render) (plan.Input, plan.Plan, error) {
	facts, err := preflight.Facts(ctx, r.view, s, render)
	if err != nil {
		return plan.Input{}, plan.Plan{}, err
	}
	input, err := r.inspector.Input(ctx, s, render, facts, func(id manifest.ID) bool {
		return sync.Spec.Drift.Mode == v1alpha1.DriftReport && r.enforcer.Drifted(id)
	})
	if err != nil {
		return plan.Input{}, plan.Plan{}, err
	}
	p := plan.Make(input)
	if len(p.Stages) == 0 && len(p.Held()) == 0 {
		// What runs is already right, but is not yet recorded as ours.
		p.Stages = []plan.Stage{{Name: "apply", Objects: input.New}}
	}
	return input, p, nil
}

// unchanged takes a commit that leaves the target as it is.
func unchanged(s state.State, commit *poll.Commit, a admission) (state.State, admission) {
	if approvals := commit.Render.Settings.Approvals; len(approvals) > 0 && s.Target.Revision != commit.Revision.String() {
		// An outdated approval is a change of its own.
		input := plan.Input{Old: commit.Render.Objects, New: commit.Render.Objects, Approvals: approvals}
		if p := plan.Make(input); len(p.Held()) > 0 {
			return s, admission{plan: &p, hold: holdForRisk(p, input, s.InForce())}
		}
	}
	s.Target.Revision, s.Target.Inputs, s.Failed = commit.Revision.String(), commit.Inputs, nil
	return s, a
}

func deadNodes(facts *plan.Facts) []string {
	var names []string
	for _, node := range facts.Nodes {
		if node.Dead {
			names = append(names, node.Name)
		}
	}
	return names
}

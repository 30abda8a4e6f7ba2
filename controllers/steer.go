package controllers

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/kube/enforce"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/plan"
	"github.com/calico-gitops/calico-gitops/internal/rollout/health"
	"github.com/calico-gitops/calico-gitops/internal/rollout/state"
)

// rolloutOutcome is how Calico's pods are doing.
type rolloutOutcome struct {
	// assessed is false if nothing is in force, or the cluster could not be read.
	assessed bool
	health   health.Report
	// since is when the pods last advanced, or became healthy.
	since   time.Time
	stalled bool
	dead    []string
	// waiting says what the next stage waits for, beside health.
	waiting string
}

// prune deletes what left the render, once everything that replaces it is written.
func (r *reconciler) prune(ctx context.Context, sync *v1alpha1.NetworkSync, s state.State, facts *plan.Facts) (state.State, enforce.Pruned) {
	if sync.Spec.Suspend || len(s.Stale()) == 0 || !s.AllWritten() {
		return s, enforce.Pruned{}
	}
	hostLocal := plan.Observe(s.InForce()).IPAM == v1alpha1.IPAMHostLocal
	empty := map[string]bool{}
	for _, pool := range facts.Pools {
		empty[pool.Name] = pool.CIDR.IsValid() && !pool.InUse(facts.Nodes, hostLocal)
	}
	pruned := r.enforcer.Prune(ctx, s, empty)
	return s.Record(nil, pruned.Gone), pruned
}

// steer judges health and, by it, moves a rollout on, back or nowhere.
func (r *reconciler) steer(ctx context.Context, sync *v1alpha1.NetworkSync, s state.State, facts *plan.Facts, enforced enforce.Result) (state.State, rolloutOutcome, error) {
	if len(s.InForce()) == 0 {
		return s, rolloutOutcome{}, nil
	}
	before := r.progress
	// Time in which we could not, or did not, leave the rollout to itself does not count.
	r.progress = health.Progress{}
	report, err := r.assess(ctx, s, enforced.Generations)
	if err != nil {
		return s, rolloutOutcome{}, err
	}
	now := time.Now()
	if s.Rollout != nil && (len(enforced.Written) > 0 || !s.AllWritten() || sync.Spec.Suspend) {
		before = health.Progress{}
	}
	r.progress = before.Observe(report, now)
	o := rolloutOutcome{assessed: true, health: report, since: r.progress.Since(), dead: deadNodes(facts)}
	if left := deadlineOf(sync) - now.Sub(o.since); !report.Healthy() {
		if o.stalled = left <= 0; !o.stalled {
			r.wake(left)
		}
	}
	if advanced := len(enforced.Written) > 0 || !before.Since().IsZero() && o.since.After(before.Since()); advanced && s.Rollout != nil {
		s = s.Halt("")
	}
	var next state.State
	switch rejected := r.rejectedFor(enforced, now); {
	case s.Rollout != nil && rejected >= deadlineOf(sync):
		next = fail(sync, s, facts, enforced.Rejected, rejection(enforced))
	case sync.Spec.Suspend || !s.AllWritten():
		return s, o, nil
	default:
		next = r.step(sync, s, facts, &o)
	}
	if moved := next.Rollout; moved != nil && (moved.Current != s.Rollout.Current || moved.Back != s.Rollout.Back) {
		// The new stage is stored at the end of this pass, and written in the next.
		r.progress = health.Progress{}
		r.wake(0)
		return next, o, nil
	}
	if next.Rollout != nil && next.AllWritten() {
		if err := r.enforcer.Replace(ctx, report.Replace); err != nil {
			return next, o, err
		}
	}
	return next, o, r.enforcer.ClearNetworkUnavailable(ctx, s.InForce(), facts.Nodes, report.ReadyAgents)
}

// rejectedFor says for how long writes have been rejected, with none getting through.
func (r *reconciler) rejectedFor(enforced enforce.Result, now time.Time) time.Duration {
	switch {
	case len(enforced.Rejected) == 0:
		r.rejectedSince = time.Time{}
		return 0
	case len(enforced.Written) > 0 || r.rejectedSince.IsZero():
		r.rejectedSince = now
	}
	return now.Sub(r.rejectedSince)
}

func rejection(enforced enforce.Result) string {
	return "the API server rejects a write: " + plainText(enforced.Err.Error(), maxLine)
}

func (r *reconciler) assess(ctx context.Context, s state.State, generations map[manifest.ID]int64) (health.Report, error) {
	// A workload on its way out must not hold up its own removal.
	workloads, err := r.view.Workloads(ctx, s.InForce().Filter(func(o manifest.Object) bool { return o.ID.IsWorkload() && s.Target.Objects.Has(o.ID) }))
	if err != nil {
		return health.Report{}, err
	}
	live, err := r.view.Nodes(ctx)
	nodes := make([]health.Node, len(live))
	for i, node := range live {
		excused := node.Dead && (s.Rollout == nil || slices.Contains(s.Rollout.Excused, node.Name))
		nodes[i] = health.Node{Name: node.Name, Labels: node.Labels, Excused: excused}
	}
	return health.Assess(workloads, nodes, generations), err
}

// step returns the state after a stage whose objects are all written.
func (r *reconciler) step(sync *v1alpha1.NetworkSync, s state.State, facts *plan.Facts, o *rolloutOutcome) state.State {
	switch rollout := s.Rollout; {
	case rollout == nil:
	case !rollout.Gated:
		s = s.Advance(time.Now())
	case o.health.Healthy():
		s = s.Halt("")
		if left := r.progress.Unsettled(rollout.Stage().Settle, deadlineOf(sync), time.Now()); left > 0 {
			r.wake(left)
			break
		}
		if !rollout.Last() {
			o.waiting = rollout.Stages[rollout.Current+1].Requires.Unmet(facts)
		}
		if o.waiting == "" {
			s = s.Advance(time.Now())
		}
	case o.stalled || rollout.Halted != "":
		return fail(sync, s, facts, o.health.Unhealthy, o.health.Diagnosis())
	}
	if s.Rollout == nil && o.health.Healthy() {
		s.Healthy = s.Target
	}
	return s
}

// fail rolls a stalled rollout back or, where that is unsafe or unwanted, halts it.
func fail(sync *v1alpha1.NetworkSync, s state.State, facts *plan.Facts, culprits []manifest.ID, diagnosis string) state.State {
	switch {
	case s.Rollout.Back:
		return s.Halt("the rollback has stalled too")
	case sync.Spec.Rollout.OnFailure == v1alpha1.OnFailureHalt:
		return s.Halt("spec.rollout.onFailure is Halt")
	case len(s.Healthy.Objects) == 0 || s.Healthy.Objects.Equal(s.Target.Objects):
		return s.Halt("there is no other healthy render to go back to")
	}
	landed := s.Landed()
	if why := plan.Irreversible(s.Healthy.Objects, landed.InForce()); why != "" {
		return s.Halt(why)
	}
	stages := plan.Back(landed.InForce(), s.Healthy.Objects, facts)
	if unmet := stages[0].Requires.Unmet(facts); unmet != "" {
		return s.Halt("the way back is not open: " + unmet)
	}
	cause := fmt.Sprintf("no progress for %s: %s", deadlineOf(sync), diagnosis)
	return landed.RollBack(stages, cause, culprits, deadNodes(facts))
}

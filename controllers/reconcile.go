package controllers

import (
	"context"
	"errors"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/git/poll"
	"github.com/calico-gitops/calico-gitops/internal/git/source"
	"github.com/calico-gitops/calico-gitops/internal/kube/cluster"
	"github.com/calico-gitops/calico-gitops/internal/kube/enforce"
	"github.com/calico-gitops/calico-gitops/internal/kube/preflight"
	"github.com/calico-gitops/calico-gitops/internal/rollout/health"
	"github.com/calico-gitops/calico-gitops/internal/rollout/state"
)

// auditInterval is how often every object is compared, in case a watch missed something.
const auditInterval = time.Hour

type reconciler struct {
	inputs    inputs
	poller    *poll.Poller
	store     *state.Store
	view      *cluster.View
	inspector *preflight.Inspector
	enforcer  *enforce.Enforcer
	reporter  *reporter
	// wake asks for another pass.
	wake func(after time.Duration)
	// resetBackoff has the next failure retried as if it were the first.
	resetBackoff func()

	// What passes remember beside the stored state. Losing it only restarts a clock.
	progress health.Progress
	// rejectedSince is when the API server began to reject a rollout's writes.
	rejectedSince time.Time
	trial         *trial
	nextAudit     time.Time
	pushedAt      string
}

// outcome is everything that a pass found. Status is derived from it alone.
type outcome struct {
	polled    poll.Result
	state     state.State
	damage    string
	admission admission
	enforced  enforce.Result
	pruned    enforce.Pruned
	rollout   rolloutOutcome
	usage     usage
	// err is a request that failed, and ended the pass.
	err error
}

// Reconcile never waits for Git or for pods: whatever it would wait for wakes it.
func (r *reconciler) Reconcile(ctx context.Context, _ reconcile.Request) (reconcile.Result, error) {
	syncs, err := r.inputs.syncs(ctx)
	if err != nil {
		return reconcile.Result{}, err
	}
	defer r.view.Sweep()
	if len(syncs) == 0 {
		r.rest()
		return reconcile.Result{}, nil
	}
	sync := &syncs[0]
	audience, audienceErr := r.inputs.audience(ctx, sync)
	r.reporter.notifier.Configure(audience)
	r.audit()
	stored := r.store.Version()
	o := r.pass(ctx, sync)
	// On a flaky API server every pass fails somewhere, and yet the sync gets on.
	if r.store.Version() != stored {
		r.resetBackoff()
	}
	return reconcile.Result{}, errors.Join(o.err, o.admission.err, o.enforced.Err, o.pruned.Err,
		r.reporter.report(ctx, sync, o, audienceErr), r.reporter.reportDuplicates(ctx, syncs))
}

// pass takes the cluster one step towards the newest commit that it may have.
// Whatever becomes of that commit, the render in force is enforced.
func (r *reconciler) pass(ctx context.Context, sync *v1alpha1.NetworkSync) (o outcome) {
	o.polled = r.follow(ctx, sync)
	if o.state, o.damage, o.err = r.store.Load(ctx); o.err != nil {
		return o
	}
	// Record first: a crash in mid-apply must leave nothing that nobody will prune.
	o.state, o.admission = r.admit(ctx, sync, o.state, o.polled)

	o.enforced = r.enforcer.Enforce(ctx, o.state, modeOf(sync), o.admission.prechecked)
	o.state = o.state.Record(o.enforced.Written, nil)
	if o.enforced.RetryAfter > 0 {
		r.wake(o.enforced.RetryAfter)
	}
	facts, err := preflight.Facts(ctx, r.view, o.state, nil)
	if err == nil {
		o.state, o.pruned = r.prune(ctx, sync, o.state, facts)
		o.state, o.rollout, err = r.steer(ctx, sync, o.state, facts, o.enforced)
	}
	if err == nil {
		o.state, o.usage, err = r.survey(ctx, o.state, facts)
	}
	o.err = errors.Join(err, r.save(ctx, sync, o.state))
	return o
}

// follow points the poller at the spec's source, and returns what it has found.
func (r *reconciler) follow(ctx context.Context, sync *v1alpha1.NetworkSync) poll.Result {
	job, err := r.inputs.job(ctx, sync)
	result := r.poller.Follow(job)
	if err != nil {
		return poll.Result{Token: requestToken(sync), Err: &source.Error{Reason: v1alpha1.ReasonAuthenticationFailed, Message: err.Error()}}
	}
	if pushedAt := sync.Annotations[pushedAtAnnotation]; pushedAt != r.pushedAt {
		r.pushedAt = pushedAt
		r.poller.Trigger()
	}
	return result
}

func (r *reconciler) save(ctx context.Context, sync *v1alpha1.NetworkSync, s state.State) error {
	if sync.Spec.Suspend {
		return nil
	}
	return r.store.Save(ctx, s)
}

func (r *reconciler) audit() {
	if time.Now().After(r.nextAudit) {
		r.nextAudit = time.Now().Add(auditInterval)
		r.enforcer.Audit()
		r.view.Refresh()
	}
	r.wake(time.Until(r.nextAudit) + time.Second)
}

// rest stops all work while there is no NetworkSync. Calico is left as it is.
func (r *reconciler) rest() {
	r.poller.Follow(nil)
	r.reporter.forget()
	r.dropTrial()
	r.progress, r.rejectedSince, r.nextAudit = health.Progress{}, time.Time{}, time.Time{}
}

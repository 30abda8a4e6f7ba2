package controllers

import (
	"context"
	"errors"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/git/poll"
	"github.com/calico-gitops/calico-gitops/internal/git/reports"
	"github.com/calico-gitops/calico-gitops/internal/kube/cluster"
	"github.com/calico-gitops/calico-gitops/internal/kube/enforce"
	"github.com/calico-gitops/calico-gitops/internal/kube/preflight"
	"github.com/calico-gitops/calico-gitops/internal/kube/probes"
	"github.com/calico-gitops/calico-gitops/internal/report/status"
	"github.com/calico-gitops/calico-gitops/internal/rollout"
)

// auditInterval is how often every object is compared, in case a watch missed something.
const auditInterval = time.Hour

// quietAfter is how long after its last request the controller gives back the memory that a sync has used.
const quietAfter = 2 * time.Second

// reconciler gathers observations for the rollout machine, and carries out its effects. It decides nothing.
type reconciler struct {
	machine rollout.Machine
	state   rollout.State

	inputs     inputs
	poller     *poll.Poller
	keeper     *stateKeeper
	view       *cluster.View
	inspector  *preflight.Inspector
	enforcer   *enforce.Enforcer
	probes     *probes.Manager
	reporter   *reporter
	alarm      *alarm
	freeMemory *time.Timer

	publisher    *reports.Publisher
	reportReader *reports.Reader

	// stepsAgain means that the last step has asked for another at once.
	stepsAgain bool
	nextAudit  time.Time
	pushedAt   string
	// knowsProbes means that it has been settled whether an earlier controller may have left some.
	knowsProbes bool
}

// Reconcile never waits for Git, for pods or for an object's write: whatever it would wait for wakes it.
func (r *reconciler) Reconcile(ctx context.Context, _ reconcile.Request) (reconcile.Result, error) {
	syncs, err := r.inputs.syncs(ctx)
	if err != nil {
		return reconcile.Result{}, err
	}
	if len(syncs) == 0 {
		r.stop()
		return reconcile.Result{}, nil
	}
	sync := &syncs[0]
	notifyConfig, notifyErr := r.inputs.notifyConfig(ctx, sync)
	r.reporter.notifier.Configure(notifyConfig)
	_, reportsErr := r.inputs.reportsRepository(ctx, sync)
	r.audit()

	spec := specOf(sync)
	var requestErr error
	spec.Rollback, requestErr = rollbackRequestOf(sync)
	if spec.Suspend {
		r.probes.Pause()
	}
	seen := r.observe(ctx, sync, spec)
	seen.Observation = r.step(ctx, sync, spec, seen.Observation)
	if seen.complete {
		r.view.Sweep()
	}
	if r.enforcer.Busy() {
		r.freeMemory.Reset(quietAfter)
	}
	passIncomplete := seen.filling || seen.Storing || r.stepsAgain
	reportErr := r.report(ctx, status.Input{
		Sync: sync, Spec: spec, State: r.state, Unreadable: seen.LoadErr != nil, Serial: r.keeper.serial,
		Polled: seen.polled, Busy: passIncomplete || r.enforcer.Busy(), Usage: seen.usage, ProbesRemain: seen.Probes != nil,
		Warnings: linesOf(errors.Join(notifyErr, reportsErr, r.publisher.Warning(), requestErr, seen.usageErr, r.keeper.warning)),
	})
	// The enforcer retries its own requests. These are retried by the queue.
	return reconcile.Result{}, errors.Join(seen.LoadErr, seen.StoreErr, seen.failure(), reportErr, r.reporter.reportDuplicates(ctx, syncs))
}

// step has the machine take one, and carries out its effects. It returns the observation that the step was made from.
func (r *reconciler) step(ctx context.Context, sync *v1alpha1.NetworkSync, spec rollout.Spec, obs rollout.Observation) rollout.Observation {
	now := time.Now()
	next, effects := r.machine.Step(r.state, spec, obs, now)
	if stores(effects) {
		// A write of the stage before must not land after the next is stored.
		r.enforcer.Stop(effects)
		if obs.Storing, obs.StoreErr = r.keeper.save(ctx, next); obs.Storing || obs.StoreErr != nil {
			next, effects = r.machine.Step(r.state, spec, obs, now)
		}
	}
	r.adopt(next)

	undecided := obs.Storing || obs.StoreErr != nil || obs.Cluster == nil
	r.enforcer.Start(effects, undecided && !spec.Suspend)
	r.stepsAgain = false
	for _, effect := range effects {
		switch effect := effect.(type) {
		case rollout.Poll:
			r.poller.Trigger()
		case rollout.RunProbes:
			r.runProbes(sync, spec, effect)
		case rollout.StopProbes:
			r.probes.Stop(r.state.InForce().CalicoAPI())
		case rollout.WakeAt:
			r.stepsAgain = !effect.Time.After(now)
			r.alarm.set(time.Until(effect.Time))
		}
	}
	return obs
}

func stores(effects []rollout.Effect) bool {
	if len(effects) == 0 {
		return false
	}
	_, first := effects[0].(rollout.Store)
	return first
}

// adopt makes a state the current one, and keeps for the next status what is new in it.
func (r *reconciler) adopt(next rollout.State) {
	r.reporter.noteTransition(r.state, next)
	r.state = next
}

func (r *reconciler) report(ctx context.Context, in status.Input) error {
	if wait := r.reporter.postpone(in.Busy); wait > 0 {
		r.alarm.set(wait)
		return nil
	}
	if in.Busy {
		r.alarm.set(enforce.HangsAfter)
	}
	in.Drift, in.Deleted = r.enforcer.Report()
	defer r.publish(ctx, in.Sync)
	return r.reporter.report(ctx, in)
}

func (r *reconciler) audit() {
	if time.Now().After(r.nextAudit) {
		r.nextAudit = time.Now().Add(auditInterval)
		r.enforcer.Audit()
		r.view.Refresh()
	}
	r.alarm.set(time.Until(r.nextAudit) + time.Second)
}

// stop ends all work while there is no NetworkSync. Calico is left as it is.
func (r *reconciler) stop() {
	r.poller.Follow(nil)
	r.reportReader.Follow(nil)
	r.publisher.Stop()
	r.enforcer.Reset()
	r.probes.Stop(r.state.InForce().CalicoAPI())
	r.view.Stop()
	r.reporter.forget()
	r.state, r.nextAudit = rollout.Loaded(r.state.State), time.Time{}
}

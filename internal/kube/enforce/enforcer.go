// Package enforce carries out the rollout machine's effects on a cluster's objects. Requests run
// beside the caller, so one that hangs holds up no other, and none is sent for an object whose
// watch shows no change.
package enforce

import (
	"context"
	"errors"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/calico-gitops/calico-gitops/internal/kube/apply"
	"github.com/calico-gitops/calico-gitops/internal/kube/cluster"
	"github.com/calico-gitops/calico-gitops/internal/kube/drift"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/rollout"
)

// Enforcer remembers what it last found of each object. It is for one goroutine.
type Enforcer struct {
	applier *apply.Applier
	view    *cluster.View
	runner  *runner

	// asked is what the last step has asked for.
	asked     effects
	objects   map[manifest.ID]*record
	writes    map[manifest.ID]*attempt
	deletions map[manifest.ID]*deletion
	nodeJobs  map[manifest.ID]*attempt
	dryRun    *dryRunJob
	// prechecked holds, by hash, the answers of the dry run that let the rollout begin.
	prechecked map[string]*apply.Checked
	// servedBy holds, for each kind whose CRD we have written, until when its objects wait for it.
	servedBy map[schema.GroupKind]time.Time
	// unwatched says why drift on some kind would go unseen.
	unwatched error
	// retryAt is the first time at which a request is due.
	retryAt time.Time

	// found and deleted are what has happened since the last report.
	found   []drift.Finding
	deleted []string
}

// attempt is the last that became of a request.
type attempt struct {
	rollout.Result
	backoff
}

// effects holds those of one step by type.
type effects struct {
	apply    rollout.Apply
	drift    rollout.CheckDrift
	prune    rollout.Prune
	replace  rollout.ReplacePods
	clear    rollout.ClearNetworkUnavailable
	label    rollout.LabelNodes
	operator *rollout.EditOperator
	dryRun   *rollout.DryRun
}

func byType(all []rollout.Effect) effects {
	var sorted effects
	for _, effect := range all {
		switch effect := effect.(type) {
		case rollout.Apply:
			sorted.apply = effect
		case rollout.CheckDrift:
			sorted.drift = effect
		case rollout.Prune:
			sorted.prune = effect
		case rollout.ReplacePods:
			sorted.replace = effect
		case rollout.ClearNetworkUnavailable:
			sorted.clear = effect
		case rollout.LabelNodes:
			sorted.label = effect
		case rollout.EditOperator:
			sorted.operator = &effect
		case rollout.DryRun:
			sorted.dryRun = &effect
		}
	}
	return sorted
}

// New returns an enforcer whose requests end with ctx. It calls wake, from any goroutine, when it has news.
func New(ctx context.Context, applier *apply.Applier, view *cluster.View, wake func(after time.Duration)) *Enforcer {
	e := &Enforcer{applier: applier, view: view, runner: newRunner(ctx, wake), servedBy: map[schema.GroupKind]time.Time{}}
	e.Reset()
	return e
}

// Reset stops all requests, and forgets all that is known of the objects.
func (e *Enforcer) Reset() {
	e.runner.stop(func(*job) bool { return false })
	e.runner.collect()
	e.dropDryRun()
	e.asked, e.prechecked = effects{}, nil
	e.objects, e.writes = map[manifest.ID]*record{}, map[manifest.ID]*attempt{}
	e.deletions, e.nodeJobs = map[manifest.ID]*deletion{}, map[manifest.ID]*attempt{}
}

// Audit has every object looked at again, whatever the watches say.
func (e *Enforcer) Audit() {
	for _, r := range e.objects {
		r.due = true
	}
	for _, d := range e.deletions {
		d.due = true
	}
}

// Busy reports whether requests are under way, other than ones that hang.
func (e *Enforcer) Busy() bool { return e.runner.busy() || e.dryRun.busy() }

// Observe returns what has become of the effects so far.
func (e *Enforcer) Observe() rollout.Work {
	e.runner.collect()
	work := rollout.Work{
		Busy: e.runner.busy(), DryRun: e.dryRun.result(), Drift: e.observeDrift(), OperatorEdited: e.operatorEdited(),
		Writes: e.observeWrites(), Deletions: e.observeDeletions(), Generations: map[manifest.ID]int64{},
	}
	for id, r := range e.objects {
		if id.IsWorkload() {
			work.Generations[id] = r.observed.Generation
		}
	}
	for _, a := range e.nodeJobs {
		work.NodeErr = errors.Join(work.NodeErr, a.Err)
	}
	return work
}

// Stop ends the requests that a step no longer asks for. It must come before that step's state is stored.
func (e *Enforcer) Stop(all []rollout.Effect) {
	next := byType(all)
	type request struct {
		action action
		hash   string
	}
	wanted := map[manifest.ID]request{}
	for _, w := range next.apply.Writes {
		wanted[w.ID] = request{write, w.Hash}
	}
	for _, item := range next.prune.Delete {
		wanted[item.ID] = request{action: remove}
	}
	for _, item := range next.prune.Keep {
		wanted[item.ID] = request{action: look}
	}
	for _, id := range next.nodeJobIDs() {
		wanted[id] = request{action: other}
	}
	e.runner.stop(func(j *job) bool {
		if j.action != compare && j.action != repair {
			asked, ok := wanted[j.id]
			return ok && asked == request{j.action, j.hash}
		}
		o, _ := next.drift.Objects.Get(j.id)
		return o.Hash == j.hash && (j.action == compare || next.drift.Repairs(j.id))
	})
}

// Start begins what a step asks for and is not yet under way. With keepDryRun, a dry run
// outlasts a step that has not decided on the commit.
func (e *Enforcer) Start(all []rollout.Effect, keepDryRun bool) {
	e.Stop(all)
	e.asked, e.unwatched, e.retryAt = byType(all), nil, time.Time{}
	if e.asked.dryRun != nil || !keepDryRun {
		e.startDryRun(e.asked.dryRun)
	}
	e.startWrites()
	e.startComparisons()
	e.startDeletions()
	e.startNodeJobs()
	if !e.retryAt.IsZero() {
		e.runner.wake(time.Until(e.retryAt))
	}
}

// reached reports whether a time has come, and otherwise sees to it that the caller is woken then.
func (e *Enforcer) reached(at time.Time) bool {
	if at.IsZero() || !time.Now().Before(at) {
		return true
	}
	if e.retryAt.IsZero() || at.Before(e.retryAt) {
		e.retryAt = at
	}
	return false
}

// outcomeOf says what an error means for a write or a deletion.
func outcomeOf(err error) rollout.Outcome {
	switch {
	case err == nil:
		return rollout.Done
	case apply.NoNamespace(err):
		return rollout.NoNamespace
	case apply.Rejected(err):
		return rollout.Rejected
	}
	return rollout.Failed
}

package enforce

import (
	"context"
	"fmt"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/calico-gitops/calico-gitops/internal/kube/apply"
	"github.com/calico-gitops/calico-gitops/internal/kube/cluster"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/rollout"
	"github.com/calico-gitops/calico-gitops/internal/rollout/state"
)

// deletion is the last that became of an object which has left the render.
type deletion struct {
	attempt
	observed cluster.ObservedVersion
	// due asks for another look, whatever the watch says.
	due bool
	// sent means that this attempt has deleted the object.
	sent bool
}

func (e *Enforcer) startDeletions() {
	asked := map[manifest.ID]bool{}
	for _, item := range e.asked.prune.Delete {
		asked[item.ID] = true
		e.startDeletion(item, remove)
	}
	for _, item := range e.asked.prune.Keep {
		asked[item.ID] = true
		e.startDeletion(item, look)
	}
	maps.DeleteFunc(e.deletions, func(id manifest.ID, _ *deletion) bool { return !asked[id] })
}

func (e *Enforcer) startDeletion(item state.Item, action action) {
	var before backoff
	if last, tried := e.deletions[item.ID]; tried {
		if before = last.backoff; !e.deletionIsDue(item, action, last) {
			return
		}
	}
	if e.runner.status(item.ID).exists {
		return
	}
	e.runner.add(&job{id: item.ID, action: action, urgency: before.or(bulk), run: func(ctx context.Context, mayWrite func() bool) func() {
		d, err := e.delete(ctx, item, func() bool { return action == remove && mayWrite() })
		if err != nil {
			d.Result = rollout.Result{Outcome: rollout.Failed, Err: fmt.Errorf("delete %s: %w", item.ID, err)}
		}
		return func() {
			d.backoff = before.after(err)
			e.deletions[item.ID] = &d
			delete(e.objects, item.ID)
			if d.sent {
				e.deleted = append(e.deleted, item.String())
			}
		}
	}})
}

func (e *Enforcer) deletionIsDue(item state.Item, action action, last *deletion) bool {
	switch {
	case last.Outcome == rollout.Done:
		return false
	case last.Err != nil:
		return e.reached(last.retryAt)
	case last.due, last.Outcome == rollout.Kept && action == remove:
		return true
	}
	changed, _, err := e.view.Changed(item.ID, item.Version, last.observed)
	return changed && err == nil
}

// delete looks at an object, and deletes it if allowed. The outcome is Done once nothing of ours is there.
func (e *Enforcer) delete(ctx context.Context, item state.Item, allowed func() bool) (d deletion, err error) {
	remains := func(outcome rollout.Outcome, live metav1.Object) (deletion, error) {
		d.Outcome, d.observed = outcome, cluster.Observed(live)
		return d, nil
	}
	d.Outcome = rollout.Done
	live, err := e.applier.Find(ctx, item.ID, item.Version)
	switch {
	case live == nil || !ours(item, live):
		return d, err
	case live.GetDeletionTimestamp() != nil:
		return remains(rollout.Finalizing, live)
	case !allowed():
		return remains(rollout.Kept, live)
	}
	if err := e.applier.Delete(ctx, live); err != nil {
		return d, err
	}
	d.sent = true
	after, err := e.applier.Find(ctx, item.ID, item.Version)
	if after == nil || after.GetUID() != live.GetUID() {
		return d, err
	}
	return remains(rollout.Finalizing, after)
}

// ours tells whether an object that we only intended to write, and that nothing of ours replaces, is somebody else's.
// One with nothing but a name, such as a ServiceAccount, has no manager to tell by.
func ours(item state.Item, live metav1.Object) bool {
	createdByUs := !item.Found && len(live.GetManagedFields()) == 0
	return item.State != state.Intended || item.Twin || apply.Ours(live) || createdByUs
}

func (e *Enforcer) observeDeletions() map[manifest.ID]rollout.Result {
	results := map[manifest.ID]rollout.Result{}
	for _, item := range slices.Concat(e.asked.prune.Delete, e.asked.prune.Keep) {
		if d, tried := e.deletions[item.ID]; tried {
			results[item.ID] = d.Result
		} else if e.runner.status(item.ID).hangs {
			results[item.ID] = rollout.Result{Outcome: rollout.Hanging}
		}
	}
	return results
}

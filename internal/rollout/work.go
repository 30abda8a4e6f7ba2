package rollout

import (
	"errors"
	"slices"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/rollout/state"
)

// work is what is left to write and to delete of the objects in force.
type work struct {
	written manifest.Set
	// writes are those of the pending objects whose turn has come.
	writes []Write
	// awaited lists the pending objects without which the stage does not end.
	awaited []pendingObject
	// skipped lists the other pending objects.
	skipped []pendingObject

	prune Prune
	// pruning means that some deletion has yet to be tried.
	pruning bool
	// pruneHangs means that some deletion has had no answer for too long.
	pruneHangs bool
	// untriedPrunes counts the objects in prune that have no result yet.
	untriedPrunes int
	kept          []v1alpha1.KeptObject
	pruneErrs     []error
}

// pendingObject is an object in force that is not written, with the last that became of that.
type pendingObject struct {
	manifest.Object
	outcome Outcome
	err     error
	// open means that its turn has come.
	open bool
}

// troubled reports whether a write has been tried, and has failed or hangs.
func (p pendingObject) troubled() bool { return p.outcome != NotTried }

// scope tells the objects of one state apart by what may wait for them.
type scope struct {
	step
	state state.State
	// ourNamespaces are those that hold an object which is not the user's own.
	ourNamespaces map[string]bool
}

func ourNamespaces(sets ...manifest.Set) map[string]bool {
	namespaces := map[string]bool{"": true}
	for _, set := range sets {
		for _, o := range set {
			if !o.Own {
				namespaces[o.ID.Namespace] = true
			}
		}
	}
	return namespaces
}

func (t step) scopeOf(s State) scope {
	return scope{step: t, state: s.State, ourNamespaces: ourNamespaces(s.InForce())}
}

// isApplication reports whether an object lies in an application's namespace.
func (c scope) isApplication(id manifest.ID) bool { return !c.ourNamespaces[id.Namespace] }

func (c scope) undoing() bool { return c.state.Rollout != nil && c.state.Rollout.Undo }

// awaits reports whether the stage in force cannot end without a pending object.
func (c scope) awaits(p pendingObject) bool {
	rollout := c.state.Rollout
	switch {
	case rollout == nil || p.outcome == NoNamespace:
		return false
	case c.isApplication(p.ID):
		return !rollout.SkipsApplications && !c.leftOver(p.Object)
	case rollout.Undo && !c.provider.CarriesTraffic(p.Object):
		return rollout.Last() && !p.troubled()
	}
	return true
}

// leftOver reports whether the last rollout that finished did so without this very object.
func (c scope) leftOver(o manifest.Object) bool {
	if len(c.state.History) == 0 {
		return false
	}
	before, _ := c.state.History[0].Objects.Get(o.ID)
	return before.Hash == o.Hash
}

// holdsLaterKinds reports whether objects that come later in apply order must wait for an awaited one.
func (c scope) holdsLaterKinds(p pendingObject) bool {
	if !c.undoing() {
		return true
	}
	// An undo writes all that it can. But pods that restart without their configuration would not restart again for it.
	return c.provider.CarriesTraffic(p.Object) && (!p.troubled() || p.ID.Is(manifest.ConfigMap))
}

func (t step) workOf(s State) work {
	if s.Phase == state.Outdated {
		return work{}
	}
	c := t.scopeOf(s)
	written, pending, stale := s.Split()
	w := work{written: written}
	c.orderWrites(&w, pending)
	c.orderDeletions(&w, stale)
	return w
}

// orderWrites lets one kind go after another. Kinds depend on each other; objects of one kind do not.
func (c scope) orderWrites(w *work, pending manifest.Set) {
	var held, holdNext bool
	for i, o := range pending {
		if i > 0 && !o.ID.Is(pending[i-1].ID.GroupKind()) {
			held = holdNext
		}
		p := pendingObject{Object: o}
		if result := c.obs.Writes[o.ID]; result.Hash == o.Hash && result.Outcome != Done {
			p.outcome, p.err = result.Outcome, result.Err
		}
		if p.open = !held || p.troubled(); p.open {
			w.writes = append(w.writes, Write{Object: o, Adopt: c.state.Item(o.ID).State == state.Intended})
		}
		if c.awaits(p) {
			w.awaited, holdNext = append(w.awaited, p), holdNext || c.holdsLaterKinds(p)
		} else {
			w.skipped = append(w.skipped, p)
		}
	}
}

// orderDeletions deletes, in the reverse of apply order, what has left the render, once all that may replace it is written.
func (c scope) orderDeletions(w *work, stale []state.Item) {
	if len(w.awaited) > 0 || len(stale) == 0 {
		return
	}
	unwritten := unwrittenPolicies(w.skipped)
	var held bool
	for i, item := range slices.Backward(stale) {
		if i+1 < len(stale) && !item.Is(stale[i+1].GroupKind()) {
			held = w.pruning
		}
		result := c.obs.Deletions[item.ID]
		if result.Err != nil && len(w.pruneErrs) < maxErrors {
			w.pruneErrs = append(w.pruneErrs, result.Err)
		}
		reason := c.keepReason(item.ID, unwritten)
		switch tried := result.Outcome != NotTried && result.Outcome != Kept; {
		case reason != "":
			w.prune.Keep = append(w.prune.Keep, item)
			if result.Outcome == NotTried {
				w.untriedPrunes++
			} else if result.Err == nil {
				w.kept = append(w.kept, v1alpha1.KeptObject{Object: item.String(), Reason: reason})
			}
		case tried:
			w.prune.Delete = append(w.prune.Delete, item)
			w.pruneHangs = w.pruneHangs || result.Outcome == Hanging
			if result.Outcome == Finalizing {
				w.kept = append(w.kept, v1alpha1.KeptObject{Object: item.String(), Reason: "its deletion waits for a finalizer"})
			}
		case !held:
			w.prune.Delete = append(w.prune.Delete, item)
			w.untriedPrunes++
			w.pruning = true
		}
	}
}

// unwrittenPolicies holds the namespaces, with "" for the cluster, in which a policy is yet to be written.
func unwrittenPolicies(pending []pendingObject) map[string]bool {
	namespaces := map[string]bool{}
	for _, p := range pending {
		if p.ID.IsPolicy() && p.outcome != NoNamespace {
			namespaces[p.ID.Namespace] = true
		}
	}
	return namespaces
}

// keepReason says why an object that has left the render is not deleted, or not yet.
func (c scope) keepReason(id manifest.ID, unwrittenPolicies map[string]bool) string {
	switch {
	case id.Is(manifest.CRD), id.Is(manifest.Namespace):
		return "deleting it would delete everything in it; do that by hand if you mean it"
	case id.IsPolicy() && (unwrittenPolicies[id.Namespace] || unwrittenPolicies[""]):
		return "a policy that may replace it is not yet written"
	case c.obs.Cluster == nil:
		return c.provider.KeepReason(id, c.state.InForce(), nil)
	}
	return c.provider.KeepReason(id, c.state.InForce(), c.obs.Cluster.Facts)
}

// hasUntried reports whether the effects hold a request that has had no answer yet.
func (w work) hasUntried() bool {
	untried := func(p pendingObject) bool { return p.open && !p.troubled() }
	return w.untriedPrunes > 0 || slices.ContainsFunc(w.awaited, untried) || slices.ContainsFunc(w.skipped, untried)
}

// rejected lists every object whose write the API server will not take.
func (w work) rejected() []manifest.ID {
	return slices.Concat(withOutcome(w.awaited, Rejected), withOutcome(w.skipped, Rejected))
}

// withOutcome lists the objects whose write has ended that way.
func withOutcome(pending []pendingObject, outcome Outcome) []manifest.ID {
	var ids []manifest.ID
	for _, p := range pending {
		if p.outcome == outcome {
			ids = append(ids, p.ID)
		}
	}
	return ids
}

// maxErrors is more than fit in a condition's message.
const maxErrors = 20

// writeErrors joins the errors of the writes that have failed.
func writeErrors(pending []pendingObject) error {
	var errs []error
	for _, p := range pending {
		if p.err != nil && p.outcome != NoNamespace && len(errs) < maxErrors {
			errs = append(errs, p.err)
		}
	}
	return errors.Join(errs...)
}

package rollout

import (
	"errors"
	"iter"
	"slices"
	"strings"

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
	// behindTrouble means that an object which it would have to queue behind has failed or hangs.
	behindTrouble bool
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
	case rollout == nil || p.outcome == NoNamespace || c.state.Item(p.ID).LeftOver:
		return false
	case c.isApplication(p.ID):
		return !rollout.SkipsApplications
	case rollout.Undo && !c.provider.CarriesTraffic(p.Object):
		return rollout.Last() && !p.troubled() && !p.behindTrouble
	}
	return true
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
	c.orderWrites(&w, setsFirst(pending, func(o manifest.Object) manifest.ID { return o.ID }))
	c.orderDeletions(&w, setsFirst(stale, func(item state.Item) manifest.ID { return item.ID }))
	return w
}

// writeHolds says what the kinds so far keep later kinds from.
type writeHolds struct {
	everything bool
	// Policies keep their order also where no stage waits for them.
	policies bool
	// hostEndpoints wait even for a policy that cannot be written: without it they deny nearly everything.
	hostEndpoints bool
}

// orderWrites lets one kind go after another. Kinds depend on each other; objects of one kind do not.
func (c scope) orderWrites(w *work, pending manifest.Set) {
	var holds writeHolds
	for kind := range byKind(pending, func(o manifest.Object) manifest.ID { return o.ID }) {
		objects, held := c.withOutcomes(kind), holds
		kindIsTroubled := slices.ContainsFunc(objects, func(p pendingObject) bool { return p.troubled() && p.outcome != NoNamespace })
		for _, p := range objects {
			lacksPolicy := held.hostEndpoints && p.ID.Kind == "HostEndpoint"
			followsPolicy := held.policies && p.ID.IsPolicy()
			waits := held.everything || lacksPolicy || followsPolicy
			p.open, p.behindTrouble = !waits || p.troubled(), kindIsTroubled || lacksPolicy
			if p.open {
				w.writes = append(w.writes, c.writeOf(p.Object))
			}
			if c.awaits(p) {
				w.awaited, holds.everything = append(w.awaited, p), holds.everything || c.holdsLaterKinds(p)
			} else {
				w.skipped = append(w.skipped, p)
			}
			if p.ID.IsPolicy() && p.ID.Namespace == "" {
				holds.policies, holds.hostEndpoints = holds.policies || !p.behindTrouble, holds.hostEndpoints || p.behindTrouble
			}
		}
	}
}

func (c scope) writeOf(o manifest.Object) Write {
	w := Write{Object: o, Adopt: c.state.Item(o.ID).State == state.Intended}
	if c.undoing() && !w.Adopt {
		before, _ := c.state.Rollout.Before.Get(o.ID)
		w.MayBeThere = before.Hash == o.Hash
	}
	return w
}

func (c scope) withOutcomes(objects manifest.Set) []pendingObject {
	pending := make([]pendingObject, len(objects))
	for i, o := range objects {
		pending[i].Object = o
		if result := c.obs.Writes[o.ID]; result.Hash == o.Hash && result.Outcome != Done {
			pending[i].outcome, pending[i].err = result.Outcome, result.Err
		}
	}
	return pending
}

// setsFirst moves network sets ahead of the policies, whose rules may select them.
func setsFirst[List ~[]T, T any](list List, idOf func(T) manifest.ID) List {
	isSet := func(item T) bool { return strings.HasSuffix(idOf(item).Kind, "NetworkSet") }
	first := slices.IndexFunc(list, func(item T) bool { return strings.HasSuffix(idOf(item).Kind, "NetworkPolicy") })
	if first < 0 || !slices.ContainsFunc(list[first:], isSet) {
		return list
	}
	sets := slices.DeleteFunc(slices.Clone(list[first:]), func(item T) bool { return !isSet(item) })
	return slices.Concat(list[:first], sets, slices.DeleteFunc(slices.Clone(list[first:]), isSet))
}

// byKind yields each run of one kind.
func byKind[List ~[]T, T any](list List, idOf func(T) manifest.ID) iter.Seq[List] {
	return func(yield func(List) bool) {
		for len(list) > 0 {
			kind := idOf(list[0]).GroupKind()
			end := slices.IndexFunc(list, func(item T) bool { return !idOf(item).Is(kind) })
			if end < 0 {
				end = len(list)
			}
			if !yield(list[:end]) {
				return
			}
			list = list[end:]
		}
	}
}

// hasUntried reports whether the effects hold a request that has had no answer yet.
func (w work) hasUntried() bool {
	untried := func(p pendingObject) bool { return p.open && !p.troubled() }
	return w.untriedPrunes > 0 || slices.ContainsFunc(w.awaited, untried) || slices.ContainsFunc(w.skipped, untried)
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

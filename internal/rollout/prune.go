package rollout

import (
	"slices"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/rollout/state"
)

// orderDeletions deletes, in the reverse of apply order, what has left the render, once all that may replace it is written.
func (c scope) orderDeletions(w *work, stale []state.Item) {
	if len(w.awaited) > 0 || len(stale) == 0 {
		return
	}
	slices.Reverse(stale)
	unwritten := unwrittenPoliciesOf(w.skipped)
	for kind := range byKind(stale, func(item state.Item) manifest.ID { return item.ID }) {
		held := w.pruning
		// Behind a deletion that hangs, the rest of its kind could take any time.
		hangs := slices.ContainsFunc(kind, func(item state.Item) bool { return c.obs.Deletions[item.ID].Outcome == Hanging })
		fails := slices.ContainsFunc(kind, func(item state.Item) bool { return c.obs.Deletions[item.ID].Err != nil })
		w.pruneHangs = w.pruneHangs || hangs
		for _, item := range kind {
			// Once Git has dropped what was to replace a twin, that is somebody else's again.
			item.Twin = item.Twin && c.state.InForce().Replaces(item.ID)
			result := c.obs.Deletions[item.ID]
			if result.Err != nil && len(w.pruneErrs) < maxErrors {
				w.pruneErrs = append(w.pruneErrs, result.Err)
			}
			switch reason := c.keepReason(item.ID, unwritten); {
			case reason != "":
				w.keep(item, result, reason)
			case result.Outcome == Finalizing:
				w.prune.Delete = append(w.prune.Delete, item)
				w.kept = append(w.kept, v1alpha1.KeptObject{Object: item.String(), Reason: "its deletion waits for a finalizer"})
			case result.Outcome != NotTried && result.Outcome != Kept:
				w.prune.Delete = append(w.prune.Delete, item)
			case item.IsPolicy() && item.Namespace == "" && unwritten.underWay:
				// Applications' policies may replace it, but an undo cannot wait for one that fails.
				w.pruning = true
			case !held:
				w.prune.Delete = append(w.prune.Delete, item)
				w.untriedPrunes++
				w.pruning = w.pruning || !hangs && !fails
			}
		}
	}
}

func (w *work) keep(item state.Item, result Result, reason string) {
	w.prune.Keep = append(w.prune.Keep, item)
	if result.Outcome == NotTried {
		w.untriedPrunes++
	} else if result.Err == nil {
		w.kept = append(w.kept, v1alpha1.KeptObject{Object: item.String(), Reason: reason})
	}
}

// unwrittenPolicies describes the pending policies that no stage waits for.
type unwrittenPolicies struct {
	// namespaces holds theirs, with "" for the cluster.
	namespaces map[string]bool
	// underWay means that some are being written, and none of their kind has failed or hangs.
	underWay bool
}

func unwrittenPoliciesOf(pending []pendingObject) unwrittenPolicies {
	unwritten := unwrittenPolicies{namespaces: map[string]bool{}}
	for _, p := range pending {
		if p.ID.IsPolicy() && p.outcome != NoNamespace {
			unwritten.namespaces[p.ID.Namespace] = true
			unwritten.underWay = unwritten.underWay || !p.behindTrouble
		}
	}
	return unwritten
}

// keepReason says why an object that has left the render is not deleted, or not yet.
func (c scope) keepReason(id manifest.ID, unwritten unwrittenPolicies) string {
	switch {
	case id.Is(manifest.CRD), id.Is(manifest.Namespace):
		return "deleting it would delete everything in it; do that by hand if you mean it"
	case id.IsPolicy() && (unwritten.namespaces[id.Namespace] || unwritten.namespaces[""]):
		return "a policy that may replace it is not yet written"
	case c.obs.Cluster == nil:
		return c.provider.KeepReason(id, c.state.InForce(), nil)
	}
	return c.provider.KeepReason(id, c.state.InForce(), c.obs.Cluster.Facts)
}

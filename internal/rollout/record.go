package rollout

import (
	"time"

	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/rollout/state"
)

// confirm lets a stored state be acted on only while the cluster is where that state left it.
// One from a backup would have a later upgrade or migration undone at once, as if it were drift.
func (t step) confirm(s State) State {
	if s.Phase == state.Empty || s.Phase == state.Outdated {
		s.confirmed = true
		return s
	}
	because := t.obs.Restored
	if ids := t.obs.Drift.OtherVersion; because == "" && len(ids) > 0 {
		because = "calico-gitops has since written " + enumerate(ids)
	}
	if because != "" {
		s.State, s.confirmed = s.Outdate(because), true
		// A request to retry that the old state has not seen was not meant for what follows.
		s.HandledRetry = t.spec.Retry
		return s
	}
	written, _, _ := s.Split()
	s.confirmed = s.confirmed || t.obs.Drift.Compared || len(written) == 0
	return s
}

// recordWork notes what the effects of earlier steps have achieved, and returns the objects that they have written.
func (t step) recordWork(s State) (State, manifest.Set) {
	var wrote manifest.Set
	var written, gone []manifest.ID
	inForce := s.InForce()
	for id, result := range t.obs.Writes {
		if result.Outcome != Done {
			continue
		}
		if o, _ := inForce.Get(id); o.Hash == result.Hash && s.Item(id).State != state.Written {
			wrote, written = append(wrote, o), append(written, id)
		}
	}
	for id, result := range t.obs.Deletions {
		if result.Outcome == Done && !inForce.Has(id) {
			gone = append(gone, id)
		}
	}
	s.State = s.RecordWritten(written...).RecordGone(gone...).RecordMutated(t.obs.Drift.Mutated).RecordAdditions(t.obs.Drift.Additions)
	if t.obs.NoPodHasOldMTU {
		s.MTUChangedAt = time.Time{}
	}
	return s, manifest.NewSet(wrote...)
}

package controllers

import (
	"slices"
	"time"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
)

const maxHistory = 10

// outcomeSuperseded is the outcome of a commit that a newer one overtook.
const outcomeSuperseded = "Superseded"

// history notes what became of the newest commit, if it concerns this cluster,
// and which commit each deletion belongs to.
func history(entries []v1alpha1.HistoryEntry, o outcome, ready verdict) []v1alpha1.HistoryEntry {
	if commit := o.polled.Commit; commit != nil && o.polled.Err == nil {
		revision := commit.Revision.String()
		newest := len(entries) > 0 && entries[0].Revision == revision
		eventful := o.admission.started || o.admission.hold != nil || o.state.Rollout != nil
		switch {
		case newest && entries[0].Outcome != ready.reason && (eventful || entries[0].Outcome != v1alpha1.ReasonSucceeded):
			entries[0].Outcome, entries[0].At = ready.reason, *second(time.Now())
		case !newest && eventful:
			if len(entries) > 0 && (verdict{reason: entries[0].Outcome}).reconciling() {
				entries[0].Outcome = outcomeSuperseded
			}
			entries = slices.Insert(entries, 0, v1alpha1.HistoryEntry{
				Revision: revision, Author: commit.Author, Subject: commit.Subject, Outcome: ready.reason, At: *second(time.Now()),
			})
		}
	}
	if len(o.pruned.Deleted) > 0 {
		i := slices.IndexFunc(entries, func(e v1alpha1.HistoryEntry) bool { return e.Revision == o.state.Target.Revision })
		// A rollback's deletions belong to the commit that failed.
		if rollout := o.state.Rollout; len(entries) > 0 && (i < 0 || rollout != nil && rollout.Back) {
			i = 0
		}
		if i >= 0 {
			entries[i].Deleted = bounded(append(entries[i].Deleted, o.pruned.Deleted...))
		}
	}
	return entries[:min(len(entries), maxHistory)]
}

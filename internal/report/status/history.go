package status

import (
	"slices"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/rollout"
)

const maxHistory = 10

// outcomeSuperseded is the outcome of a commit that a newer one overtook.
const outcomeSuperseded = "Superseded"

// history notes what became of the newest commit, if it concerns this cluster,
// and which commit each deletion belongs to.
func history(entries []v1alpha1.HistoryEntry, in Input) []v1alpha1.HistoryEntry {
	if in.Polled.Commit != nil && in.Polled.Err == nil {
		entries = withOutcome(entries, in)
	}
	if len(in.Deleted) > 0 && len(entries) > 0 {
		i := slices.IndexFunc(entries, func(e v1alpha1.HistoryEntry) bool { return e.Revision == in.State.Target.Revision })
		// A rollback's deletions belong to the commit that failed.
		if i < 0 || in.State.Failed != nil {
			i = 0
		}
		entries[i].Deleted = bounded(append(entries[i].Deleted, in.Deleted...))
	}
	return entries[:min(len(entries), maxHistory)]
}

func withOutcome(entries []v1alpha1.HistoryEntry, in Input) []v1alpha1.HistoryEntry {
	commit, findings := in.Polled.Commit, in.State.Findings
	revision, outcome := commit.Revision.String(), findings.Ready.Reason
	eventful := in.Started || findings.Admission.Hold != nil || in.State.Rollout != nil
	if len(entries) > 0 && entries[0].Revision == revision {
		// Later trouble is not the fault of a commit that has succeeded.
		settled := !eventful && entries[0].Outcome == v1alpha1.ReasonSucceeded
		if !settled && entries[0].Outcome != outcome {
			entries[0].Outcome, entries[0].At = outcome, *second(in.Now)
		}
		return entries
	}
	if !eventful {
		return entries
	}
	if len(entries) > 0 && (rollout.Condition{Reason: entries[0].Outcome}).Reconciling() {
		entries[0].Outcome = outcomeSuperseded
	}
	return slices.Insert(entries, 0, v1alpha1.HistoryEntry{
		Revision: revision, Author: commit.Author, Subject: commit.Subject, Outcome: outcome, At: *second(in.Now),
	})
}

package plan

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

// WithApprovalsOf returns the input with a render's approvals, of both kinds.
func (in Input) WithApprovalsOf(r *manifest.Render) Input {
	in.Approvals, in.ApprovalFiles = r.Settings.Approvals, r.ApprovalFiles
	return in
}

// Outdated returns a plan that holds only the render's outdated approvals.
func Outdated(r *manifest.Render) Plan {
	return Make(Input{Old: r.Objects, New: r.Objects, Cluster: r.Settings.Cluster}.WithApprovalsOf(r))
}

// approve marks the disruptive changes that may go ahead.
func (c *comparison) approve(changes []Change) {
	approved := make(map[string]bool, len(c.Approvals))
	for _, id := range c.Approvals {
		approved[id] = true
	}
	chains := chainsOf(c.ApprovalFiles)
	judged := func(change Change) Change {
		if change.Risk == Disruptive {
			_, from, to, _ := parseID(change.ID)
			change.ApprovedBy = cmp.Or(chains[change.Subject].approves(from, to), change.ApprovedBy)
			change.Approved = approved[change.ID] || change.ApprovedBy != ""
		}
		return change
	}
	for i, change := range changes {
		changes[i] = judged(change)
	}
	inMigration := c.origin != nil && c.origin.agent != nil
	if !inMigration || !slices.ContainsFunc(changes, Change.Held) {
		return
	}
	// What is left of a migration is judged as the whole of it was, so a revert,
	// and taking down what only the stages put up, are no change at all.
	fromOrigin := c.fromOrigin()
	sinceOrigin, cutsSinceOrigin := fromOrigin.heldBySubject(), fromOrigin.cutsAnyFlow()
	for i, change := range changes {
		if change.Risk != Disruptive || change.Approved || change.ID == AdoptionID {
			continue
		}
		switch whole, held := sinceOrigin[change.Subject]; {
		case !held:
			// Taking back an Allow widens the cut of a Deny that came with it, whose ID stays the same.
			changes[i].Approved = !cutsSinceOrigin || !c.cutsFlows(change.Subject)
		case judged(whole).Approved:
			changes[i] = judged(whole)
		}
	}
}

// fromOrigin compares Origin with New.
func (c *comparison) fromOrigin() *comparison {
	// Only our own renders have a config hash.
	newIsOurs := c.new.agent != nil && c.new.agent.hash() != ""
	adopting := c.origin.agent.hash() == "" && newIsOurs
	in := c.Input
	in.Old, in.Origin, in.Live, in.Adopting = c.Origin, nil, true, adopting
	return compare(in)
}

// heldBySubject returns the changes that need an approval or are forbidden.
func (c *comparison) heldBySubject() map[string]Change {
	held := map[string]Change{}
	for _, change := range slices.Backward(c.changes()) {
		if change.Held() {
			held[change.Subject] = change
		}
	}
	return held
}

// outdated returns a change for each approval whose to-value does not hold in New.
func (c *comparison) outdated() []Change {
	var changes []Change
	for _, id := range slices.Compact(slices.Sorted(slices.Values(c.Approvals))) {
		subject, from, to, ok := parseID(id)
		summary := "This approval is not the ID of a change."
		if ok {
			now := c.new.value(subject)
			if now == to {
				continue
			}
			summary = fmt.Sprintf("This approval is outdated: %s is %s, so it could let a later mistake through.", subject, now)
		}
		changes = append(changes, Change{
			ID: id, Risk: Disruptive, Outdated: true, Subject: subject, From: from, To: to,
			Summary: diag.OneLine(summary) + " Remove it from spec.approvals, or run calico-gitops plan with --approve.",
		})
	}
	return changes
}

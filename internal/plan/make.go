package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

// Make plans the way from in.Old to in.New.
func Make(in Input) Plan {
	var p Plan
	same := in.Old.Equal(in.New) && !in.Adopting
	if same && len(in.Approvals) == 0 {
		return p
	}
	c := compare(in)
	if !same {
		p.Changes = c.changes()
		c.approve(p.Changes)
		p.Restarts = c.restarted()
		p.Warnings = c.warnings()
	}
	for _, change := range c.outdated() {
		p.Outdated = append(p.Outdated, change.ID)
		p.Changes = append(p.Changes, change)
	}
	slices.SortStableFunc(p.Changes, func(a, b Change) int { return b.Risk.Compare(a.Risk) })
	if !in.Old.Equal(in.New) && p.Risk() != Forbidden {
		p.Stages, p.Undo = c.stages()
		c.assignStages(p)
	}
	return p
}

// approve marks the disruptive changes that may go ahead.
func (c *comparison) approve(changes []Change) {
	for i, change := range changes {
		changes[i].Approved = change.Risk == Disruptive && slices.Contains(c.Approvals, change.ID)
	}
	if c.origin == nil || c.origin.agent == nil || !slices.ContainsFunc(changes, Change.Held) {
		return
	}
	// What is left of a migration is judged as the whole of it was, so a revert,
	// and taking down what only the stages put up, are no change at all.
	foreign := c.origin.agent.hash() == "" && c.new.agent != nil && c.new.agent.hash() != ""
	whole := compare(Input{Old: c.Origin, New: c.New, Cluster: c.Cluster, Facts: c.Facts, Live: true, Adopting: foreign}).changes()
	for i, change := range changes {
		if change.Risk != Disruptive || change.Approved || change.ID == AdoptionID {
			continue
		}
		j := slices.IndexFunc(whole, func(w Change) bool { return w.Subject == change.Subject && w.Held() })
		switch {
		case j < 0:
			changes[i].Approved = true
		case whole[j].Risk == Disruptive && slices.Contains(c.Approvals, whole[j].ID):
			changes[i] = whole[j]
			changes[i].Approved = true
		}
	}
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

func (c *comparison) restarted() []manifest.ID {
	var ids []manifest.ID
	for _, after := range c.new.set {
		if before, _ := c.old.set.Get(after.ID); restarts(before, after) {
			ids = append(ids, after.ID)
		}
	}
	return ids
}

// warnings names what changes in Git but not in the cluster.
func (c *comparison) warnings() diag.List {
	var kept []string
	for _, o := range c.old.set {
		if (o.ID.Is(manifest.CRD) || o.ID.Is(manifest.Namespace)) && !c.new.set.Has(o.ID) {
			kept = append(kept, o.ID.String())
		}
	}
	if len(kept) == 0 {
		return nil
	}
	return diag.List{{Message: diag.Enumerate(kept, 3) + " will stay in the cluster, because CRDs and Namespaces are never deleted"}}
}

// migrations are the topics whose stages exist for their sake.
var migrations = []string{"version", "encapsulation", "backend", "ipam", "dataplane", "wireguard", "typha", "bgpMesh", "adoption"}

// assignStages names, for each change, the stages that carry it.
func (c *comparison) assignStages(p Plan) {
	views := []*view{c.old}
	for _, stage := range p.Stages[:len(p.Stages)-1] {
		views = append(views, observe(stage.Objects))
	}
	views = append(views, c.new)
	for i, change := range p.Changes {
		if change.Outdated {
			continue
		}
		topic, _, _ := strings.Cut(change.Subject, "/")
		for j, stage := range p.Stages {
			last := j == len(p.Stages)-1 && len(p.Changes[i].Stages) == 0
			if last || slices.Contains(migrations, topic) || views[j].value(change.Subject) != views[j+1].value(change.Subject) {
				p.Changes[i].Stages = append(p.Changes[i].Stages, stage.Name)
			}
		}
	}
}

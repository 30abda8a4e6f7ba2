package plan

import (
	"slices"
	"strings"

	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

// Make plans the way from in.Old to in.New.
func Make(in Input) Plan {
	p := Plan{ApprovalsFrom: in.ApprovalFiles.Dir}
	same := in.Old.Equal(in.New) && !in.Adopting
	if same && len(in.Approvals)+len(in.ApprovalFiles.Steps) == 0 {
		return p
	}
	c := compare(in)
	if !same {
		p.Changes = c.changes()
		c.approve(p.Changes)
		p.Restarts = c.restarted()
		p.Warnings = c.warnings()
		if in.Adopting && !c.installs() {
			p.Warnings = append(p.Warnings, c.droppedByAdoption()...)
		}
		t := c.traffic()
		p.Flows, p.OmittedFlows, p.StagedFlows, p.Sets = t.Flows, t.Omitted, t.staged, t.Sets
	}
	p.Changes = append(p.Changes, c.outdatedSteps(p.Changes)...)
	for _, change := range c.outdated() {
		p.Outdated = append(p.Outdated, change.ID)
		p.Changes = append(p.Changes, change)
	}
	slices.SortStableFunc(p.Changes, func(a, b Change) int { return b.Risk.Compare(a.Risk) })
	if !in.Old.Equal(in.New) && p.Risk() != Forbidden {
		p.Stages, p.Undo = c.stages()
		views := c.viewsAlong(p.Stages)
		c.assignStages(p, views)
		if replacesOwnAgent := !c.installs() && c.new.agent != nil && c.Handover == nil; replacesOwnAgent && !p.Undo {
			c.describeStages(p.Stages, views)
		}
	}
	return p
}

func (c *comparison) restarted() []manifest.ID {
	var ids []manifest.ID
	for _, after := range pick(c.new.set, isWorkload) {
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
		neverDeleted := isCRD(o) || o.ID.Is(manifest.Namespace)
		if neverDeleted && !c.new.set.Has(o.ID) {
			kept = append(kept, o.ID.String())
		}
	}
	if len(kept) == 0 {
		return nil
	}
	return diag.List{{Message: diag.Enumerate(kept, 3) + " will stay in the cluster, because CRDs and Namespaces are never deleted"}}
}

// stagedTopics are those whose changes every stage serves.
var stagedTopics = []string{"version", "encapsulation", "backend", "ipam", "dataplane", "wireguard", "typha", "bgpMesh", "adoption", "handover"}

// viewsAlong returns the view of Old, and then that of each stage.
func (c *comparison) viewsAlong(stages []Stage) []*view {
	views := []*view{c.old}
	for _, stage := range stages[:len(stages)-1] {
		views = append(views, observe(stage.Objects))
	}
	return append(views, c.new)
}

// describeStages adds what probes and canary nodes need to know.
func (c *comparison) describeStages(stages []Stage, views []*view) {
	for i := range stages {
		stages[i].Paths = newPaths(views[i], views[i+1])
		c.describeReach(&stages[i], views[i], views[i+1])
	}
	last := len(stages) - 1
	stages[last].Settle = max(stages[last].Settle, settleAfterTypha(views[last], views[last+1]), settleAfterFelix(stages, views))
}

// assignStages names, for each change, the stages that carry it.
func (c *comparison) assignStages(p Plan, views []*view) {
	last := len(p.Stages) - 1
	for i, change := range p.Changes {
		if change.Outdated {
			continue
		}
		topic, _, _ := strings.Cut(change.Subject, "/")
		everyStage := slices.Contains(stagedTopics, topic)
		for j, stage := range p.Stages {
			noOtherStage := j == last && len(p.Changes[i].Stages) == 0
			if everyStage || noOtherStage || !sameValue(views[j], views[j+1], change.Subject) {
				p.Changes[i].Stages = append(p.Changes[i].Stages, stage.Name)
			}
		}
	}
}

package plan

import (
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
		t := c.traffic()
		p.Flows, p.OmittedFlows, p.StagedFlows, p.Sets = t.Flows, t.Omitted, t.staged, t.Sets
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
var stagedTopics = []string{"version", "encapsulation", "backend", "ipam", "dataplane", "wireguard", "typha", "bgpMesh", "adoption"}

// assignStages names, for each change, the stages that carry it.
func (c *comparison) assignStages(p Plan) {
	last := len(p.Stages) - 1
	views := []*view{c.old}
	for _, stage := range p.Stages[:last] {
		views = append(views, observe(stage.Objects))
	}
	views = append(views, c.new)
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

package review

import (
	"maps"
	"slices"

	"github.com/calico-gitops/calico-gitops/internal/calico/endpoints"
	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/plan"
)

// addTraffic names the cluster's own workloads in the flows, and finds their rules in the files.
// The changes keep the risk that the controller gives them, and it knows only the workloads in Git.
func (o Observed) addTraffic(c *Cluster) {
	changed := manifest.Changed(o.Input.Comparable(), o.Input.New)
	bearsOnTraffic := len(c.Flows) > 0 || slices.ContainsFunc(changed, manifest.ID.IsPolicy)
	if o.ReadWorkloads != nil && bearsOnTraffic {
		if workloads, err := o.ReadWorkloads(); err != nil {
			c.Warnings = append(c.Warnings, diag.Problem{Message: "the flows do not name the cluster's workloads: " + err.Error()})
		} else {
			input := o.Input
			input.Known = endpoints.Read(workloads).TellingApart(nil, input.Old, input.New, input.Unmanaged)
			p := plan.Make(input)
			c.Flows, c.OmittedFlows, c.StagedFlows = p.Flows, p.OmittedFlows, p.StagedFlows
		}
	}
	// The files show what runs only where the change leaves it alone.
	head := rendered{o.Render, o.Tree}.finder()
	running := plan.RuleFinder{Sources: maps.Clone(head.Sources), Locate: head.Locate}
	for _, id := range changed {
		delete(running.Sources, id)
	}
	c.findRules(running, head)
}

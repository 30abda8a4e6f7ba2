package review

import (
	"fmt"
	"slices"
	"strings"

	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
	"github.com/calico-gitops/calico-gitops/internal/plan"
	"github.com/calico-gitops/calico-gitops/internal/plan/traffic"
)

// How much of what happens to traffic a person is shown. JSON has all that the planner lists.
const (
	textFlowLimit     = 20
	markdownFlowLimit = 12
	workloadLimit     = 3
	rangeLimit        = 6
)

var (
	flowTitles   = map[traffic.Effect]string{traffic.Cut: "Cuts", traffic.Opened: "Opens"}
	stagedTitles = map[traffic.Effect]string{traffic.Cut: "Would cut", traffic.Opened: "Would open"}
)

// findRules gives each rule of the flows its file and line.
func (c *Cluster) findRules(base, head plan.RuleFinder) {
	c.Flows, c.StagedFlows = withPositions(c.Flows, base, head), withPositions(c.StagedFlows, base, head)
}

// withPositions copies the flows, since clusters may share the planner's.
func withPositions(flows []traffic.Flow, base, head plan.RuleFinder) []traffic.Flow {
	flows = slices.Clone(flows)
	for i, flow := range flows {
		if flows[i].Rule = head.Find(flow.Rule); flows[i].Rule.File == "" {
			flows[i].Rule = base.Find(flow.Rule)
		}
		if flow.Was != nil {
			flows[i].Was = new(base.Find(*flow.Was))
		}
	}
	return flows
}

// withoutPositions lets clusters be shown as one when each has the same policy in a file of its own.
func withoutPositions(flows []traffic.Flow) []traffic.Flow {
	return withPositions(flows, plan.RuleFinder{}, plan.RuleFinder{})
}

// countWith counts the clusters in which some flow is cut, or opened.
func (r Result) countWith(effect traffic.Effect) (n int) {
	for _, c := range r.Clusters {
		if slices.ContainsFunc(c.Flows, func(flow traffic.Flow) bool { return flow.Effect == effect }) {
			n++
		}
	}
	return n
}

func (c Cluster) startsPods() bool { return len(c.Restarts) > 0 || c.Status == Added }

// A notation writes a user's text so that it stays text: a name, or a phrase that holds names.
type notation struct{ name, phrase func(string) string }

var (
	plain  = notation{name: diag.OneLine, phrase: diag.OneLine}
	markup = notation{name: code, phrase: escape}
)

func (n notation) names(names traffic.Names, limit int) string {
	names.First = mapped(names.First, n.name)
	return names.Enumerate(limit)
}

func (n notation) rule(rule traffic.Rule) string {
	if rule.File == "" {
		return n.phrase(rule.String())
	}
	return n.phrase(rule.String()) + " (" + n.name(rule.Position.String()) + ")"
}

func describeFlow(flow traffic.Flow, arrow string, n notation) string {
	text := fmt.Sprintf("%s %s %s on %s", n.name(flow.From), arrow, n.name(flow.To), n.phrase(strings.Join(flow.Ports, ", ")))
	if flow.Partly {
		text += " (in part)"
	}
	return text
}

type detail struct{ label, text string }

func flowDetails(flow traffic.Flow, arrow string, n notation) []detail {
	var details []detail
	if len(flow.Essential) > 0 {
		details = append(details, detail{"Essential:", n.phrase(strings.Join(flow.Essential, "; "))})
	}
	if flow.Sources.Count+flow.Destinations.Count > 0 {
		end := func(known traffic.Names, class string) string {
			if known.Count == 0 {
				return n.name(class)
			}
			return n.names(known, workloadLimit)
		}
		details = append(details, detail{"Workloads:", end(flow.Sources, flow.From) + " " + arrow + " " + end(flow.Destinations, flow.To)})
	}
	details = append(details, detail{"After:", n.rule(flow.Rule)})
	if flow.Was != nil {
		details = append(details, detail{"Before:", n.rule(*flow.Was)})
	}
	return details
}

// describeRest counts the flows that are not shown, of which some are in the JSON.
func describeRest(rest, inJSON int) string {
	text := "and " + plural(rest, "more flow")
	switch inJSON {
	case 0:
		return text
	case rest:
		return text + ", which -o json lists"
	}
	return fmt.Sprintf("%s, of which -o json lists %d", text, inJSON)
}

func describeSet(set plan.SetChange, n notation) string {
	var parts []string
	if set.Added.Count > 0 {
		parts = append(parts, "gains "+n.names(set.Added, rangeLimit))
	}
	if set.Removed.Count > 0 {
		parts = append(parts, "loses "+n.names(set.Removed, rangeLimit))
	}
	if len(parts) == 0 {
		parts = append(parts, "keeps its ranges")
	}
	if set.UsedBy.Count > 0 {
		parts = append(parts, "is used by "+n.names(set.UsedBy, workloadLimit))
	} else {
		parts = append(parts, "is used by no policy")
	}
	return n.name(set.Set) + " " + strings.Join(parts, "; ")
}

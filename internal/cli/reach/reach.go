// Package reach answers whether one endpoint can reach another, and says which rules decide that.
package reach

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/calico/endpoints"
	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/plan"
	"github.com/calico-gitops/calico-gitops/internal/plan/traffic"
)

// Query is a question as its flags spell it. No Port means every port of every protocol.
type Query struct {
	From string `json:"from"`
	To   string `json:"to"`
	Port string `json:"port,omitempty"`

	question traffic.Question
}

// Parse checks the flags. Only a live cluster has pods with names. The error is a diag.List.
func Parse(from, to, port string, live bool) (Query, error) {
	var problems diag.List
	endpoint := func(flag, text string) endpoints.Ref {
		ref, err := endpoints.ParseRef(text)
		switch {
		case text == "":
			problems = append(problems, diag.Problem{Field: flag, Message: "is required", Fix: err.Error()})
		case err != nil:
			problems = append(problems, diag.Problem{Field: flag, Message: diag.Quote(text) + " is not an endpoint", Fix: err.Error()})
		case ref.Pod != "" && !live:
			problems = append(problems, diag.Problem{Field: flag, Message: diag.Quote(text) + " names a pod, which only a running cluster has",
				Fix: "add --live, or select it by a label, such as " + ref.Namespace + "/app=" + ref.Pod})
		}
		return ref
	}
	var ports endpoints.PortRange
	if port != "" {
		var err error
		if ports, err = endpoints.ParsePorts(port); err != nil {
			problems = append(problems, diag.Problem{Field: "--port", Message: diag.Quote(port) + " is not a port", Fix: err.Error()})
		}
		port = ports.String()
	}
	question := plan.Ask(endpoint("--from", from), endpoint("--to", to), ports)
	return Query{From: from, To: to, Port: port, question: question}, problems.Err()
}

// Cluster is what a question is asked of.
type Cluster struct {
	Objects, Workloads manifest.Set
	// Finder finds rules in the repository's files.
	Finder plan.RuleFinder
	// InGit holds what Git says of a live cluster. It is nil offline, and where that is not known.
	InGit manifest.Set
}

// Result is the answer. Its JSON form is a promise to users.
type Result struct {
	Query
	traffic.Answer
	// NotInGit and DifferFromGit name live policies among those that decide.
	NotInGit      []string `json:"notInGit,omitempty"`
	DifferFromGit []string `json:"differFromGit,omitempty"`
}

// Ask answers the query. The error says why the answer is not known.
func (c Cluster) Ask(q Query) (Result, error) {
	if _, isCustom := c.Objects.CustomAgent(); isCustom {
		return Result{}, fmt.Errorf("the verdict on %s is not known: the cluster does not run Calico, and no other CNI's policies are analysed", q)
	}
	known := endpoints.Read(c.Workloads).TellingApart(plan.LabelsIn(q.question), c.Objects)
	answer, err := traffic.New(plan.TrafficOf(c.Objects, known)).Reach(q.question)
	if err != nil {
		return Result{}, fmt.Errorf("the verdict on %s is not known: %w", q, err)
	}
	if plan.Observe(c.Objects).Datastore == v1alpha1.DatastoreEtcd {
		answer.Notes = append(answer.Notes, plan.PoliciesInEtcd+".")
	}
	result := Result{Query: q, Answer: answer}
	for _, path := range result.Paths {
		for i, rule := range path.Rules {
			switch c.compareWithGit(rule.Policy) {
			case absent:
				result.NotInGit = append(result.NotInGit, rule.Policy.String())
			case edited:
				// The rule's index may mean another rule in the file, or none.
				result.DifferFromGit = append(result.DifferFromGit, rule.Policy.String())
				path.Rules[i].Position = c.Finder.Sources[rule.Policy]
			case same:
				path.Rules[i] = c.Finder.Find(rule)
			}
		}
	}
	result.NotInGit = slices.Compact(slices.Sorted(slices.Values(result.NotInGit)))
	result.DifferFromGit = slices.Compact(slices.Sorted(slices.Values(result.DifferFromGit)))
	return result, nil
}

func (q Query) String() string {
	return diag.OneLine(fmt.Sprintf("%s -> %s on %s", q.From, q.To, cmp.Or(q.Port, "every port")))
}

package plan

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/calico/endpoints"
	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/plan/traffic"
)

// ExpectField is the field of the problems that BrokenExpectations reports.
const ExpectField = "spec.traffic.expect"

// WithTrafficOf returns the input with what a render's spec.traffic says. Old and New must be set.
func (in Input) WithTrafficOf(r *manifest.Render) Input {
	in.Known = endpoints.Read(r.Workloads).TellingApart(nil, in.Old, in.New)
	in.HoldAllCuts, in.DeclaredVersion = r.Settings.Traffic.HoldsAllCuts(), r.Settings.Version
	return in
}

// RuleFinder finds rules in the files of one render.
type RuleFinder struct {
	Sources map[manifest.ID]diag.Position
	// Locate finds a field of the object that begins at source.
	Locate func(source diag.Position, path ...string) diag.Position
}

// Find returns the rule with its position, which stays empty if no file holds its policy.
func (f RuleFinder) Find(rule traffic.Rule) traffic.Rule {
	source, ok := f.Sources[rule.Policy]
	if rule.Position = source; ok && rule.Index != nil {
		rule.Position = f.Locate(source, "spec", strings.ToLower(string(rule.Direction)), strconv.Itoa(*rule.Index))
	}
	return rule
}

// Ask makes a question of what people write. No port means all of them.
func Ask(from, to endpoints.Ref, ports endpoints.PortRange) traffic.Question {
	return traffic.Question{From: traffic.Endpoint(from), To: traffic.Endpoint(to), Ports: traffic.Ports(ports)}
}

// LabelsIn lists the labels that questions name.
func LabelsIn(questions ...traffic.Question) []string {
	var names []string
	for _, q := range questions {
		names = slices.AppendSeq(slices.AppendSeq(names, maps.Keys(q.From.Labels)), maps.Keys(q.To.Labels))
	}
	return names
}

// BrokenExpectations reports each entry of spec.traffic.expect that a render's policies are not proven to meet.
func BrokenExpectations(r *manifest.Render, locate func(source diag.Position, path ...string) diag.Position) diag.List {
	expectations := r.Settings.Traffic.Expectations()
	if len(expectations) == 0 {
		return nil
	}
	questions := make([]traffic.Question, len(expectations))
	for i, e := range expectations {
		// The settings have been checked, and no port gives the zero value.
		from, _ := endpoints.ParseRef(e.From)
		to, _ := endpoints.ParseRef(e.To)
		ports, _ := endpoints.ParsePorts(e.Port)
		questions[i] = Ask(from, to, ports)
	}
	analyser := traffic.New(TrafficOf(r.Objects, endpoints.Read(r.Workloads).TellingApart(LabelsIn(questions...), r.Objects)))
	var problems diag.List
	for i, e := range expectations {
		answer, err := analyser.Reach(questions[i])
		problem := diag.Problem{Field: ExpectField}
		if i < len(r.ExpectedAt) {
			problem.Position = r.ExpectedAt[i]
		}
		switch {
		case err != nil:
			problem.Message = fmt.Sprintf("%s cannot be checked: %v", diag.Quote(e.Name), err)
			problem.Fix = "correct or narrow the expectation, or remove it"
		case answer.Verdict != verdictFor[e.Verdict]:
			problem.Message = describeBreach(e, answer, RuleFinder{r.Sources, locate})
			problem.Fix = "change the policies or, if this is meant, the expectation"
		default:
			continue
		}
		problems = append(problems, problem)
	}
	return problems
}

var verdictFor = map[v1alpha1.Verdict]traffic.Verdict{v1alpha1.VerdictAllow: traffic.Allowed, v1alpha1.VerdictDeny: traffic.Denied}

func describeBreach(e v1alpha1.Expectation, answer traffic.Answer, finder RuleFinder) string {
	message := fmt.Sprintf("%s is broken: %s -> %s on %s must be %s, and is %s",
		diag.Quote(e.Name), e.From, e.To, cmp.Or(e.Port, "every port"), verdictFor[e.Verdict], answer.Verdict)
	i := slices.IndexFunc(answer.Paths, func(p traffic.Path) bool { return p.Allowed == (e.Verdict == v1alpha1.VerdictDeny) })
	if i < 0 {
		return message
	}
	path := answer.Paths[i]
	if answer.Verdict == traffic.PartlyAllowed {
		outcome := traffic.Denied
		if path.Allowed {
			outcome = traffic.Allowed
		}
		message += fmt.Sprintf(", since %s -> %s on %s is %s", path.From.Enumerate(2), path.To.Enumerate(2), strings.Join(path.Ports, ", "), outcome)
	}
	var reasons []string
	for _, rule := range path.Deciding() {
		reasons = append(reasons, finder.Find(rule).Cited())
	}
	return message + ": " + strings.Join(reasons, ", and ")
}

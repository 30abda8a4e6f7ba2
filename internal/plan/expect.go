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

// ExpectField is the field of the problems that CheckExpectations reports.
const ExpectField = "spec.traffic.expect"

// WithTrafficOf returns the input with what a render's spec.traffic says.
func (in Input) WithTrafficOf(r *manifest.Render) Input {
	in.Known = endpoints.Read(r.Workloads)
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

// CheckExpectations reports each entry of spec.traffic.expect that a render's policies are not proven
// to meet. It warns of one that holds, but may not mean what was meant.
func CheckExpectations(r *manifest.Render, locate func(source diag.Position, path ...string) diag.Position) (problems, warnings diag.List) {
	expectations := r.Settings.Traffic.Expectations()
	if len(expectations) == 0 {
		return nil, nil
	}
	questions := make([]traffic.Question, len(expectations))
	for i, e := range expectations {
		// The settings have been checked, and no port gives the zero value.
		from, _ := endpoints.ParseRef(e.From)
		to, _ := endpoints.ParseRef(e.To)
		ports, _ := endpoints.ParsePorts(e.Port)
		questions[i] = Ask(from, to, ports)
	}
	cluster := TrafficOf(r.Objects, endpoints.Read(r.Workloads))
	cluster.Version = cmp.Or(cluster.Version, r.Settings.Version)
	analyser := traffic.New(cluster)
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
			if problem.Message, problem.Fix = doubtOn(e, answer, r); problem.Message != "" {
				warnings = append(warnings, problem)
			}
			continue
		}
		problems = append(problems, problem)
	}
	return problems, warnings
}

// PoliciesInEtcd says why a verdict is incomplete with the etcd datastore.
const PoliciesInEtcd = "Calico's own policies are in etcd, and were not read"

func doubtOn(e v1alpha1.Expectation, answer traffic.Answer, r *manifest.Render) (message, fix string) {
	switch {
	case r.Settings.Datastore.Type == v1alpha1.DatastoreEtcd:
		return diag.Quote(e.Name) + " may not hold: " + PoliciesInEtcd, "check those with calicoctl"
	case len(r.Workloads) > 0 && len(answer.Unknown) > 0:
		return fmt.Sprintf("%s is about %s, which is none of the known workloads", diag.Quote(e.Name), answer.Unknown[0]),
			"correct it, or add that workload to spec.traffic.workloads"
	}
	return "", ""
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

package connectivity

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/calico-gitops/calico-gitops/api/probe"
	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
)

// A node that has died, or whose probe stands still, looks to its peers like a broken network. So a failure
// counts only after the other end has answered a new question, and the reporting node another after that.

// evidence says how far that has got.
type evidence int

const (
	awaitsOtherEnd evidence = iota
	awaitsTolerance
	awaitsReporter
	confirmed
)

// Failure is a check that a node reports as failing.
type Failure struct {
	Subject
	Cause string
	Since time.Time

	evidence evidence
	// round is that of the questions which it waits for, and toleratedUntil when it goes on without any.
	round          Round
	toleratedUntil time.Time
}

// Confirmed reports whether the network is at fault.
func (f Failure) Confirmed() bool { return f.evidence == confirmed }

// Ends says who sends to whom. A path is reported by the node that receives.
func (s Subject) Ends() (from, to string) {
	switch s.Kind {
	case probe.Service:
		return s.Node, "a Service"
	case probe.DNS:
		return s.Node, "cluster DNS"
	case probe.APIServer:
		return s.Node, "the API server"
	case probe.Address:
		return s.Node, s.Address
	case probe.LocalPod:
		return s.Node, "its own pods"
	case probe.NewPod:
		return s.Node, "a new pod"
	}
	if s.Kind.IsPath() {
		return s.Peer, s.Node
	}
	return s.Node, s.Peer
}

// Label names the check, without its ends.
func (s Subject) Label() string {
	label := string(s.Kind)
	if s.Port > 0 {
		label += fmt.Sprint(" ", s.Port)
	}
	if s.IPv6 {
		label += " IPv6"
	}
	if s.Size == probe.LinkMTU {
		label += " at full size"
	} else if s.Size > 0 {
		label += fmt.Sprintf(" at %d bytes", s.Size)
	}
	return label
}

// Describe names the first few pairs of ends, with their checks. The failures are in the order of Failures.
func Describe(failures []Failure) string {
	var lines []string
	for len(failures) > 0 {
		from, to := failures[0].Ends()
		cause := failures[0].Cause
		var checks []string
		for ; len(failures) > 0; failures = failures[1:] {
			if nextFrom, nextTo := failures[0].Ends(); nextFrom != from || nextTo != to {
				break
			}
			checks = append(checks, failures[0].Label())
		}
		lines = append(lines, fmt.Sprintf("%s to %s (%s: %s)", from, to, strings.Join(checks, ", "), cause))
	}
	return diag.Enumerate(lines, 5)
}

// HasFailures reports whether any check fails, confirmed or not.
func (m Monitor) HasFailures() bool { return len(m.failures) > 0 }

// Failures returns those that accept takes, confirmed or not, in an order that stays the same.
func (m Monitor) Failures(accept func(Failure) bool) []Failure {
	failures := slices.DeleteFunc(slices.Collect(maps.Values(m.failures)), func(f Failure) bool { return !accept(f) })
	slices.SortFunc(failures, func(a, b Failure) int {
		if order := cmp.Or(cmp.Compare(a.Node, b.Node), cmp.Compare(a.Peer, b.Peer), cmp.Compare(a.Address, b.Address)); order != 0 {
			return order
		}
		return cmp.Compare(a.Label(), b.Label())
	})
	return failures
}

// reportedFailures returns those in the reports, and the earlier ones that no report has disproved.
func (m Monitor) reportedFailures() map[Subject]Failure {
	failures := map[Subject]Failure{}
	for subject, f := range m.failures {
		if m.mayStillFail(f) {
			failures[subject] = f
		}
	}
	note := func(subject Subject, cause string, start evidence) {
		f, known := m.failures[subject]
		if !known {
			f = Failure{Subject: subject, Cause: diag.Truncate(diag.OneLine(cause), 100), Since: m.now, evidence: start, round: m.NextRound()}
		}
		failures[subject] = f
	}
	for name, node := range m.nodes {
		for _, reported := range node.Report.Failures {
			if node.isCurrent() && node.asked.has(reported.Check) && m.hasPeer(reported.Check) {
				note(Subject{name, reported.Check}, reported.Cause, awaitsOtherEnd)
			}
		}
		if node.newPodFails(m.now) {
			note(Subject{name, probe.Check{Kind: probe.NewPod}}, fmt.Sprintf("no address after %s", newPodTimeout), confirmed)
		}
	}
	return failures
}

func (m Monitor) hasPeer(check probe.Check) bool {
	_, alive := m.nodes[check.Peer]
	return alive || check.Peer == ""
}

func (m Monitor) mayStillFail(f Failure) bool {
	node, alive := m.nodes[f.Node]
	switch {
	case !alive || !m.hasPeer(f.Check):
		return false
	case f.Kind == probe.NewPod:
		return node.newPod.round > 0 && !node.newPodPassed
	case !node.asked.has(f.Check):
		// Either it is no longer wanted, or it cannot be made until a probe pod is back.
		return f.Confirmed() && !f.Kind.IsPath() && !m.hadPods(f)
	}
	hasResult := node.isCurrent() && (!node.Report.HostOnly || f.Kind.RunsOnHost())
	return !hasResult
}

// hadPods reports whether both ends of a check had their probe pods at the last Ask.
func (m Monitor) hadPods(f Failure) bool {
	return m.nodes[f.Node].asked.Pod != "" && (f.Peer == "" || m.nodes[f.Peer].asked.Pod != "")
}

// otherEnds lists the nodes whose probes answer a check.
func (m Monitor) otherEnds(f Failure) []string {
	switch {
	case f.Peer != "":
		return []string{f.Peer}
	case f.Kind == probe.Service:
		return m.backends
	}
	return nil
}

func (m Monitor) hasAnswered(node string, round Round) bool {
	return m.nodes[node].answered.round >= round && m.nodes[node].Problem == ""
}

// confirmFailures changes only the map that Observe has just made.
func (m Monitor) confirmFailures(obs Observation) {
	lacksOtherEnd := func(f Failure) bool {
		return f.evidence == awaitsOtherEnd && slices.ContainsFunc(m.otherEnds(f), func(node string) bool { return !m.hasAnswered(node, f.round) })
	}
	someNodeMayBeDead := false
	for _, f := range m.failures {
		someNodeMayBeDead = someNodeMayBeDead || f.Peer != "" && obs.Baseline.Passed(f.Subject) && lacksOtherEnd(f)
	}
	for subject, f := range m.failures {
		// That node may have run the name server.
		mayFollowDeath := f.Kind == probe.DNS && someNodeMayBeDead
		if f.evidence == awaitsOtherEnd && !lacksOtherEnd(f) {
			f.evidence, f.toleratedUntil = awaitsTolerance, f.Since.Add(obs.Tolerance)
		}
		if f.evidence == awaitsTolerance && !m.now.Before(f.toleratedUntil) && !mayFollowDeath {
			f.evidence, f.round = awaitsReporter, m.NextRound()
		}
		if f.evidence == awaitsReporter && m.hasAnswered(f.Node, f.round) && m.reports(f) {
			if f.evidence = confirmed; mayFollowDeath {
				f.evidence = awaitsTolerance
			}
		}
		m.failures[subject] = f
	}
}

func (m Monitor) reports(f Failure) bool {
	node := m.nodes[f.Node]
	return node.isCurrent() && slices.ContainsFunc(node.Report.Failures, func(reported probe.Failure) bool { return reported.Check == f.Check })
}

// awaitedRounds says which round each node must answer before a failure is known to be real.
func (m Monitor) awaitedRounds() map[string]Round {
	rounds := map[string]Round{}
	for _, f := range m.failures {
		var nodes []string
		switch f.evidence {
		case awaitsOtherEnd:
			nodes = m.otherEnds(f)
		case awaitsReporter:
			nodes = []string{f.Node}
		}
		for _, node := range nodes {
			rounds[node] = max(rounds[node], f.round)
		}
	}
	return rounds
}

package connectivity

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/calico-gitops/calico-gitops/api/probe"
)

const (
	// answerTimeout is how long a node may take over a question before it counts as silent.
	answerTimeout = 20 * time.Second
	// newPodTimeout is how long a pod may wait for its address.
	newPodTimeout = time.Minute
)

const yetToAnswer = "its probes have yet to answer"

// Round numbers the calls of Ask. An answer to a question of some round holds results from after that call.
type Round int64

// Monitor follows the probes of one cluster. The zero value has asked nothing. Its methods return new values.
type Monitor struct {
	round Round
	now   time.Time
	// order lists the nodes as they were observed.
	order    []Node
	nodes    map[string]nodeState
	peers    graph
	backends []string
	failures map[Subject]Failure
}

type question struct {
	round Round
	at    time.Time
	probe.Assignment
	// whole means that no task of the baseline was left out for want of an address.
	whole bool
}

func (q question) has(check probe.Check) bool {
	return slices.ContainsFunc(q.Tasks, func(t probe.Task) bool { return t.Check == check })
}

type nodeState struct {
	Node
	asked, answered question
	// awaitedSince is when it was first asked what it has yet to answer.
	awaitedSince time.Time
	// newPod is the question for which a new pod is wanted, and newPodPassed says that one has got its address.
	newPod       question
	newPodPassed bool
	// heard means that all its checks have had a result at some time.
	heard bool
}

// isCurrent reports whether its report answers its newest question.
func (n nodeState) isCurrent() bool {
	return n.asked.round > 0 && n.Report.Question == n.asked.Question
}

// checks lists those that it has results of.
func (n nodeState) checks() []probe.Check {
	var checks []probe.Check
	for _, task := range n.answered.Tasks {
		checks = append(checks, task.Check)
	}
	if n.newPodPassed {
		checks = append(checks, probe.Check{Kind: probe.NewPod})
	}
	return checks
}

// problem says why the node has no whole results of that round or a later one, or returns "".
func (n nodeState) problem(round Round, now time.Time) string {
	isSilent := !n.awaitedSince.IsZero() && now.Sub(n.awaitedSince) >= answerTimeout
	switch {
	case n.Problem != "":
		return n.Problem
	case n.Report.Problem != "":
		return n.Report.Problem
	case n.Report.HostOnly && n.isCurrent():
		return "the node cannot reach its own probe pod"
	case isSilent:
		return "its probes do not answer"
	case n.answered.round < max(round, 1) || n.Report.HostOnly:
		return yetToAnswer
	}
	return ""
}

// newPodProblem says why it is not known whether a new pod gets an address, or returns "".
func (n nodeState) newPodProblem(now time.Time) string {
	exists := n.NewPod.Question == n.newPod.Question
	switch {
	case n.newPod.round == 0 || n.newPodPassed || n.newPodFails(now):
		return ""
	case exists && n.NewPod.Rejected != "":
		return "it takes no new pod: " + n.NewPod.Rejected
	}
	return "a new pod has yet to get its address"
}

func (n nodeState) newPodFails(now time.Time) bool {
	isPending := n.newPod.round > 0 && !n.newPodPassed && n.NewPod.Question == n.newPod.Question && n.NewPod.Rejected == ""
	return isPending && now.Sub(n.newPod.at) >= newPodTimeout
}

// Observation is what one call of Observe is given.
type Observation struct {
	Nodes    []Node
	Baseline Baseline
	// Tolerance is how much longer than usual a failure must last.
	Tolerance time.Duration
}

// Observe takes in the nodes' reports.
func (m Monitor) Observe(obs Observation, now time.Time) Monitor {
	before := m.nodes
	m.now, m.order, m.nodes = now, obs.Nodes, make(map[string]nodeState, len(obs.Nodes))
	for _, node := range obs.Nodes {
		n := before[node.Name]
		if n.Node = node; n.isCurrent() {
			n.answered, n.awaitedSince = n.asked, time.Time{}
		}
		n.newPodPassed = n.newPodPassed || node.NewPod.HasAddress && node.NewPod.Question == n.newPod.Question
		awaitsNewPod := n.newPodProblem(now) != "" && n.NewPod.Rejected == ""
		n.heard = n.heard || n.answered.whole && !awaitsNewPod
		m.nodes[node.Name] = n
	}
	m.failures = m.reportedFailures()
	m.confirmFailures(obs)
	return m
}

// NextRound is that of the next call of Ask.
func (m Monitor) NextRound() Round { return m.round + 1 }

// Nodes returns those of the last observation.
func (m Monitor) Nodes() []Node { return m.order }

// NotRunning says, for those of the nodes that accept takes, why their probes do not run.
func (m Monitor) NotRunning(accept func(node string) bool) []string {
	return m.problems(accept, func(n nodeState) string { return n.Problem })
}

// Unanswered says, for those of the nodes that accept takes, why they have no results of that round or a later one.
func (m Monitor) Unanswered(accept func(node string) bool, round Round) []string {
	return m.problems(accept, func(n nodeState) string {
		if problem := n.problem(round, m.now); problem != "" {
			return problem
		}
		return n.newPodProblem(m.now)
	})
}

// Silent is Unanswered for any round, and leaves new pods out.
func (m Monitor) Silent(accept func(node string) bool) []string {
	return m.problems(accept, func(n nodeState) string { return n.problem(0, m.now) })
}

// Unheard says, for those of the nodes that accept takes, why this monitor has never had a result of all their checks.
func (m Monitor) Unheard(accept func(node string) bool) []string {
	return m.problems(accept, func(n nodeState) string {
		if n.heard {
			return ""
		}
		return cmp.Or(n.problem(0, m.now), n.newPodProblem(m.now), yetToAnswer)
	})
}

// Covers reports whether the nodes of the baseline have results of all its checks now.
func (m Monitor) Covers(baseline Baseline) bool {
	lacksTasks := func(node Node) bool { return baseline.Has(node.Name) && !m.nodes[node.Name].answered.whole }
	return len(m.Unanswered(baseline.Has, 0)) == 0 && !slices.ContainsFunc(m.order, lacksTasks)
}

func (m Monitor) problems(accept func(string) bool, problemOf func(nodeState) string) []string {
	var lines []string
	for _, node := range m.order {
		if !accept(node.Name) {
			continue
		}
		if problem := problemOf(m.nodes[node.Name]); problem != "" {
			lines = append(lines, fmt.Sprintf("%s (%s)", node.Name, problem))
		}
	}
	return lines
}

// Checks counts those that the nodes have results of.
func (m Monitor) Checks() int {
	count := 0
	for _, node := range m.nodes {
		count += len(node.answered.Tasks)
	}
	return count
}

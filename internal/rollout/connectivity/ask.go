package connectivity

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"time"

	"github.com/calico-gitops/calico-gitops/api/probe"
	"github.com/calico-gitops/calico-gitops/internal/plan"
)

// maxBackends keeps the probes' Service from costing every node a rule for every other.
const maxBackends = 3

// Demand is what the probes are to find out.
type Demand struct {
	Baseline Baseline
	// Round is one that every node is to answer.
	Round Round
	// NewPodNodes are to start a pod for it.
	NewPodNodes []string
	Paths       []plan.Path
	// FiltersVXLAN means that only the nodes' interfaces show whether VXLAN arrives.
	FiltersVXLAN bool
	// Service holds the addresses of the probes' own.
	Service   []netip.Addr
	Addresses []netip.AddrPort
	Skip      []probe.Kind
	Relaxed   bool
	// Heartbeat is how often each node must show that it still checks.
	Heartbeat time.Duration
}

// Orders is what a Demand comes to.
type Orders struct {
	Assignments map[string]probe.Assignment
	// Backends are the addresses behind the probes' Service.
	Backends []netip.Addr
	// NewPods holds, by node, the question for which it is to start one.
	NewPods map[string]string
	// WakeAt is when something changes by the clock alone.
	WakeAt time.Time
}

// Ask follows Observe. A node gets a new question only if its tasks have changed, or newer results are needed.
func (m Monitor) Ask(d Demand) (Monitor, Orders) {
	m.round++
	m.peers, m.backends = choosePeers(m.order, d.Baseline.graph(), m.peers), m.chooseBackends(d.Baseline)
	orders := Orders{Assignments: make(map[string]probe.Assignment, len(m.nodes)), NewPods: map[string]string{}}
	for _, name := range m.backends {
		orders.Backends = append(orders.Backends, m.nodes[name].PodAddresses...)
	}
	wake := func(at time.Time) {
		if at.After(m.now) && (orders.WakeAt.IsZero() || at.Before(orders.WakeAt)) {
			orders.WakeAt = at
		}
	}
	awaited, nodes := m.awaitedRounds(), make(map[string]nodeState, len(m.nodes))
	for name, node := range m.nodes {
		node = m.askNode(node, m.assignmentOf(node.Node, d, orders.Backends), max(d.Round, awaited[name]), d)
		node = m.askForNewPod(node, d)
		nodes[name], orders.Assignments[name] = node, node.asked.Assignment
		if node.newPod.round > 0 && !node.newPodPassed {
			orders.NewPods[name] = node.newPod.Question
			wake(node.newPod.at.Add(newPodTimeout))
		}
		wake(node.asked.at.Add(d.Heartbeat))
		wake(node.awaitedSince.Add(answerTimeout))
	}
	for _, f := range m.failures {
		wake(f.toleratedUntil)
	}
	m.nodes = nodes
	return m, orders
}

func (m Monitor) hasAllAddresses(node Node, d Demand) bool {
	lacksPod := func(peer string) bool { return d.Baseline.Has(peer) && !m.nodes[peer].hasPod() }
	return node.hasPod() && len(d.Service) > 0 && !slices.ContainsFunc(m.peers[node.Name], lacksPod)
}

// newQuestion has the time in it, so that it is none that an earlier controller has asked.
func (m Monitor) newQuestion(assignment probe.Assignment) question {
	assignment.Question = fmt.Sprintf("%s/%d", m.now.UTC().Format(time.RFC3339Nano), m.round)
	return question{round: m.round, at: m.now, Assignment: assignment}
}

func (m Monitor) askNode(node nodeState, assignment probe.Assignment, round Round, d Demand) nodeState {
	asked, whole := node.asked, m.hasAllAddresses(node.Node, d)
	samePod := asked.Pod == assignment.Pod && asked.PodUID == assignment.PodUID
	sameTasks := asked.whole == whole && asked.Relaxed == assignment.Relaxed && slices.Equal(asked.Tasks, assignment.Tasks)
	unchanged := asked.round > 0 && samePod && sameTasks
	// A question that is replaced is never answered, so a slow node is left to finish.
	needsNewer := asked.round < round && node.isCurrent()
	if unchanged && !needsNewer && m.now.Sub(asked.at) < d.Heartbeat {
		return node
	}
	node.asked = m.newQuestion(assignment)
	node.asked.whole = whole
	if node.awaitedSince.IsZero() || !samePod {
		node.awaitedSince = m.now
	}
	return node
}

func (m Monitor) askForNewPod(node nodeState, d Demand) nodeState {
	isOutdated := node.newPodPassed && node.newPod.round < d.Round
	wasRejected := node.NewPod.Rejected != "" && !node.newPodPassed && m.now.Sub(node.newPod.at) >= newPodTimeout
	switch {
	case !slices.Contains(d.NewPodNodes, node.Name) || slices.Contains(d.Skip, probe.NewPod):
		node.newPod, node.newPodPassed = question{}, false
	case node.newPod.round == 0 || isOutdated || wasRejected:
		node.newPod, node.newPodPassed = m.newQuestion(probe.Assignment{}), false
	}
	return node
}

// chooseBackends leaves at least half of the nodes, and the canaries, to be clients. A pod that a Service
// sends back to itself has its node's address, which the probes' policy does not let through.
func (m Monitor) chooseBackends(baseline Baseline) []string {
	// One that nobody reached, such as a node that has just joined, would make the Service fail through no fault of the change.
	wasReached := func(node Node) bool { return len(baseline[node.Name].Peers) > 0 }
	anyWasReached := slices.ContainsFunc(m.order, wasReached)
	var candidates []Node
	for _, node := range slices.Backward(m.order) {
		if node.hasPod() && (wasReached(node) || !anyWasReached) {
			candidates = append(candidates, node)
		}
	}
	rank := func(n Node) int {
		switch {
		case n.Canary:
			return 2
		case slices.Contains(m.backends, n.Name):
			return 0
		}
		return 1
	}
	slices.SortStableFunc(candidates, func(a, b Node) int { return cmp.Compare(rank(a), rank(b)) })
	var names []string
	for _, node := range candidates[:min(len(candidates)/2, maxBackends)] {
		names = append(names, node.Name)
	}
	return names
}

package connectivity

import (
	"slices"

	"github.com/calico-gitops/calico-gitops/api/probe"
)

// Baseline says, by node, which checks passed before a change. Its JSON is stored.
type Baseline map[string]NodeBaseline

// NodeBaseline holds a check between pods once for all peers, which keeps a large cluster's small.
type NodeBaseline struct {
	Peers  []string      `json:"peers,omitempty"`
	Checks []probe.Check `json:"checks,omitempty"`
	// Except lists the checks of single peers that did not pass.
	Except []probe.Check `json:"except,omitempty"`
}

// Subject is one check of one node. Its JSON is stored.
type Subject struct {
	Node string `json:"node"`
	probe.Check
}

func withPeer(check probe.Check, peer string) probe.Check {
	check.Peer = peer
	return check
}

// Passed reports whether the check is among those that did.
func (b Baseline) Passed(s Subject) bool {
	node := b[s.Node]
	hadPeer := s.Peer == "" || slices.Contains(node.Peers, s.Peer)
	return hadPeer && slices.Contains(node.Checks, withPeer(s.Check, "")) && !slices.Contains(node.Except, s.Check)
}

// Has reports whether the node had results.
func (b Baseline) Has(node string) bool {
	_, ok := b[node]
	return ok
}

// HasKind reports whether a check of that kind passed on some node.
func (b Baseline) HasKind(kind probe.Kind) bool {
	for _, node := range b {
		if slices.ContainsFunc(node.Checks, func(c probe.Check) bool { return c.Kind == kind }) {
			return true
		}
	}
	return false
}

func (b Baseline) graph() graph {
	g := make(graph, len(b))
	for name, node := range b {
		g[name] = node.Peers
	}
	return g
}

// Baseline returns the checks that pass now, on the nodes that report. Paths are no part of it: they are needed whether or not they were open.
func (m Monitor) Baseline() Baseline {
	baseline := Baseline{}
	for name, node := range m.nodes {
		if node.problem(0, m.now) != "" {
			continue
		}
		var passed []probe.Check
		for _, check := range node.checks() {
			if _, fails := m.failures[Subject{name, check}]; !fails && !check.Kind.IsPath() {
				passed = append(passed, check)
			}
		}
		baseline[name] = summarize(passed)
	}
	if len(baseline) == 0 {
		return nil
	}
	return baseline
}

func summarize(passed []probe.Check) NodeBaseline {
	var node NodeBaseline
	var betweenPods []probe.Check
	for _, check := range passed {
		if check.Peer != "" && !slices.Contains(node.Peers, check.Peer) {
			node.Peers = append(node.Peers, check.Peer)
		}
		if general := withPeer(check, ""); !slices.Contains(node.Checks, general) {
			if node.Checks = append(node.Checks, general); check.Peer != "" {
				betweenPods = append(betweenPods, general)
			}
		}
	}
	for _, general := range betweenPods {
		for _, peer := range node.Peers {
			if check := withPeer(general, peer); !slices.Contains(passed, check) {
				node.Except = append(node.Except, check)
			}
		}
	}
	return node
}

package plan

import (
	"cmp"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

// HandoverLabel says whose calico-node runs on a node. One without it, such as a node that joins, gets ours.
const HandoverLabel = "calico-gitops.io/handover"

// Its values. No calico-node runs on a node that is moving, since two would share ports and files.
const (
	nodeTheirs   = "operator"
	nodeMoving   = "moving"
	nodeOurs     = "calico-gitops"
	nodeReturned = "returned"
)

// HandoverAction is what a stage does to the operator's objects and to the nodes. Its values are stored.
type HandoverAction string

// The actions of a handover, and then those of its undo.
const (
	ShrinkTypha        HandoverAction = "ShrinkTypha"
	LimitAgent         HandoverAction = "LimitAgent"
	MoveFirstNode      HandoverAction = "MoveFirstNode"
	MoveNodes          HandoverAction = "MoveNodes"
	StopControllers    HandoverAction = "StopControllers"
	RemoveInstallation HandoverAction = "RemoveInstallation"

	RestoreDeployments HandoverAction = "RestoreDeployments"
	ReturnNodes        HandoverAction = "ReturnNodes"
	RestoreAgent       HandoverAction = "RestoreAgent"
)

// HandoverStep is an action with its arguments. Its JSON is stored.
type HandoverStep struct {
	Action HandoverAction `json:"action"`
	// TyphaReplicas is the most that ShrinkTypha leaves to the operator's typha.
	TyphaReplicas int32 `json:"typhaReplicas,omitempty"`
}

// HandoverInput is what a step is judged by.
type HandoverInput struct {
	Nodes    []Node
	Operator OperatorFacts
	// Origin holds the operator's node agent, and Target ours.
	Origin, Target manifest.Set
	// Excused lists the nodes that were dead before.
	Excused []string
	// Edited means that the step's edit of the operator's objects has been made.
	Edited bool
	// MayBeLosingPackets keeps further nodes from moving.
	MayBeLosingPackets bool
	// Canaries are the nodes to move first.
	Canaries []string
}

// HandoverProgress is what is left of a step.
type HandoverProgress struct {
	// Edits asks for the step's edit of the operator's objects.
	Edits bool
	// Labels holds the values that nodes are to get. An empty one removes the label.
	Labels map[string]string
	// Waiting says for what, and is empty once the step is done. Remaining falls as it gets on.
	Waiting   string
	Remaining int
}

var handoverActions = map[HandoverAction]func(HandoverInput) HandoverProgress{
	ShrinkTypha:        func(in HandoverInput) HandoverProgress { return in.edit("scale the operator's typha down") },
	LimitAgent:         HandoverInput.limitAgent,
	MoveFirstNode:      func(in HandoverInput) HandoverProgress { return in.forward().first() },
	MoveNodes:          func(in HandoverInput) HandoverProgress { return in.forward().all() },
	StopControllers:    HandoverInput.stopControllers,
	RemoveInstallation: func(in HandoverInput) HandoverProgress { return in.editAndUnlabel("delete the Installation") },
	RestoreDeployments: HandoverInput.restoreDeployments,
	ReturnNodes:        func(in HandoverInput) HandoverProgress { return in.back().all() },
	RestoreAgent: func(in HandoverInput) HandoverProgress {
		return in.editAndUnlabel("restore the operator's calico-node")
	},
}

// Known reports whether this release can carry the step out.
func (s HandoverStep) Known() bool { return handoverActions[s.Action] != nil }

// Progress judges a known step. It goes by the cluster alone, so a controller that has just started carries on where another stopped.
func (s HandoverStep) Progress(in HandoverInput) HandoverProgress {
	return handoverActions[s.Action](in)
}

func (in HandoverInput) edit(what string) HandoverProgress {
	if in.Edited {
		return HandoverProgress{Edits: true}
	}
	return HandoverProgress{Edits: true, Waiting: "waiting to " + what, Remaining: 1}
}

func (in HandoverInput) label(value string, accept func(Node) bool) HandoverProgress {
	p := HandoverProgress{Labels: map[string]string{}}
	for _, node := range in.Nodes {
		if accept(node) {
			p.Labels[node.Name] = value
		}
	}
	if p.Remaining = len(p.Labels); p.Remaining > 0 {
		p.Waiting = fmt.Sprintf("waiting for the label %s of %d nodes to change", HandoverLabel, p.Remaining)
	}
	return p
}

func isTheirs(node Node) bool {
	return node.Labels[HandoverLabel] == nodeTheirs || node.Labels[HandoverLabel] == nodeReturned
}

// limitAgent labels first, or the limit would take calico-node off every node.
func (in HandoverInput) limitAgent() HandoverProgress {
	p := in.label(nodeTheirs, func(node Node) bool {
		pod, runs := in.Operator.Theirs.Agents[node.Name]
		return runs && !pod.Terminating && !isTheirs(node)
	})
	if p.Waiting != "" {
		p.Remaining++
		return p
	}
	return in.edit("limit the operator's calico-node to the labelled nodes")
}

func (in HandoverInput) stopControllers() HandoverProgress {
	p := in.edit("stop the operator's kube-controllers")
	if in.Operator.Theirs.Controllers > 0 {
		p.Waiting, p.Remaining = "waiting for the operator's kube-controllers to end", p.Remaining+1
	}
	return p
}

// restoreDeployments waits, since two kube-controllers must never run.
func (in HandoverInput) restoreDeployments() HandoverProgress {
	if in.Operator.Ours.Controllers > 0 {
		return HandoverProgress{Waiting: "waiting for our kube-controllers to end", Remaining: 2}
	}
	return in.edit("scale the operator's Deployments up")
}

func (in HandoverInput) editAndUnlabel(what string) HandoverProgress {
	p := in.label("", func(node Node) bool { return node.Labels[HandoverLabel] != "" })
	if !in.Edited {
		edit := in.edit(what)
		edit.Remaining += p.Remaining
		return edit
	}
	p.Edits = true
	return p
}

// move takes nodes from one calico-node to the other.
type move struct {
	HandoverInput
	from, to map[string]AgentPod
	// label is that of a node which has arrived, and limit how many may be without a ready pod.
	label string
	limit int
	// hasLeft tells the nodes that are not to be moved, and expectsPod those on which the other calico-node is meant to run.
	hasLeft    func(Node) bool
	expectsPod map[string]bool
	// leavesUnready moves a node whose pod is not ready at once, since it has nothing to lose.
	leavesUnready bool
}

func (in HandoverInput) moveTo(destination manifest.Set, label string) move {
	arrived := slices.Clone(in.Nodes)
	for i, node := range arrived {
		arrived[i].Labels = labels.Merge(node.Labels, labels.Set{HandoverLabel: label})
	}
	expected, _ := splitNodes(destination, arrived)
	agent, _ := destination.NodeAgent()
	limit, _ := intstr.GetScaledValueFromIntOrPercent(new(workloadOf(agent).maxUnavailable()), len(expected), true)
	m := move{HandoverInput: in, label: label, limit: max(1, limit), expectsPod: map[string]bool{}}
	for _, node := range expected {
		m.expectsPod[node.Name] = true
	}
	return m
}

func (in HandoverInput) forward() move {
	m := in.moveTo(in.Target, nodeOurs)
	m.from, m.to = in.Operator.Theirs.Agents, in.Operator.Ours.Agents
	m.hasLeft = func(node Node) bool { return !isTheirs(node) }
	return m
}

func (in HandoverInput) back() move {
	m := in.moveTo(in.Origin, nodeReturned)
	m.from, m.to, m.leavesUnready = in.Operator.Ours.Agents, in.Operator.Theirs.Agents, true
	m.hasLeft = func(node Node) bool {
		_, runsOurs := m.from[node.Name]
		_, runsTheirs := m.to[node.Name]
		neverLabelled := node.Labels[HandoverLabel] == "" && !runsOurs && (runsTheirs || !m.expectsPod[node.Name])
		return isTheirs(node) || neverLabelled
	}
	return m
}

// finishBegun finishes the moves that have begun. It returns the nodes that are under way, and in order those that have yet to start.
func (m move) finishBegun() (p HandoverProgress, underWay []string, waiting []Node) {
	p.Labels = map[string]string{}
	for _, node := range m.Nodes {
		_, runsOld := m.from[node.Name]
		label := node.Labels[HandoverLabel]
		switch isExcused := node.Dead && slices.Contains(m.Excused, node.Name); {
		case isExcused && (label == nodeMoving || !m.hasLeft(node)):
			// No kubelet ends its pod. One that comes back does so as it starts the other.
			p.Labels[node.Name], p.Remaining = m.label, p.Remaining+1
		case isExcused:
		case label == nodeMoving:
			if !runsOld {
				p.Labels[node.Name] = m.label
			}
			underWay, p.Remaining = append(underWay, node.Name), p.Remaining+2
		case !m.hasLeft(node):
			waiting, p.Remaining = append(waiting, node), p.Remaining+3
		case label == m.label && m.expectsPod[node.Name] && !m.to[node.Name].Ready:
			underWay, p.Remaining = append(underWay, node.Name), p.Remaining+1
		}
	}
	slices.SortStableFunc(waiting, func(a, b Node) int { return cmp.Compare(m.turnOf(a), m.turnOf(b)) })
	return p, underWay, waiting
}

// turnOf puts first what can lose least.
func (m move) turnOf(node Node) int {
	switch {
	case !m.from[node.Name].Ready:
		return 0
	case slices.Contains(m.Canaries, node.Name):
		return 1
	case !node.RouteReflector:
		return 2
	}
	return 3
}

func (m move) all() HandoverProgress {
	p, underWay, waiting := m.finishBegun()
	room := m.limit - len(underWay)
	for _, node := range waiting {
		hasTurn := room > 0 && !m.MayBeLosingPackets
		hasNothingToLose := m.leavesUnready && !m.from[node.Name].Ready
		if hasTurn || hasNothingToLose {
			p.Labels[node.Name] = nodeMoving
			room--
		}
	}
	if p.Remaining > 0 {
		p.Waiting = describeMove(underWay, len(waiting))
	}
	return p
}

func (m move) first() HandoverProgress {
	p, underWay, waiting := m.finishBegun()
	hasBegun := len(underWay) > 0 || slices.ContainsFunc(m.Nodes, func(n Node) bool { return n.Labels[HandoverLabel] == nodeOurs && !n.Dead })
	switch {
	case len(underWay) > 0:
	case hasBegun || len(waiting) == 0:
		return HandoverProgress{}
	case !m.MayBeLosingPackets:
		p.Labels[waiting[0].Name] = nodeMoving
	}
	p.Waiting = describeMove(underWay, len(waiting))
	return p
}

func describeMove(underWay []string, waiting int) string {
	left := fmt.Sprintf("%d nodes have yet to move", waiting)
	if len(underWay) == 0 {
		return left
	}
	return "replacing calico-node on " + diag.Enumerate(underWay, 3) + ", and " + left
}

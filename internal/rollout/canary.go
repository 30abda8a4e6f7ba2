package rollout

import (
	"cmp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/plan"
	"github.com/calico-gitops/calico-gitops/internal/rollout/state"
)

// CanarySpec is spec.rollout.canary.
type CanarySpec struct {
	// Nodes is the most that are chosen, and 0 for no canary stages.
	Nodes        int
	NodeSelector labels.Set
	Soak         time.Duration
}

var noCanaryNode = &Condition{
	Reason:  v1alpha1.ReasonWaitingForCondition,
	Message: "no live node can be the canary; label one as spec.rollout.canary.nodeSelector asks, or change that",
}

// chooseCanaries prefers the nodes on which a change says most, and breaks least.
func (t step) chooseCanaries(s State, objects manifest.Set, atLeast int) []string {
	selector, probed := t.spec.Canary.NodeSelector.AsSelectorPreValidated(), t.spec.Probes.NodeSelector.AsSelectorPreValidated()
	unready := t.nodesWithUnreadyAgent(s)
	drawbacks := func(node plan.Node) int {
		_, runsControlPlane := node.Labels["node-role.kubernetes.io/control-plane"]
		score := 0
		// The worst comes first.
		for _, applies := range []bool{
			!selector.Matches(labels.Set(node.Labels)), !probed.Matches(labels.Set(node.Labels)), unready[node.Name],
			node.RouteReflector, runsControlPlane, t.hasOwnFelix(s, node.Name),
		} {
			if score *= 2; applies {
				score++
			}
		}
		return score
	}
	nodes := slices.DeleteFunc(slices.Clone(t.provider.Site(objects, t.obs.Cluster.Facts.Nodes).Nodes), func(n plan.Node) bool { return n.Dead })
	slices.SortStableFunc(nodes, func(a, b plan.Node) int { return cmp.Compare(drawbacks(a), drawbacks(b)) })
	var names []string
	for _, node := range nodes {
		isSelected := selector.Matches(labels.Set(node.Labels))
		isWanted := isSelected && len(names) < t.spec.Canary.Nodes
		isNeededAsPeer := len(names) > 0 && len(names) < atLeast
		if isWanted || isNeededAsPeer {
			names = append(names, node.Name)
		}
	}
	return names
}

// hasOwnFelix reports whether somebody else has given the node a FelixConfiguration, which a canary's would replace.
func (t step) hasOwnFelix(s State, node string) bool {
	id := plan.NodeFelixID(node)
	if o, inForce := s.InForce().Get(id); inForce {
		return !plan.IsCanary(o)
	}
	return slices.Contains(t.obs.Cluster.Facts.NodesWithFelix, node) && !s.Owns(id)
}

func (t step) felixCanaries(s State, nodes []string, target manifest.Set) []string {
	return slices.DeleteFunc(slices.Clone(nodes), func(node string) bool { return t.hasOwnFelix(s, node) || target.Has(plan.NodeFelixID(node)) })
}

// withCanaries adds the canary stages to a commit's plan. A hold means that no node can be one.
func (t step) withCanaries(s State, p proposal) (proposal, *Condition) {
	if t.installs(s.State, p.input) {
		return p, nil
	}
	stages := slices.Clone(p.plan.Stages)
	if p.undoes() {
		stages = t.keepingPause(s.InForce(), stages)
	}
	stages = t.withPausedRollTried(s.InForce(), stages)
	var added []plan.Stage
	before := s.InForce()
	for i, stage := range stages {
		for _, kind := range stage.CanaryStages {
			// That stage keeps all else as it is, and so would wait for ever for what is broken.
			wouldNeverEnd := kind == plan.CanaryFelix && i == 0 && !isAtRest(s)
			if t.spec.Canary.Nodes == 0 || wouldNeverEnd || p.direction.undoes() {
				continue
			}
			canary, ok := t.canaryStage(s, kind, before, stage)
			if !ok {
				return p, noCanaryNode
			}
			if len(canary.Canary.Nodes) > 0 {
				added, p.canaries = append(added, canary), canary.Canary.Nodes
			}
		}
		added, before = append(added, stage), stage.Objects
	}
	p.plan.Stages = added
	return p, nil
}

// isAtRest reports whether what is in force is written and healthy on every node.
func isAtRest(s State) bool {
	_, pending, _ := s.Split()
	isPaused := s.Rollout != nil && isLimited(s.Rollout.Stage())
	return s.Findings.Health != nil && s.Findings.Health.Healthy() && len(pending) == 0 && !isPaused
}

func (t step) canaryStage(s State, kind plan.CanaryKind, before manifest.Set, stage plan.Stage) (plan.Stage, bool) {
	atLeast := 1
	if kind == plan.CanaryNodes && stage.NeedsTwoCanaries {
		atLeast = 2
	}
	nodes := t.chooseCanaries(s, stage.Objects, atLeast)
	canary := plan.Stage{Name: string(kind), Settle: t.spec.Canary.Soak, Paths: stage.Paths, Canary: &plan.Canary{Kind: kind, Nodes: nodes}}
	if kind == plan.CanaryFelix {
		canary.Canary.Nodes, canary.TakesEffectWithin = t.felixCanaries(s, nodes, stage.Objects), stage.TakesEffectWithin
		canary.Objects = plan.WithFelixOn(canary.Canary.Nodes, plan.WithoutCanaries(before), stage.Objects)
	} else {
		canary.Objects = t.paused(stage.Objects)
	}
	return canary.Requiring(stage.Requirements()...), len(nodes) > 0
}

func (t step) paused(objects manifest.Set) manifest.Set {
	agent, _ := t.provider.NodeAgent(objects)
	return plan.WithPausedRoll(objects, agent)
}

// keepsPausedTemplate reports whether the objects have the template that only some nodes of inForce may have.
func (t step) keepsPausedTemplate(inForce, objects manifest.Set) bool {
	running, _ := t.provider.NodeAgent(inForce)
	next, ok := t.provider.NodeAgent(objects)
	return ok && plan.IsCanary(running) && !plan.Restarts(running, next)
}

// keepingPause keeps an undo's first stages from rolling out the very template that it is to take back.
func (t step) keepingPause(inForce manifest.Set, stages []plan.Stage) []plan.Stage {
	stages = slices.Clone(stages)
	for i := 0; i < len(stages)-1 && t.keepsPausedTemplate(inForce, stages[i].Objects); i++ {
		stages[i].Objects, stages[i].Canary = t.paused(stages[i].Objects), &plan.Canary{Kind: plan.CanaryNodes}
	}
	return stages
}

// withPausedRollTried keeps a later commit from releasing a template that the canaries have yet to prove.
func (t step) withPausedRollTried(inForce manifest.Set, stages []plan.Stage) []plan.Stage {
	i := slices.IndexFunc(stages, func(stage plan.Stage) bool { return stage.Canary == nil })
	if t.keepsPausedTemplate(inForce, stages[i].Objects) && !slices.Contains(stages[i].CanaryStages, plan.CanaryNodes) {
		stages[i].CanaryStages = append(slices.Clip(stages[i].CanaryStages), plan.CanaryNodes)
	}
	return stages
}

// isLimited reports whether the stage replaces the agent's pods on no more than its canaries.
func isLimited(stage state.Stage) bool {
	return stage.Canary != nil && stage.Canary.Kind == plan.CanaryNodes
}

// pauseRoll keeps a template that has lost packets from reaching further nodes.
func (t step) pauseRoll(s State) state.State {
	agent, ok := t.provider.NodeAgent(s.InForce())
	isRolling := ok && s.Findings.Health != nil && slices.Contains(s.Findings.Health.Rolling, agent.ID)
	if !isRolling || isLimited(s.Rollout.Stage()) {
		return s.State
	}
	return s.InsertPause(t.paused(s.InForce()))
}

// lacksCanaries reports whether all the nodes of a canary stage have left the cluster, so that it would prove nothing.
func (t step) lacksCanaries(s State) bool {
	canary := s.Rollout.Stage().Canary
	if canary == nil || len(canary.Nodes) == 0 || t.obs.Cluster == nil || t.spec.Canary.Nodes == 0 {
		return false
	}
	return !slices.ContainsFunc(t.obs.Cluster.Facts.Nodes, func(n plan.Node) bool { return slices.Contains(canary.Nodes, n.Name) })
}

// replaceCanaries gives the stage in force other nodes, if there are any.
func (t step) replaceCanaries(s State) State {
	stage := s.Rollout.Stage()
	next := plan.Stage{Objects: s.Rollout.Stages[s.Rollout.Current+1].Objects, NeedsTwoCanaries: len(stage.Canary.Nodes) > 1}
	if isLimited(stage) {
		next.Objects = stage.Objects
	}
	canary, _ := t.canaryStage(s, stage.Canary.Kind, stage.Objects, next)
	if len(canary.Canary.Nodes) == 0 {
		s.Findings.gate = gateResult{status: gateWaitsForCondition, message: noCanaryNode.Message}
		return s
	}
	stage.Objects, stage.Canary = canary.Objects, canary.Canary
	s.State = s.ReplaceStage(stage)
	return s
}

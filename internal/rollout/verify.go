package rollout

import (
	"slices"
	"time"

	"github.com/calico-gitops/calico-gitops/api/probe"
	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/plan"
	"github.com/calico-gitops/calico-gitops/internal/rollout/connectivity"
	"github.com/calico-gitops/calico-gitops/internal/rollout/state"
)

const (
	// warmUpTime is how long a commit waits for checks to pass, since a new probe pod's first ones may not.
	warmUpTime = 10 * time.Second
	// revertPatience is the most that probes hold up the revert of a finished change.
	revertPatience = 15 * time.Second
	maxNewPods     = 2
)

// proposal is a commit that nothing but the probes can still hold.
type proposal struct {
	commit    *Commit
	input     plan.Input
	plan      plan.Plan
	direction direction
	canaries  []string
}

func (p proposal) undoes() bool { return p.direction.undoes() || p.plan.Undo }

// verificationOf says how closely the probes follow a commit's rollout.
func (t step) verificationOf(s State, p proposal) state.Verification {
	hasPathsOrCanaries := slices.ContainsFunc(p.plan.Stages, func(stage plan.Stage) bool { return len(stage.Paths) > 0 || stage.Canary != nil })
	isHarmless := p.plan.Risk() == plan.Safe && !hasPathsOrCanaries && !s.Rollout.IsVerified()
	switch {
	case !t.spec.Probes.Enabled, t.installs(s.State, p.input), onlyConfirms(s.State, p.input):
		return state.Unverified
	case isHarmless && !t.spec.Probes.Always, p.undoes() && s.Rollout != nil && s.Probing == nil:
		return state.Unverified
	case p.undoes():
		return state.VerifyLastStage
	}
	return state.VerifyEveryStage
}

// keepsBaseline reports whether a commit is judged by what passed before the rollout that it replaces.
func keepsBaseline(s State, p proposal) bool {
	return s.Probing != nil && (s.Rollout.IsVerified() || s.Rollout != nil && p.undoes())
}

// pathsBeforeStart lists those that can be tried before anything is written.
func pathsBeforeStart(stages []plan.Stage) []plan.Path {
	var paths []plan.Path
	for i, stage := range stages {
		for _, path := range stage.Paths {
			if (i == 0 || !isRoute(path)) && !slices.Contains(paths, path) {
				paths = append(paths, path)
			}
		}
	}
	return paths
}

// awaitProbes holds a commit until it is known what passes before it, and that the network carries what it needs. q is the step before's.
func (t step) awaitProbes(s State, p proposal, q inquiry) (inquiry, *Condition) {
	paths := pathsBeforeStart(p.plan.Stages)
	undoesRollout := p.undoes() && s.Rollout != nil
	hasNothingToAsk := keepsBaseline(s, p) && len(paths) == 0
	if undoesRollout || hasNothingToAsk {
		return inquiry{}, nil
	}
	if err := t.spec.Probes.Err; err != nil && !p.undoes() {
		return inquiry{}, &Condition{Reason: v1alpha1.ReasonInvalidSpec, Message: err.Error()}
	}
	if !slices.Equal(q.paths, paths) || !slices.Equal(q.canaries, p.canaries) {
		q.round, q.paths, q.canaries = 0, paths, p.canaries
	}
	q = t.chooseAwaited(s, q, !keepsBaseline(s, p))
	isAwaited := func(node string) bool { return q.nodes[node] }
	q, wait := t.inquire(s, q, isAwaited)

	failures := pathFailures(s, paths, isAwaited)
	if len(onlyConfirmed(failures)) > 0 {
		return q, &Condition{Reason: v1alpha1.ReasonPreflightFailed, Message: describeBlocked(paths, failures) +
			"; nothing has been changed, and the commit goes ahead once it does"}
	}
	isWarmingUp := t.now.Before(q.askedAt.Add(warmUpTime)) && s.probing.monitor.HasFailures() && !keepsBaseline(s, p) && !p.undoes()
	switch {
	case p.undoes() && t.now.Sub(q.since) >= revertPatience:
		return q, nil
	case wait == nil && len(s.probing.monitor.Nodes()) == 0 && !p.undoes():
		return q, &Condition{Reason: v1alpha1.ReasonWaitingForCondition, Message: "no live node is left for the probes; see spec.probes.nodeSelector"}
	case wait == nil && (len(failures) > 0 || isWarmingUp):
		return q, &Condition{Reason: v1alpha1.ReasonProgressing, Message: waitingForProbes(nil)}
	}
	return q, wait
}

// chooseAwaited leaves out the nodes that join later, which could hold a commit for ever,
// and those whose agent is not ready, where no pod may start until this very commit has fixed it.
func (t step) chooseAwaited(s State, q inquiry, needsNewPods bool) inquiry {
	unready := t.nodesWithUnreadyAgent(s)
	awaited := map[string]bool{}
	var candidates []string
	for _, node := range s.probing.monitor.Nodes() {
		if !unready[node.Name] && (len(q.nodes) == 0 || q.nodes[node.Name]) {
			awaited[node.Name], candidates = true, append(candidates, node.Name)
		}
	}
	q.nodes, q.newPodNodes = awaited, nil
	for _, node := range slices.Concat(q.canaries, candidates) {
		if needsNewPods && awaited[node] && len(q.newPodNodes) < maxNewPods && !slices.Contains(q.newPodNodes, node) {
			q.newPodNodes = append(q.newPodNodes, node)
		}
	}
	return q
}

func (t step) nodesWithUnreadyAgent(s State) map[string]bool {
	agent, _ := t.provider.NodeAgent(s.InForce())
	unready := map[string]bool{}
	for _, workload := range t.obs.Cluster.Workloads {
		for _, pod := range workload.Pods {
			if workload.ID == agent.ID && !pod.Ready && !pod.Finished {
				unready[pod.Node] = true
			}
		}
	}
	return unready
}

// probingFor returns what the rollout of a commit is judged by.
func (t step) probingFor(s State, p proposal, verification state.Verification) *state.Probing {
	var next state.Probing
	if s.Probing != nil {
		next = *s.Probing
	}
	next.CutsDNS = meansToCutDNS(t.spec, p.commit)
	// A first install has nothing to be judged by, but the probes then look at its outcome.
	looksAfterwards := t.spec.Probes.Enabled && t.installs(s.State, p.input)
	switch {
	case verification == state.Unverified && s.Probing == nil && !looksAfterwards:
		return nil
	case verification == state.Unverified:
	case keepsBaseline(s, p):
		next.LostAtStart = slices.Clone(next.LostAtStart)
		for _, f := range s.suspected() {
			if !slices.Contains(next.LostAtStart, f.Subject) {
				next.LostAtStart = append(next.LostAtStart, f.Subject)
			}
		}
	default:
		next.Baseline, next.LostAtStart, next.PodSettings = s.probing.monitor.Baseline(), nil, podSettingsOf(s)
		next.DNSHasAnswered = next.DNSHasAnswered || next.Baseline.HasKind(probe.DNS)
	}
	return &next
}

func meansToCutDNS(spec Spec, commit *Commit) bool {
	return spec.Probes.Enabled && plan.MeansToCutDNS(commit.Render.Settings.Traffic.Expectations(), spec.Probes.Namespace)
}

func onlyDNS(failures []connectivity.Failure) bool {
	return len(failures) > 0 && !slices.ContainsFunc(failures, func(f connectivity.Failure) bool { return f.Kind != probe.DNS })
}

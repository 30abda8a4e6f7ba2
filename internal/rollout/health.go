package rollout

import (
	"slices"
	"time"

	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/plan"
	"github.com/calico-gitops/calico-gitops/internal/rollout/health"
	"github.com/calico-gitops/calico-gitops/internal/rollout/state"
)

// Health is how the workloads in force are doing.
type Health struct {
	health.Report
	// Since is when the pods last advanced, or became healthy.
	Since time.Time
	// Deadline is the spec's, or an earlier one where a node's routes are about to go.
	Deadline Deadline
	// Stalled means that they are unhealthy past Deadline.
	Stalled   bool
	DeadNodes []string

	// advanced means that they have got further since the step before.
	advanced bool
}

// assessHealth judges the workloads. Time in which a rollout was not left to itself does not count against it.
func (t step) assessHealth(s State, w work, wrote manifest.Set) State {
	before := s.clocks.progress
	s.clocks.progress = health.Progress{}
	if t.obs.Cluster == nil || len(s.InForce()) == 0 || !s.confirmed {
		return s
	}
	c := t.scopeOf(s)
	report := health.Assess(t.limitedToCanaries(s, c.judgedWorkloads(w)), t.excusedNodes(s), t.obs.Generations)
	isWriting := len(w.awaited) > 0 || c.advancedBy(wrote)
	interrupted := s.Rollout != nil && (isWriting || t.spec.Suspend)
	if interrupted || report.AwaitsDeletion() {
		before = health.Progress{}
	}
	s.clocks.progress = before.Observe(report, t.now)
	since := s.clocks.progress.Since()
	deadline := t.healthDeadline(s, report, since)
	s.Findings.Health = &Health{
		Report: report, Since: since, Deadline: deadline, DeadNodes: t.deadNodes(),
		Stalled:  !report.Healthy() && !t.now.Before(deadline.At),
		advanced: !before.Since().IsZero() && since.After(before.Since()),
	}
	return s
}

// advancedBy reports whether the stage was waiting for one of the objects that have just been written.
func (c scope) advancedBy(wrote manifest.Set) bool {
	return slices.ContainsFunc(wrote, func(o manifest.Object) bool { return o.ID.IsWorkload() || c.awaits(pendingObject{Object: o}) })
}

// judgedWorkloads leaves out one on its way out, which must not hold up its own
// removal, and an application's that no stage waits for.
func (c scope) judgedWorkloads(w work) []health.Workload {
	return slices.DeleteFunc(slices.Clone(c.obs.Cluster.Workloads), func(workload health.Workload) bool {
		id := workload.ID
		isSkipped := slices.ContainsFunc(w.skipped, func(p pendingObject) bool { return p.ID == id })
		lacksNamespace := slices.Contains(c.obs.Drift.NoNamespace, id)
		notAwaited := c.isApplication(id) && (isSkipped || lacksNamespace)
		isLeaving := !c.state.Target.Objects.Has(id) && !c.cleansUp(id)
		return isLeaving || notAwaited
	})
}

// limitedToCanaries changes the list that it is given.
func (t step) limitedToCanaries(s State, workloads []health.Workload) []health.Workload {
	if s.Rollout == nil || !isLimited(s.Rollout.Stage()) {
		return workloads
	}
	agent, _ := t.provider.NodeAgent(s.InForce())
	for i := range workloads {
		if workloads[i].ID == agent.ID {
			workloads[i].Limited, workloads[i].Canaries = true, s.Rollout.Stage().Canary.Nodes
		}
	}
	return workloads
}

func (c scope) cleansUp(id manifest.ID) bool {
	o, inForce := c.state.InForce().Get(id)
	return inForce && o.Unstructured().GetAnnotations()[manifest.CleanupAnnotation] != ""
}

func (t step) excusedNodes(s State) []health.Node {
	excused := map[string]bool{}
	for _, name := range t.deadNodes() {
		excused[name] = s.Rollout == nil || slices.Contains(s.Rollout.Excused, name)
	}
	nodes := slices.Clone(t.obs.Cluster.Nodes)
	for i := range nodes {
		nodes[i].Excused = excused[nodes[i].Name]
	}
	return nodes
}

func (t step) deadNodes() []string {
	var names []string
	for _, node := range t.obs.Cluster.Facts.Nodes {
		if node.Dead {
			names = append(names, node.Name)
		}
	}
	return names
}

// factsToPlanWith adds how far the rollout has got, which decides what an undo does first.
func (t step) factsToPlanWith(s State) *plan.Facts {
	facts := *t.obs.Cluster.Facts
	facts.SeveralCommits = s.Rollout != nil && len(s.Rollout.Before) > 0 && !s.Phase.IsRollback()
	if agent, ok := t.provider.NodeAgent(s.InForce()); ok && s.Findings.Health != nil {
		facts.AgentRolling = slices.Contains(s.Findings.Health.Rolling, agent.ID) || s.Rollout != nil && isLimited(s.Rollout.Stage())
	}
	return &facts
}

// conditions says what is already wrong, for a rollout that begins now.
func (t step) conditions(s State) state.Conditions {
	conditions := state.Conditions{DeadNodes: t.deadNodes()}
	if assessed := s.Findings.Health; assessed != nil {
		conditions.Unhealthy = assessed.Unhealthy
	}
	return conditions
}

package rollout

import (
	"fmt"
	"slices"
	"time"

	"github.com/calico-gitops/calico-gitops/internal/plan"
	"github.com/calico-gitops/calico-gitops/internal/rollout/health"
)

// Deadline is when workloads that are not healthy have failed.
type Deadline struct {
	At time.Time
	// Cause says what has happened by then.
	Cause string
}

func noProgressFor(wait time.Duration) string { return fmt.Sprintf("no progress for %s", wait) }

// healthDeadline gives up on a node agent that does not run while the old one can still be back before its routes go.
func (t step) healthDeadline(s State, report health.Report, lastProgress time.Time) Deadline {
	deadlines := []Deadline{{lastProgress.Add(t.spec.Deadline), noProgressFor(t.spec.Deadline)}}
	agent, _ := t.provider.NodeAgent(s.InForce())
	cannotStart, notStarted := slices.Contains(report.CannotStart, agent.ID), report.NotStarted[agent.ID]
	if s.Rollout == nil || s.Rollout.Undo || !cannotStart && len(notStarted) == 0 {
		return deadlines[0]
	}
	routesLast := t.provider.RoutesOutliveAgent(s.Rollout.Origin)
	if routesLast == 0 || !plan.CanStopAgent(s.Rollout.Origin, s.InForce(), agent.ID) {
		return deadlines[0]
	}
	if wait := routesLast / 2; cannotStart {
		deadlines = append(deadlines, Deadline{lastProgress.Add(wait), noProgressFor(wait)})
	}
	// A slow pod may yet start, so it leaves the rollback no more time than that needs. Other nodes' progress does not help it.
	wait := routesLast * 3 / 4
	for _, pod := range t.onNodesWithRoutes(notStarted) {
		cause := fmt.Sprintf("node %s has had no agent for %s, and its BGP peers drop its routes after %s (pull slow images onto the nodes first)",
			pod.Node, wait, routesLast)
		deadlines = append(deadlines, Deadline{pod.WaitingSince.Add(wait), cause})
	}
	return slices.MinFunc(deadlines, func(a, b Deadline) int { return a.At.Compare(b.At) })
}

func (t step) onNodesWithRoutes(pods []health.Pod) []health.Pod {
	hasRoutes := map[string]bool{}
	for _, node := range t.obs.Cluster.Facts.Nodes {
		hasRoutes[node.Name] = node.HasRunCalico() && !node.Dead
	}
	return slices.DeleteFunc(slices.Clone(pods), func(pod health.Pod) bool { return !hasRoutes[pod.Node] })
}

package rollout

import (
	"fmt"
	"slices"

	"github.com/calico-gitops/calico-gitops/api/probe"
	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
	"github.com/calico-gitops/calico-gitops/internal/rollout/connectivity"
)

// Connectivity is what the probes find.
type Connectivity struct {
	// Condition is Connected. The rest is set only while they run.
	Condition
	Running bool

	Nodes, Checks int
	// Lost lists the confirmed failures of checks that passed before the change, and Failing those of others.
	Lost, Failing []connectivity.Failure
	// Silent says why nodes have no results.
	Silent   []string
	Warnings []string
}

// connectivityOf returns nil without probes.
func (t step) connectivityOf(s State) *Connectivity {
	idle := func(message string) *Connectivity {
		return &Connectivity{Condition: Condition{Reason: v1alpha1.ReasonNotProbing, Message: message}}
	}
	switch {
	case !t.spec.Probes.Enabled:
		return nil
	case s.probing.orders == nil && (t.spec.Probes.Always || s.Probing != nil):
		return idle("the probes have yet to start")
	case s.probing.orders == nil:
		return idle("the probes run during rollouts; spec.probes.always keeps them running")
	case t.spec.Suspend:
		return idle("the probes are asked nothing while the NetworkSync is suspended")
	}
	monitor, baseline := s.probing.monitor, baselineOf(s.State)
	c := &Connectivity{Running: true, Nodes: len(monitor.Nodes()), Checks: monitor.Checks(), Lost: s.lost(), Silent: monitor.Silent(everyNode)}
	// Policy may well keep the probes from DNS.
	mayBeDenied := func(f connectivity.Failure) bool {
		return f.Kind == probe.DNS && (s.Probing == nil || !s.Probing.DNSHasAnswered)
	}
	others := monitor.Failures(func(f connectivity.Failure) bool { return !baseline.Passed(f.Subject) && !mayBeDenied(f) })
	c.Failing = onlyConfirmed(others)
	c.Condition = t.connected(s, c, len(others)+len(s.suspected()) > 0)
	if len(monitor.Failures(mayBeDenied)) > 0 {
		const notChecked = "cluster DNS has never answered the probes, so it is not checked"
		c.Warnings = append(c.Warnings, notChecked+"; let namespace "+t.spec.Probes.Namespace+" reach it, or add DNS to spec.probes.skip")
		if c.Reason == v1alpha1.ReasonSucceeded {
			c.Message = "every other check passes, but " + notChecked
		}
	}
	if len(c.Silent) == 0 {
		for _, path := range monitor.Untried(slices.Concat(s.probing.admission.paths, laterPaths(s.Rollout))) {
			c.Warnings = append(c.Warnings, "the probes lack the addresses with which to try "+path.String()+", so that is yours to see to")
		}
	}
	return c
}

func (t step) connected(s State, c *Connectivity, hasFailures bool) Condition {
	// A path that nothing uses yet holds its commit, and breaks nothing.
	failing := slices.DeleteFunc(slices.Clone(c.Failing), func(f connectivity.Failure) bool { return f.Kind.IsPath() })
	switch {
	case len(c.Lost) > 0:
		return connectionLost(c.Lost)
	case len(failing) > 0:
		return Condition{Reason: v1alpha1.ReasonChecksFailing, Message: "checks fail that no change has broken: " + connectivity.Describe(failing)}
	case t.obs.Probes != nil && t.obs.Probes.Err != nil:
		return Condition{Reason: v1alpha1.ReasonProbesUnavailable, Message: probesCannotRun(t.obs.Probes.Err)}
	case t.obs.Cluster == nil:
		return Condition{Reason: v1alpha1.ReasonProbesUnavailable, Message: "the cluster has not been read"}
	case c.Nodes == 0:
		return Condition{Reason: v1alpha1.ReasonProbesUnavailable, Message: "no live node is left for the probes"}
	case len(c.Silent) > 0:
		return Condition{Reason: v1alpha1.ReasonProbesUnavailable, Message: "no results from " + diag.Enumerate(c.Silent, 3)}
	case len(s.probing.monitor.Unheard(everyNode)) > 0:
		return Condition{Reason: v1alpha1.ReasonProgressing, Message: waitingForProbes(nil)}
	case hasFailures && len(s.probing.monitor.Failures(isUnconfirmed)) > 0:
		return Condition{Reason: v1alpha1.ReasonProgressing, Message: "finding out whether a failure is real"}
	}
	return Condition{Reason: v1alpha1.ReasonSucceeded, Message: fmt.Sprintf("every check passes, on all %d nodes that have probes", c.Nodes)}
}

func isUnconfirmed(f connectivity.Failure) bool { return !f.Confirmed() && !f.Kind.IsPath() }

func connectionLost(lost []connectivity.Failure) Condition {
	return Condition{Reason: v1alpha1.ReasonConnectionLost, Message: "lost connections: " + connectivity.Describe(lost)}
}

// probeTrouble keeps Ready from being True while a check that passed before the change fails, or is not known to pass.
func (t step) probeTrouble(s State, _ work) *Condition {
	if !t.spec.Probes.Enabled || s.Probing == nil {
		return nil
	}
	if lost := s.lost(); len(lost) > 0 {
		condition := connectionLost(lost)
		condition.Message += "; if a commit has caused that, revert it or run calico-gitops rollback"
		return &condition
	}
	if suspected := s.suspected(); len(suspected) > 0 {
		message := "finding out whether the network is at fault: " + connectivity.Describe(suspected)
		if silent := s.probing.monitor.Silent(everyNode); len(silent) > 0 {
			// Without their answers that never ends, so it must be able to stall.
			return &Condition{Reason: v1alpha1.ReasonWaitingForCondition, Message: message + "; " + waitingForProbes(silent)}
		}
		return &Condition{Reason: v1alpha1.ReasonProgressing, Message: message}
	}
	if unheard := s.probing.monitor.Unheard(s.Probing.Baseline.Has); len(unheard) > 0 {
		return t.waitForProbes(s.probing.startedAt, unheard)
	}
	return nil
}

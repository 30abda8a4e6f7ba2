package plan

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

// felixReaction is long enough for a running Felix to move its routes, or to exit for a new setting.
const felixReaction = 10 * time.Second

// Kubernetes' defaults for a probe.
const (
	defaultPeriodSeconds    = 10
	defaultFailureThreshold = 3
)

// felixRestart is how long it takes to know that Felix has restarted in place. Its pod stays ready until the
// readiness probe has failed often enough. By then Felix is either back, or its pod is unready and holds the stage.
func (v *view) felixRestart() time.Duration {
	probe := &corev1.Probe{}
	if v.agent != nil {
		probe = cmp.Or(v.agent.container(nodeContainer).ReadinessProbe, probe)
	}
	period := time.Duration(cmp.Or(probe.PeriodSeconds, defaultPeriodSeconds)) * time.Second
	return felixReaction + period*time.Duration(cmp.Or(probe.FailureThreshold, defaultFailureThreshold))
}

// settleAfterTypha is how long a last stage stays in force if it restarts typha and not the nodes. Every Felix
// must then connect again, and one that cannot shows only after a rollout would have ended, with no rollback.
func settleAfterTypha(before, after *view) time.Duration {
	isRestarted := func(o manifest.Object) bool {
		was, _ := before.set.Get(o.ID)
		return restarts(was, o)
	}
	agent, _ := after.set.NodeAgent()
	if !after.Typha || isRestarted(agent) || !slices.ContainsFunc(pick(after.set, isTypha), isRestarted) {
		return 0
	}
	return after.felixRestart()
}

// settleAfterFelix is how long a last stage stays in force if no rest and no restart of the nodes has tried
// the commit's Felix settings. A Felix that fails on them would show only after the rollout, with no rollback.
func settleAfterFelix(stages []Stage, views []*view) time.Duration {
	first, last := views[0], views[len(views)-1]
	committed := settingsThatCanStopFelix(first.set, last.set)
	isCommitted := func(name string) bool { return slices.Contains(committed, name) }
	for i := len(stages) - 1; i >= 0; i-- {
		before, after := views[i].set, views[i+1].set
		was, _ := before.NodeAgent()
		now, _ := after.NodeAgent()
		if restarts(was, now) || stages[i].Settle >= last.felixRestart() {
			return 0
		}
		if slices.ContainsFunc(settingsThatCanStopFelix(before, after), isCommitted) {
			return last.felixRestart()
		}
	}
	return 0
}

// settingsThatCanStopFelix names such fields and annotations of the default FelixConfiguration, where they differ.
func settingsThatCanStopFelix(before, after manifest.Set) []string {
	changed := slices.Concat(changedFelixFields(before, after), changedFelixAnnotations(before, after))
	return slices.DeleteFunc(changed, func(name string) bool {
		return matches(name, harmlessFelixFields) && !matches(name, uncheckedFelixFields)
	})
}

// CanStopAgent reports whether a node agent that fails in after may do so for the change from before.
func CanStopAgent(before, after manifest.Set, agent manifest.ID) bool {
	was, _ := before.Get(agent)
	now, _ := after.Get(agent)
	return restarts(was, now) || len(settingsThatCanStopFelix(before, after)) > 0
}

// felixSettle is how long a stage that can restart Felix stays in force. The nodes may run either side's agent.
func (m *migration) felixSettle() time.Duration {
	if m.undoes() {
		// Traffic may be cut until its last stage.
		return felixReaction
	}
	return max(m.old.felixRestart(), m.new.felixRestart())
}

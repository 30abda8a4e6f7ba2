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

// felixSettle is how long a stage that can restart Felix stays in force. The nodes may run either side's agent.
func (m *migration) felixSettle() time.Duration {
	if m.undoes() {
		// Traffic may be cut until its last stage.
		return felixReaction
	}
	return max(m.old.felixRestart(), m.new.felixRestart())
}

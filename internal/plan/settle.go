package plan

import (
	"cmp"
	"time"

	corev1 "k8s.io/api/core/v1"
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

// felixSettle is how long a stage that can restart Felix stays in force. The nodes may run either side's agent.
func (m *migration) felixSettle() time.Duration {
	if m.undoes() {
		// Traffic may be cut until its last stage.
		return felixReaction
	}
	return max(m.old.felixRestart(), m.new.felixRestart())
}

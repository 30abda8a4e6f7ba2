package status

import (
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/rollout"
)

func probeStatus(c *rollout.Connectivity) *v1alpha1.ProbeStatus {
	if c == nil || !c.Running {
		return nil
	}
	status := &v1alpha1.ProbeStatus{
		Nodes: int32(c.Nodes), Reporting: int32(c.Nodes - len(c.Silent)), Checks: int32(c.Checks), Failing: int32(len(c.Lost) + len(c.Failing)),
	}
	for i, f := range bounded(slices.Concat(c.Lost, c.Failing)) {
		from, to := f.Ends()
		status.Failures = append(status.Failures,
			v1alpha1.ProbeFailure{From: from, To: to, Check: f.Label(), Cause: f.Cause, Lost: i < len(c.Lost), Since: *second(f.Since)})
	}
	for _, problem := range bounded(c.Silent) {
		status.Problems = append(status.Problems, PlainText(problem, MaxLine))
	}
	return status
}

// setConnected says True only of results that the probes have given.
func (c conditions) setConnected(in Input) {
	found := in.State.Findings.Connectivity
	switch {
	case !in.Spec.Probes.Enabled:
		meta.RemoveStatusCondition(&c.status.Conditions, v1alpha1.ConditionConnected)
	case found == nil:
		c.set(v1alpha1.ConditionConnected, metav1.ConditionUnknown, rollout.Condition{Reason: v1alpha1.ReasonNotProbing, Message: "the stored state cannot be read"})
	case found.Reason == v1alpha1.ReasonSucceeded:
		c.set(v1alpha1.ConditionConnected, metav1.ConditionTrue, found.Condition)
	case found.Reason == v1alpha1.ReasonConnectionLost, found.Reason == v1alpha1.ReasonChecksFailing:
		c.set(v1alpha1.ConditionConnected, metav1.ConditionFalse, found.Condition)
	default:
		c.set(v1alpha1.ConditionConnected, metav1.ConditionUnknown, found.Condition)
	}
}

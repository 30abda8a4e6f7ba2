package status

import (
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/kube/drift"
	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
	"github.com/calico-gitops/calico-gitops/internal/rollout"
	"github.com/calico-gitops/calico-gitops/internal/rollout/state"
)

// conditions sets those of one status.
type conditions struct {
	status     *v1alpha1.NetworkSyncStatus
	generation int64
	now        time.Time
}

func (c conditions) set(name string, truth metav1.ConditionStatus, condition rollout.Condition) {
	meta.SetStatusCondition(&c.status.Conditions, metav1.Condition{
		Type: name, Status: truth, Reason: condition.Reason, Message: PlainText(condition.Message, maxMessage),
		ObservedGeneration: c.generation, LastTransitionTime: *second(c.now),
	})
}

// setWhile sets a condition that is present only while it is true.
func (c conditions) setWhile(holds bool, name string, condition rollout.Condition) {
	if holds {
		c.set(name, metav1.ConditionTrue, condition)
	} else {
		meta.RemoveStatusCondition(&c.status.Conditions, name)
	}
}

// setReady sets the three conditions that kstatus reads.
func (c conditions) setReady(ready rollout.Condition) {
	c.set(v1alpha1.ConditionReady, truthOf(ready), ready)
	c.setWhile(ready.Stalled(), v1alpha1.ConditionStalled, ready)
	c.setWhile(ready.Reconciling(), v1alpha1.ConditionReconciling, ready)
}

func truthOf(condition rollout.Condition) metav1.ConditionStatus {
	switch condition.Reason {
	case v1alpha1.ReasonSucceeded:
		return metav1.ConditionTrue
	case v1alpha1.ReasonProgressing:
		return metav1.ConditionUnknown
	}
	return metav1.ConditionFalse
}

// Duplicate returns the status of a NetworkSync that is not acted on.
func Duplicate(sync *v1alpha1.NetworkSync, ready rollout.Condition, now time.Time) v1alpha1.NetworkSyncStatus {
	status := *sync.Status.DeepCopy()
	status.ObservedGeneration, status.LastHandledReconcileAt = sync.Generation, sync.Annotations[v1alpha1.RequestedAtAnnotation]
	conditions{&status, sync.Generation, now}.setReady(ready)
	return status
}

func setConditions(status *v1alpha1.NetworkSyncStatus, in Input) {
	c := conditions{status, in.Sync.Generation, in.Now}
	c.setReady(in.State.Findings.Ready)

	source := rollout.Condition{Reason: v1alpha1.ReasonProgressing, Message: "fetching from Git"}
	if err := in.Polled.Err; err != nil {
		source = rollout.Condition{Reason: err.Reason, Message: err.Error()}
	} else if commit := in.Polled.Commit; commit != nil {
		source = rollout.Condition{Reason: v1alpha1.ReasonSucceeded, Message: "fetched " + commit.Revision.String()}
	}
	c.set(v1alpha1.ConditionSourceReady, truthOf(source), source)

	// Before the first commit there is nothing to be healthy, unless a state has been lost.
	hadHealth := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionHealthy) != nil
	if healthy := rollout.Healthiness(in.State, in.Spec); healthy.Reason == v1alpha1.ReasonWaitingForCondition {
		c.set(v1alpha1.ConditionHealthy, metav1.ConditionUnknown, healthy)
	} else if in.State.Findings.Health != nil || hadHealth {
		c.set(v1alpha1.ConditionHealthy, truthOf(healthy), healthy)
	}

	c.setConnected(in)

	drifted, truth := Drifted(in.Drift)
	lost := in.State.Phase == state.Empty && status.LastAppliedRevision != ""
	if lost || in.Unreadable || in.State.Phase == state.Outdated {
		drifted, truth = rollout.Condition{Reason: v1alpha1.ReasonNotCompared, Message: "no render is in force"}, metav1.ConditionUnknown
	}
	c.set(v1alpha1.ConditionDrifted, truth, drifted)
}

// Drifted says no only of objects that have been compared.
func Drifted(report drift.Report) (rollout.Condition, metav1.ConditionStatus) {
	const named = 5
	condition := func(reason, message string) rollout.Condition {
		return rollout.Condition{Reason: reason, Message: message}
	}
	switch {
	case len(report.Contested) > 0:
		return condition(v1alpha1.ReasonContested, "something keeps changing "+diag.Enumerate(report.Contested, named)+
			", so repairs are backing off; status.drift names the manager: stop it, or commit its value"), metav1.ConditionTrue
	case len(report.Drifted) > len(report.Overridden):
		return condition(v1alpha1.ReasonDriftDetected, "changed by hand and not corrected: "+diag.Enumerate(report.Drifted, named)), metav1.ConditionTrue
	case len(report.Overridden) > 0:
		return condition(v1alpha1.ReasonDriftDetected, "admission overrides declared fields of "+diag.Enumerate(report.Overridden, named)), metav1.ConditionTrue
	case len(report.Unknown) > 0:
		return condition(v1alpha1.ReasonNotCompared, "cannot be compared with the render: "+diag.Enumerate(report.Unknown, named)), metav1.ConditionUnknown
	case report.Incomplete:
		return condition(v1alpha1.ReasonNotCompared, "comparing the cluster with the render in force"), metav1.ConditionUnknown
	}
	return condition(v1alpha1.ReasonNoDrift, "the cluster holds the render in force"), metav1.ConditionFalse
}

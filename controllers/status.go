package controllers

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/kube/enforce"
	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

const (
	maxListed  = 20
	maxMessage = 4000
	maxLine    = 1000
)

// statusOf derives status from a pass. What the pass could not find out stays as it was.
func statusOf(sync *v1alpha1.NetworkSync, previous v1alpha1.NetworkSyncStatus, o outcome, ready verdict, drift []v1alpha1.DriftRecord, warnings []string) v1alpha1.NetworkSyncStatus {
	status := *previous.DeepCopy()
	status.ObservedGeneration, status.Drift, status.Warnings = sync.Generation, drift, bounded(warnings)
	if o.polled.Token == requestToken(sync) && !o.admission.checking {
		status.LastHandledReconcileAt = sync.Annotations[v1alpha1.RequestedAtAnnotation]
	}
	if commit := o.polled.Commit; commit != nil {
		status.LastAttemptedRevision = commit.Revision.String()
	}
	setConditions(&status, sync, o, ready)
	if o.err != nil {
		return status
	}
	if applied(o) && (o.polled.Commit != nil || o.state.Rollout != nil || status.LastAppliedRevision == "") {
		status.LastAppliedRevision = o.state.Target.Revision
	}
	status.Plan, status.Rollout = planStatus(o), rolloutStatus(o)
	status.Pools, status.Unmanaged = o.usage.pools[:min(len(o.usage.pools), 5*maxListed)], bounded(o.usage.unmanaged)
	if !sync.Spec.Suspend {
		status.Kept, status.History = bounded(o.pruned.Kept), history(status.History, o, ready)
	}
	return status
}

// applied reports whether every object of the target is written.
func applied(o outcome) bool {
	return len(o.state.InForce()) > 0 && o.state.AllWritten() && (o.state.Rollout == nil || o.state.Rollout.Last())
}

func setConditions(status *v1alpha1.NetworkSyncStatus, sync *v1alpha1.NetworkSync, o outcome, ready verdict) {
	setReadiness(status, sync, ready)
	switch {
	case o.polled.Err != nil:
		setCondition(status, sync, v1alpha1.ConditionSourceReady, metav1.ConditionFalse, verdict{reason: o.polled.Err.Reason, message: o.polled.Err.Error()})
	case o.polled.Commit != nil:
		setCondition(status, sync, v1alpha1.ConditionSourceReady, metav1.ConditionTrue, verdict{reason: v1alpha1.ReasonSucceeded, message: "fetched " + o.polled.Commit.Revision.String()})
	default:
		setCondition(status, sync, v1alpha1.ConditionSourceReady, metav1.ConditionUnknown, verdict{reason: v1alpha1.ReasonProgressing, message: "fetching from Git"})
	}
	if o.rollout.assessed {
		healthy := healthiness(sync, o)
		setCondition(status, sync, v1alpha1.ConditionHealthy, truthOf(healthy), healthy)
	}
	if o.enforced.Drifted != nil {
		drifted, truth := driftiness(o.enforced)
		setCondition(status, sync, v1alpha1.ConditionDrifted, truth, drifted)
	}
}

// setReadiness sets the three conditions that kstatus reads.
func setReadiness(status *v1alpha1.NetworkSyncStatus, sync *v1alpha1.NetworkSync, ready verdict) {
	setCondition(status, sync, v1alpha1.ConditionReady, truthOf(ready), ready)
	for name, holds := range map[string]bool{v1alpha1.ConditionStalled: ready.stalled(), v1alpha1.ConditionReconciling: ready.reconciling()} {
		if holds {
			setCondition(status, sync, name, metav1.ConditionTrue, ready)
		} else {
			meta.RemoveStatusCondition(&status.Conditions, name)
		}
	}
}

func truthOf(v verdict) metav1.ConditionStatus {
	switch v.reason {
	case v1alpha1.ReasonSucceeded:
		return metav1.ConditionTrue
	case v1alpha1.ReasonProgressing:
		return metav1.ConditionUnknown
	}
	return metav1.ConditionFalse
}

func setCondition(status *v1alpha1.NetworkSyncStatus, sync *v1alpha1.NetworkSync, name string, truth metav1.ConditionStatus, v verdict) {
	meta.SetStatusCondition(&status.Conditions, metav1.Condition{
		Type: name, Status: truth, Reason: v.reason, Message: plainText(v.message, maxMessage),
		ObservedGeneration: sync.Generation, LastTransitionTime: *second(time.Now()),
	})
}

// plainText keeps our own line breaks, and escapes every other control character.
func plainText(message string, limit int) string {
	lines := strings.Split(message, "\n")
	for i := range lines {
		lines[i] = diag.OneLine(lines[i])
	}
	return diag.Truncate(strings.Join(lines, "\n"), limit)
}

func driftiness(enforced enforce.Result) (verdict, metav1.ConditionStatus) {
	objects := slices.Sorted(maps.Keys(enforced.Drifted))
	switch contested := enforced.Contested; {
	case len(contested) > 0:
		return verdict{reason: v1alpha1.ReasonContested, message: "something keeps changing " + diag.Enumerate(contested, 5) +
			", so repairs are backing off; status.drift names the manager: stop it, or commit its value"}, metav1.ConditionTrue
	case len(objects) > 0:
		return verdict{reason: v1alpha1.ReasonDriftDetected, message: "changed by hand and not corrected: " + diag.Enumerate(objects, 5)}, metav1.ConditionTrue
	}
	return verdict{reason: v1alpha1.ReasonNoDrift, message: "the cluster holds the render in force"}, metav1.ConditionFalse
}

// planStatus shows a commit that is held or, failing that, the rollout under way.
func planStatus(o outcome) *v1alpha1.PlanStatus {
	var status *v1alpha1.PlanStatus
	if rollout := o.state.Rollout; rollout != nil {
		status = &v1alpha1.PlanStatus{
			Revision: o.state.Target.Revision, Risk: string(rollout.Risk), Restarts: names(rollout.Restarts),
			Stage: int32(rollout.Current + 1), Stages: int32(len(rollout.Stages)), StageName: rollout.Stage().Name,
		}
	}
	p := o.admission.plan
	if p == nil || o.admission.started {
		return status
	}
	if status == nil {
		status = &v1alpha1.PlanStatus{Revision: o.polled.Commit.Revision.String(), Risk: string(p.Risk()), Restarts: names(p.Restarts), Stages: int32(len(p.Stages))}
	}
	for _, change := range bounded(p.Held()) {
		status.Held = append(status.Held, v1alpha1.HeldChange{
			ID: plainText(change.ID, maxLine), Risk: string(change.Risk), Summary: plainText(change.Summary, maxLine), Outdated: change.Outdated,
		})
	}
	if hold := o.admission.hold; hold != nil && !hold.notBefore.IsZero() {
		status.NotBefore = second(hold.notBefore)
	}
	return status
}

func rolloutStatus(o outcome) *v1alpha1.RolloutStatus {
	if !o.rollout.assessed {
		return nil
	}
	report := o.rollout.health
	status := &v1alpha1.RolloutStatus{
		Workloads: bounded(report.Workloads), Problems: bounded(report.Problems),
		DeadNodes: bounded(o.rollout.dead), PodsWithOldMTU: o.usage.podsWithOldMTU,
	}
	if !report.Healthy() {
		status.LastProgressAt = second(o.rollout.since)
	}
	return status
}

func warningsOf(o outcome, audienceErr error) []string {
	var all []string
	if o.admission.newerBase {
		all = append(all, "a newer base is pending: this release renders the same files differently; it arrives with the next change to them, or with calico-gitops sync --retry")
	}
	if o.enforced.Unwatched != nil {
		all = append(all, fmt.Sprintf("some drift may go unseen until the hourly audit: %v", o.enforced.Unwatched))
	}
	if audienceErr != nil {
		all = append(all, strings.Split(audienceErr.Error(), "\n")...)
	}
	problems := slices.Clone(o.usage.warnings)
	if commit := o.polled.Commit; commit != nil && commit.Render != nil {
		problems = append(problems, commit.Render.Warnings...)
	}
	for _, problem := range problems.Sorted() {
		all = append(all, problem.Error())
	}
	for i := range all {
		all[i] = plainText(all[i], maxLine)
	}
	return all
}

func names(ids []manifest.ID) []string {
	var all []string
	for _, id := range bounded(ids) {
		all = append(all, id.String())
	}
	return all
}

func bounded[T any](list []T) []T { return list[:min(len(list), maxListed)] }

// second rounds as the API server does, so that an unchanged status compares equal.
func second(t time.Time) *metav1.Time { return new(metav1.NewTime(t.Truncate(time.Second))) }

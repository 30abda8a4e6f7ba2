package controllers

import (
	"cmp"
	"context"
	"fmt"
	"hash/crc32"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/kube/drift"
	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
	"github.com/calico-gitops/calico-gitops/internal/report/notify"
	"github.com/calico-gitops/calico-gitops/internal/report/status"
	"github.com/calico-gitops/calico-gitops/internal/rollout"
)

// The reasons of events that are no condition's.
const (
	eventDriftCorrected    = "DriftCorrected"
	eventPruned            = "Pruned"
	eventRollbackRefused   = "RollbackRefused"
	eventRollbackRequested = "RollbackRequested"
	eventStateDamaged      = "StateDamaged"
	eventStateOutdated     = "StateOutdated"
)

// announce turns what is new since the previous status into events, log lines,
// metrics and notifications.
func (r *reporter) announce(ctx context.Context, previous v1alpha1.NetworkSyncStatus, in status.Input, findings []drift.Finding) {
	for _, notice := range r.notices {
		r.emitEvent(ctx, in.Sync, notice, true)
	}
	r.announceDrift(ctx, previous, in, findings)
	for _, object := range in.Deleted {
		message := fmt.Sprintf("deleted %s, which %s does not hold", object, rollout.Short(in.State.Target.Revision))
		r.emitEvent(ctx, in.Sync, rollout.Condition{Reason: eventPruned, Message: message}, false)
	}
	ready := in.State.Findings.Ready
	// A commit for another cluster is no event here.
	newTrouble := previous.LastAttemptedRevision != r.status.LastAttemptedRevision && ready.Reason != v1alpha1.ReasonSucceeded
	if readyChanged(previous, ready) || in.Started || newTrouble {
		r.emitEvent(ctx, in.Sync, ready, isFailure(ready))
	}
	r.announceConnected(ctx, previous, in)
	r.announceCommit(previous, in)
}

// announceConnected says what is lost, unless Ready has just said so.
func (r *reporter) announceConnected(ctx context.Context, previous v1alpha1.NetworkSyncStatus, in status.Input) {
	if !meta.IsStatusConditionFalse(r.status.Conditions, v1alpha1.ConditionConnected) {
		return
	}
	connected := in.State.Findings.Connectivity.Condition
	if reasonOf(previous, v1alpha1.ConditionConnected) != connected.Reason && in.State.Findings.Ready.Reason != connected.Reason {
		r.emitEvent(ctx, in.Sync, connected, true)
	}
}

func describeRollback(answer *v1alpha1.RollbackStatus) rollout.Condition {
	who := cmp.Or(answer.By, "an unknown user")
	if answer.Refused != "" {
		return rollout.Condition{Reason: eventRollbackRefused, Message: fmt.Sprintf("%s asked for a rollback: %s", who, answer.Refused)}
	}
	return rollout.Condition{Reason: eventRollbackRequested, Message: fmt.Sprintf("%s rolls back from %s to %s: %s",
		who, rollout.Short(answer.From), rollout.Short(answer.To), cmp.Or(answer.Reason, "no reason was given"))}
}

// readyChanged also holds for a wait that has become overdue.
func readyChanged(previous v1alpha1.NetworkSyncStatus, ready rollout.Condition) bool {
	return readyReason(previous) != ready.Reason || ready.Stalled() && reasonOf(previous, v1alpha1.ConditionStalled) == ""
}

// isFailure reports whether somebody should be alerted.
func isFailure(ready rollout.Condition) bool {
	switch ready.Reason {
	case v1alpha1.ReasonApplyFailed, v1alpha1.ReasonPruneFailed, v1alpha1.ReasonRollingBack, v1alpha1.ReasonGitUnavailable:
		return true
	}
	return ready.Stalled()
}

func (r *reporter) announceDrift(ctx context.Context, previous v1alpha1.NetworkSyncStatus, in status.Input, findings []drift.Finding) {
	for _, finding := range findings {
		r.metrics.CountDrift(finding.ID.Kind, finding.Record.Manager)
		reason := v1alpha1.ReasonDriftDetected
		if finding.Corrected {
			reason = eventDriftCorrected
		}
		r.emitEvent(ctx, in.Sync, rollout.Condition{Reason: reason, Message: describeDrift(finding.Record)}, true)
	}
	if len(in.Drift.Contested) > 0 && reasonOf(previous, v1alpha1.ConditionDrifted) != v1alpha1.ReasonContested {
		contested, _ := status.Drifted(in.Drift)
		r.emitEvent(ctx, in.Sync, contested, true)
	}
}

// announceCommit tells the Git host, and the metrics, what became of the newest commit.
func (r *reporter) announceCommit(previous v1alpha1.NetworkSyncStatus, in status.Input) {
	if err := in.Polled.Err; err != nil && err.Refused.Hash != "" {
		r.notifier.Commit(err.Refused, notify.Failed, err.Reason+"; see the NetworkSync's status")
	}
	commit, ready := in.Polled.Commit, in.State.Findings.Ready
	if commit == nil || in.Polled.Err != nil {
		return
	}
	newRevision := previous.LastAttemptedRevision != commit.Revision.String()
	if newRevision {
		r.metrics.ObserveSync(ready.Reason, time.Since(commit.PolledAt))
	}
	applied := r.status.LastAppliedRevision
	if justApplied := applied != previous.LastAppliedRevision && applied == commit.Revision.String(); justApplied && previous.LastAppliedRevision != "" {
		r.metrics.ObserveApplied(max(0, time.Since(commit.Time)))
	}
	// Later trouble is not the fault of a commit that was applied and healthy.
	atRest := in.State.Findings.Admission.Hold == nil && in.State.Rollout == nil && in.State.Findings.Applied
	unrelated := !in.State.Confirmed() || atRest && ready.Reason != v1alpha1.ReasonSucceeded
	if newRevision || readyChanged(previous, ready) && !unrelated {
		r.notifier.Commit(commit.Revision, commitState(ready), ready.Message)
	}
}

func (r *reporter) emitEvent(ctx context.Context, sync *v1alpha1.NetworkSync, condition rollout.Condition, warning bool) {
	kind, message := corev1.EventTypeNormal, status.PlainText(condition.Message, status.MaxLine)
	if warning {
		kind = corev1.EventTypeWarning
		r.notifier.Alert(notify.Alert{Reason: condition.Reason, Revision: r.status.LastAttemptedRevision, Message: message})
	}
	// The recorder merges events that differ only in their note, so each gets its own action.
	r.events.Eventf(sync, nil, kind, condition.Reason, action(message), "%s", message)
	log.FromContext(ctx).Info(message, "reason", condition.Reason)
}

func action(message string) string {
	return fmt.Sprintf("Sync-%08x", crc32.ChecksumIEEE([]byte(message)))
}

// describeDrift leaves values out: they are for those who may read status.
func describeDrift(record v1alpha1.DriftRecord) string {
	if record.Deleted {
		return record.Object + " was deleted"
	}
	paths := make([]string, len(record.Fields))
	for i, field := range record.Fields {
		paths[i] = field.Path
	}
	by := ""
	if record.Manager != "" {
		by = " by " + record.Manager
	}
	return fmt.Sprintf("%s was changed%s: %s", record.Object, by, diag.Enumerate(paths, 5))
}

func commitState(ready rollout.Condition) notify.State {
	switch {
	case ready.Reason == v1alpha1.ReasonSucceeded:
		return notify.Applied
	case ready.Reason == v1alpha1.ReasonRolledBack, ready.Reason == v1alpha1.ReasonRollingBack:
		return notify.RolledBack
	case ready.Reason == v1alpha1.ReasonApprovalRequired, ready.Reason == v1alpha1.ReasonSuspended,
		ready.Reason == v1alpha1.ReasonWaitingForClusters, !ready.NotBefore.IsZero():
		return notify.Held
	case ready.Stalled():
		return notify.Failed
	}
	return notify.Pending
}

func readyReason(s v1alpha1.NetworkSyncStatus) string {
	return reasonOf(s, v1alpha1.ConditionReady)
}

func reasonOf(s v1alpha1.NetworkSyncStatus, name string) string {
	if condition := meta.FindStatusCondition(s.Conditions, name); condition != nil {
		return condition.Reason
	}
	return ""
}

package controllers

import (
	"context"
	"fmt"
	"hash/crc32"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/kube/enforce"
	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
	"github.com/calico-gitops/calico-gitops/internal/report/notify"
)

// The reasons of events that are no condition's.
const (
	eventDriftCorrected = "DriftCorrected"
	eventPruned         = "Pruned"
	eventStateDamaged   = "StateDamaged"
)

// announce turns what is new since the previous status into events, log lines,
// metrics and notifications.
func (r *reporter) announce(ctx context.Context, sync *v1alpha1.NetworkSync, previous v1alpha1.NetworkSyncStatus, o outcome, ready verdict, drift []enforce.Finding) {
	if o.damage != "" {
		r.tell(ctx, sync, verdict{reason: eventStateDamaged, message: o.damage}, true)
	}
	r.announceDrift(ctx, sync, previous, o.enforced, drift)
	for _, object := range o.pruned.Deleted {
		r.tell(ctx, sync, verdict{reason: eventPruned, message: fmt.Sprintf("deleted %s, which %s does not hold", object, short(o.state.Target.Revision))}, false)
	}
	newRevision := previous.LastAttemptedRevision != r.status.LastAttemptedRevision
	// A commit for another cluster is no event here.
	if readyReason(previous) != ready.reason || o.admission.started || newRevision && ready.reason != v1alpha1.ReasonSucceeded {
		r.tell(ctx, sync, ready, ready.failure())
	}
	r.announceCommit(previous, o, ready)
}

func (r *reporter) announceDrift(ctx context.Context, sync *v1alpha1.NetworkSync, previous v1alpha1.NetworkSyncStatus, enforced enforce.Result, news []enforce.Finding) {
	for _, finding := range news {
		r.metrics.CountDrift(finding.ID.Kind, finding.Record.Manager)
		reason := eventDriftCorrected
		if enforced.Drifted[finding.Record.Object] {
			reason = v1alpha1.ReasonDriftDetected
		}
		r.tell(ctx, sync, verdict{reason: reason, message: describeDrift(finding.Record)}, true)
	}
	if len(enforced.Contested) > 0 && reasonOf(previous, v1alpha1.ConditionDrifted) != v1alpha1.ReasonContested {
		contested, _ := driftiness(enforced)
		r.tell(ctx, sync, contested, true)
	}
}

// announceCommit tells the Git host, and the metrics, what became of the newest commit.
func (r *reporter) announceCommit(previous v1alpha1.NetworkSyncStatus, o outcome, ready verdict) {
	if err := o.polled.Err; err != nil && err.Refused.Hash != "" {
		r.notifier.Commit(err.Refused.Hash, notify.Failed, err.Reason+"; see the NetworkSync's status")
	}
	commit := o.polled.Commit
	if commit == nil || o.polled.Err != nil {
		return
	}
	newRevision := previous.LastAttemptedRevision != commit.Revision.String()
	if newRevision {
		r.metrics.ObserveSync(ready.reason, time.Since(commit.PolledAt))
	}
	if applied := r.status.LastAppliedRevision; applied != previous.LastAppliedRevision && applied == commit.Revision.String() && previous.LastAppliedRevision != "" {
		r.metrics.ObserveApplied(max(0, time.Since(commit.Time)))
	}
	// Later trouble is not the fault of a commit that was applied and healthy.
	settled := o.admission.hold == nil && o.state.Rollout == nil && ready.reason != v1alpha1.ReasonSucceeded
	if newRevision || readyReason(previous) != ready.reason && !settled {
		r.notifier.Commit(commit.Revision.Hash, commitState(ready), ready.message)
	}
}

func (r *reporter) tell(ctx context.Context, sync *v1alpha1.NetworkSync, v verdict, warning bool) {
	kind, message := corev1.EventTypeNormal, plainText(v.message, maxLine)
	if warning {
		kind = corev1.EventTypeWarning
		r.notifier.Alert(notify.Alert{Reason: v.reason, Revision: r.status.LastAttemptedRevision, Message: message})
	}
	// The recorder merges events that differ only in their note, so each gets its own action.
	r.events.Eventf(sync, nil, kind, v.reason, action(message), "%s", message)
	log.FromContext(ctx).Info(message, "reason", v.reason)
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

func commitState(ready verdict) notify.State {
	switch {
	case ready.reason == v1alpha1.ReasonSucceeded:
		return notify.Applied
	case ready.reason == v1alpha1.ReasonRolledBack, ready.reason == v1alpha1.ReasonRollingBack:
		return notify.RolledBack
	case ready.reason == v1alpha1.ReasonApprovalRequired, ready.reason == v1alpha1.ReasonSuspended, !ready.notBefore.IsZero():
		return notify.Held
	case ready.stalled():
		return notify.Failed
	}
	return notify.Pending
}

func readyReason(status v1alpha1.NetworkSyncStatus) string {
	return reasonOf(status, v1alpha1.ConditionReady)
}

func reasonOf(status v1alpha1.NetworkSyncStatus, name string) string {
	if condition := meta.FindStatusCondition(status.Conditions, name); condition != nil {
		return condition.Reason
	}
	return ""
}

// Package status derives a NetworkSync's status from the rollout machine's state. It decides nothing, and does no I/O.
package status

import (
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/git/poll"
	"github.com/calico-gitops/calico-gitops/internal/kube/drift"
	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/rollout"
	"github.com/calico-gitops/calico-gitops/internal/rollout/state"
)

// The bounds of what status holds.
const (
	MaxListed  = 20
	MaxLine    = 1000
	maxPools   = 100
	maxMessage = 4000
)

// Input is all that status is derived from.
type Input struct {
	Sync  *v1alpha1.NetworkSync
	Spec  rollout.Spec
	State rollout.State
	// Unreadable means that the stored state could not be read, so State says nothing but Ready.
	Unreadable bool
	Serial     int64
	Polled     poll.Result
	// Started means that a rollout has begun since the last status, and Deleted lists what has been pruned since.
	Started bool
	Deleted []string
	// Busy means that requests are under way whose outcome this status lacks.
	Busy     bool
	Drift    drift.Report
	DriftLog []v1alpha1.DriftRecord
	// ProbesRemain means that probes run, or have yet to be removed.
	ProbesRemain bool
	// Usage is nil if it could not be read.
	Usage    *Usage
	Warnings []string
	Now      time.Time
}

// Usage is what status says of the cluster beyond our own objects.
type Usage struct {
	Pools []v1alpha1.PoolStatus
	// Unmanaged names the first of UnmanagedCount objects.
	Unmanaged      []string
	UnmanagedCount int
	PodsWithOldMTU int32
	Warnings       diag.List
}

// Project derives status. Lists that could not be read stay as they were; conditions do not.
func Project(previous v1alpha1.NetworkSyncStatus, in Input) v1alpha1.NetworkSyncStatus {
	status, findings := *previous.DeepCopy(), in.State.Findings
	status.Drift, status.Warnings, status.StateSerial = in.DriftLog, bounded(warnings(in)), max(previous.StateSerial, in.Serial)
	// Whoever waits for these two can rely on all that they have set off having ended, or hanging.
	if !in.Busy {
		status.ObservedGeneration = in.Sync.Generation
		if in.Polled.Token == in.Spec.Request && !findings.Admission.Undecided {
			status.LastHandledReconcileAt = in.Sync.Annotations[v1alpha1.RequestedAtAnnotation]
		}
	}
	if commit := in.Polled.Commit; commit != nil {
		status.LastAttemptedRevision = commit.Revision.String()
	}
	setConditions(&status, in)
	status.HealthyRuns = healthyRuns(status, in)
	if in.Unreadable {
		return status
	}
	// The stored revision can be older than the last that changed nothing.
	revisionIsCurrent := in.Polled.Commit != nil && !findings.Admission.Undecided || in.State.Rollout != nil
	if findings.Applied && (revisionIsCurrent || status.LastAppliedRevision == "") {
		status.LastAppliedRevision = in.State.Target.Revision
	}
	status.Plan, status.Rollout = planStatus(in), rolloutStatus(in)
	status.Rollback, status.StoredRevisions, status.Exempt = in.State.Rollback.DeepCopy(), rollout.StoredRevisions(in.State.State), names(findings.Exempt)
	// It tells the next controller that there are probes to remove.
	if status.Probes = probeStatus(findings.Connectivity); status.Probes == nil && in.ProbesRemain && previous.Probes != nil {
		status.Probes = &v1alpha1.ProbeStatus{}
	}
	if usage := in.Usage; usage != nil {
		status.Pools, status.Unmanaged = usage.Pools[:min(len(usage.Pools), maxPools)], bounded(usage.Unmanaged)
		status.UnmanagedCount = int32(usage.UnmanagedCount)
	}
	if !in.Spec.Suspend {
		status.Kept, status.History = bounded(findings.Kept), history(status.History, in)
	}
	return status
}

// planStatus shows a commit that is held or, failing that, the rollout under way.
func planStatus(in Input) *v1alpha1.PlanStatus {
	var status *v1alpha1.PlanStatus
	if r := in.State.Rollout; r != nil {
		status = &v1alpha1.PlanStatus{
			Revision: in.State.Target.Revision, Risk: string(r.Risk), Restarts: names(r.Restarts),
			Stage: int32(r.Current + 1), Stages: int32(len(r.Stages)), StageName: r.Stage().Name,
		}
		if canary := r.Stage().Canary; canary != nil {
			status.CanaryNodes = bounded(canary.Nodes)
		}
	}
	admission := in.State.Findings.Admission
	p := admission.Plan
	if p == nil || admission.Started {
		return status
	}
	if status == nil {
		status = &v1alpha1.PlanStatus{
			Revision: in.Polled.Commit.Revision.String(), Risk: string(p.Risk()), Restarts: names(p.Restarts), Stages: int32(len(p.Stages)),
		}
	}
	for _, change := range bounded(p.Held()) {
		status.ApprovalsFrom = p.ApprovalsFrom
		status.Held = append(status.Held, v1alpha1.HeldChange{
			ID: PlainText(change.ID, MaxLine), Risk: string(change.Risk), Summary: PlainText(change.Summary, MaxLine),
			Outdated: change.Outdated && change.ApprovedBy == "",
		})
	}
	if hold := admission.Hold; hold != nil && !hold.NotBefore.IsZero() {
		status.NotBefore = second(hold.NotBefore)
	}
	return status
}

func rolloutStatus(in Input) *v1alpha1.RolloutStatus {
	assessed := in.State.Findings.Health
	if assessed == nil {
		return nil
	}
	status := &v1alpha1.RolloutStatus{
		Workloads: bounded(assessed.Workloads), Problems: bounded(assessed.Problems), DeadNodes: bounded(assessed.DeadNodes),
	}
	if in.Usage != nil {
		status.PodsWithOldMTU = in.Usage.PodsWithOldMTU
	}
	if !assessed.Healthy() && !assessed.AwaitsDeletion() {
		status.LastProgressAt = second(assessed.Since)
	}
	return status
}

func warnings(in Input) []string {
	var all []string
	findings := in.State.Findings
	if in.State.Phase == state.Outdated {
		all = append(all, OutdatedMessage(in.State.State))
	}
	if findings.Admission.NewerBase {
		all = append(all, "a newer base is pending: this release renders the same files differently; "+
			"it arrives with the next change to them, or with calico-gitops sync --retry")
	}
	if waiting := findings.NoNamespace; len(waiting) > 0 {
		all = append(all, "waiting for a namespace, and written once it exists: "+enumerate(waiting))
	}
	if found := findings.Connectivity; found != nil {
		all = append(all, found.Warnings...)
	}
	// Ready has room for one cause only.
	if err := findings.ObjectErr; err != nil && findings.Ready.Reason != v1alpha1.ReasonApplyFailed {
		lines := strings.Split(err.Error(), "\n")
		all = append(all, lines[:min(len(lines), 5)]...)
	}
	all = slices.Concat(all, in.Warnings, in.Drift.Warnings)
	var problems diag.List
	if in.Usage != nil {
		problems = slices.Clone(in.Usage.Warnings)
	}
	if commit := in.Polled.Commit; commit != nil && commit.Render != nil {
		_, tolerated := commit.Render.NewDefects(in.State.InForce())
		problems = slices.Concat(problems, commit.Render.Warnings, tolerated)
	}
	for _, problem := range problems.Sorted() {
		all = append(all, problem.Error())
	}
	for i := range all {
		all[i] = PlainText(all[i], MaxLine)
	}
	return all
}

// OutdatedMessage explains the phase Outdated.
func OutdatedMessage(s state.State) string {
	return fmt.Sprintf("the stored state is outdated (%s), so nothing is written or repaired until a commit has been planned against the live objects",
		s.OutdatedBecause)
}

// PlainText keeps our own line breaks, and escapes every other control character.
func PlainText(message string, limit int) string {
	lines := strings.Split(message, "\n")
	for i := range lines {
		lines[i] = diag.OneLine(lines[i])
	}
	return diag.Truncate(strings.Join(lines, "\n"), limit)
}

func names(ids []manifest.ID) []string {
	var all []string
	for _, id := range bounded(ids) {
		all = append(all, id.String())
	}
	return all
}

func enumerate(ids []manifest.ID) string {
	const shown = 10
	if len(ids) <= shown {
		return strings.Join(names(ids), ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names(ids[:shown]), ", "), len(ids)-shown)
}

func bounded[T any](list []T) []T { return list[:min(len(list), MaxListed)] }

// second rounds as the API server does, so that an unchanged status compares equal.
func second(t time.Time) *metav1.Time { return new(metav1.NewTime(t.Truncate(time.Second))) }

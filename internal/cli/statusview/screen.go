// Package statusview turns a NetworkSync into text for a person. It does no I/O.
package statusview

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
)

// Screen returns everything that matters in an incident, the most urgent first.
func Screen(sync *v1alpha1.NetworkSync, now time.Time) string {
	p := &page{now: now}
	status := sync.Status
	p.headline(sync)
	p.summary(sync)
	p.held(sync)
	p.probes(status.Probes)
	p.rollout(status.Rollout, restartsInTable(status))
	p.drift(status.Drift)
	p.pools(status.Pools)
	p.kept(status.Kept)
	p.unmanaged(status.Unmanaged, int(status.UnmanagedCount))
	p.list("Warnings", status.Warnings)
	p.history(status.History)
	return p.String()
}

// Progress returns one line that says how far a sync is.
func Progress(sync *v1alpha1.NetworkSync) string {
	line := describe(meta.FindStatusCondition(sync.Status.Conditions, v1alpha1.ConditionReady))
	var counts []string
	if rollout := sync.Status.Rollout; rollout != nil {
		for _, w := range rollout.Workloads {
			if w.Ready < w.Desired {
				counts = append(counts, fmt.Sprintf("%s %d/%d", path.Base(w.Object), w.Ready, w.Desired))
			}
		}
	}
	if len(counts) > 0 {
		if list := unreadyWorkloads(sync.Status); list != "" && workloadList.FindString(line) == list {
			line = strings.Replace(line, ": "+list, "", 1)
		}
		line += " [" + strings.Join(counts, ", ") + "]"
	}
	return diag.OneLine(line)
}

func describe(condition *metav1.Condition) string {
	switch {
	case condition == nil:
		return "no status yet"
	case condition.Message == "":
		return condition.Reason
	}
	return condition.Reason + ": " + condition.Message
}

func (p *page) headline(sync *v1alpha1.NetworkSync) {
	conditions := sync.Status.Conditions
	ready := meta.FindStatusCondition(conditions, v1alpha1.ConditionReady)
	if ready == nil {
		p.line(0, "NetworkSync %s has no status yet; is the controller running?", sync.Name)
		return
	}
	state := "NOT READY"
	switch {
	case meta.IsStatusConditionTrue(conditions, v1alpha1.ConditionStalled):
		state = "STALLED"
	case ready.Status == metav1.ConditionTrue:
		state = "READY"
	case meta.IsStatusConditionTrue(conditions, v1alpha1.ConditionReconciling):
		state = "IN PROGRESS"
	}
	// The time is that of Ready's status; its reason may have changed since.
	lasted := "for " + span(p.now.Sub(ready.LastTransitionTime.Time))
	if ready.Status != metav1.ConditionTrue {
		lasted = "not ready " + lasted
	}
	p.line(0, "NetworkSync %s: %s (%s), %s", sync.Name, state, ready.Reason, lasted)
	// A refused commit has one line for each error.
	for line := range strings.Lines(withoutWorkloads(ready.Message, sync.Status)) {
		p.line(1, "%s", strings.TrimSuffix(line, "\n"))
	}
	if sync.Status.ObservedGeneration < sync.Generation {
		p.line(1, "The controller has not yet seen the last edit of this NetworkSync.")
	}
}

func (p *page) summary(sync *v1alpha1.NetworkSync) {
	source, status := sync.Spec.Source, sync.Status
	rows := [][]string{{"Source:", source.URL + ", " + describeRef(source.Ref) + ", " + source.Path}}
	if source.Files != nil {
		rows[0][1] = "spec.source.files"
	}
	add := func(label, value string) { rows = append(rows, []string{label, value}) }
	if git := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionSourceReady); git != nil && git.Status != metav1.ConditionTrue {
		add("Git:", describe(git))
	}
	add("Applied:", cmp.Or(shortRevision(status.LastAppliedRevision), "nothing yet"))
	if status.LastAttemptedRevision != status.LastAppliedRevision && status.LastAttemptedRevision != "" {
		add("Newest:", shortRevision(status.LastAttemptedRevision))
	}
	rows = append(rows, p.planRows(status)...)
	if healthy := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionHealthy); healthy != nil {
		add("Health:", withoutWorkloads(describeHealth(healthy), status))
	}
	if connected := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionConnected); connected != nil {
		add("Probes:", connected.Message)
	}
	if drifted := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionDrifted); drifted != nil && drifted.Status == metav1.ConditionTrue {
		add("Drift:", describe(drifted))
	}
	switch {
	case sync.Spec.Suspend:
		add("Mode:", "SUSPENDED: nothing is written until `calico-gitops resume`")
	case sync.Spec.Drift.Mode == v1alpha1.DriftReport:
		add("Mode:", "drift is reported, not repaired")
	}
	for _, exemption := range sync.Spec.Drift.Exempt {
		if left := exemption.Until.Sub(p.now); left > 0 {
			add("Exempt:", exemption.Object+" is not repaired for "+span(left))
		}
	}
	if revisions := status.StoredRevisions; len(revisions) > 1 {
		add("Stored:", strings.Join(shortHashes(revisions), ", "))
	}
	p.blank()
	p.table(0, rows)
}

func (p *page) planRows(status v1alpha1.NetworkSyncStatus) (rows [][]string) {
	plan := status.Plan
	if plan == nil {
		return nil
	}
	if plan.Stage > 0 {
		rows = append(rows, []string{"Stage:", fmt.Sprintf("%d of %d: %s", plan.Stage, plan.Stages, plan.StageName)})
	}
	if len(plan.CanaryNodes) > 0 {
		rows = append(rows, []string{"Canary:", diag.Enumerate(plan.CanaryNodes, maxRows)})
	}
	if plan.Risk != "" {
		rows = append(rows, []string{"Risk:", plan.Risk})
	}
	if marked := restartsInTable(status); marked != nil {
		rows = append(rows, []string{"Restarts:", fmt.Sprintf("%d workloads, marked * below", len(marked))})
	} else if len(plan.Restarts) > 0 {
		rows = append(rows, []string{"Restarts:", strings.Join(plan.Restarts, ", ")})
	}
	if plan.NotBefore != nil {
		rows = append(rows, []string{"Not before:", plan.NotBefore.UTC().Format("Mon 2006-01-02 15:04 MST") + ", in " + span(plan.NotBefore.Sub(p.now))})
	}
	return rows
}

func describeHealth(healthy *metav1.Condition) string {
	if healthy.Status == metav1.ConditionTrue {
		return "healthy"
	}
	return describe(healthy)
}

func describeRef(ref v1alpha1.Ref) string {
	switch {
	case ref.Branch != "":
		return "branch " + ref.Branch
	case ref.Tag != "":
		return "tag " + ref.Tag
	case ref.SemVer != "":
		return "tags " + ref.SemVer
	case ref.Commit != "":
		return "commit " + ref.Commit
	}
	return "default branch"
}

func (p *page) held(sync *v1alpha1.NetworkSync) {
	plan := sync.Status.Plan
	if plan == nil || len(plan.Held) == 0 {
		return
	}
	p.heading("Held changes")
	for _, change := range plan.Held {
		p.line(1, "%s: %s", change.Risk, change.Summary)
	}
	if slices.ContainsFunc(plan.Held, func(c v1alpha1.HeldChange) bool { return c.Risk == "forbidden" }) {
		p.line(1, "A forbidden change cannot be approved; revert it in Git.")
		return
	}
	if plan.ApprovalsFrom != "" {
		p.line(1, "To go ahead, run this in a checkout, and commit what it writes to %s:", plan.ApprovalsFrom)
		p.line(2, "calico-gitops plan --live %s --approve", sync.Spec.Source.Path)
		return
	}
	file := path.Join(sync.Spec.Source.Path, "networkconfig.yaml")
	var missing []string
	for _, change := range plan.Held {
		if change.Outdated {
			p.line(1, "Remove the outdated approval %q from %s.", change.ID, file)
		} else {
			missing = append(missing, change.ID)
		}
	}
	if len(missing) == 0 {
		return
	}
	p.line(1, "To go ahead, commit this to %s:", file)
	p.line(2, "spec:")
	p.line(3, "approvals:")
	for _, id := range missing {
		p.line(4, "- %q", id)
	}
}

package review

import (
	"slices"
	"strings"

	"github.com/calico-gitops/calico-gitops/internal/git/repo"
	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/plan"
)

// maxLag is how many of a cluster's own earlier changes an approval looks back over.
const maxLag = 20

// planBetween is the plan that a pull request gets.
func planBetween(before, after rendered) plan.Plan {
	return plan.Make(plan.Input{
		Old: before.Objects, New: after.Objects, Cluster: after.Settings.Cluster, OldDeclaredVersion: before.Settings.Version,
	}.WithApprovalsOf(after.Render).WithTrafficOf(after.Render))
}

// approvalsFor gathers what --approve would write for a cluster.
func (c Comparison) approvalsFor(cluster Cluster, before, after rendered) pendingApprovals {
	f := pendingApprovals{dir: after.ApprovalFiles.Dir}
	if f.dir == "" || !cluster.approvable() {
		return f
	}
	f.steps = stepsToApprove(cluster)
	for _, step := range after.ApprovalFiles.Steps {
		isRewritten := slices.ContainsFunc(cluster.Changes, func(change plan.Change) bool { return change.Held() && change.Subject == plan.SubjectOf(step.ID) })
		if _, _, err := c.Base.Resolve(step.At.File); isRewritten && err != nil {
			f.drafts = append(f.drafts, step.At.File)
		}
	}
	if c.Approving && c.Earlier != nil && before.Objects != nil {
		c.addEarlierValues(&f, cluster.Path, before)
	}
	return f
}

// addEarlierValues lets a cluster through that has yet to take the changes before this one. It follows each
// subject back through Git for as long as no change of it was held, since the files hold only steps that were.
func (c Comparison) addEarlierValues(f *pendingApprovals, dir string, base rendered) {
	later, laterValue := base, plan.Values(base.Objects)
	var open []int
	for i, step := range f.steps {
		subject := plan.SubjectOf(step.ID)
		startsAtBase := strings.HasPrefix(step.ID, subject+":"+laterValue(subject)+"->")
		if startsAtBase && !plan.EndsAt(base.ApprovalFiles, subject, laterValue(subject)) {
			open = append(open, i)
		}
	}
	seen := 0
	for _, tree := range c.Earlier() {
		if len(open) == 0 || seen == maxLag {
			return
		}
		if later.isSameIn(tree, dir) {
			continue
		}
		seen++
		earlier, isValid := acceptedIn(tree, dir)
		if !isValid {
			continue
		}
		earlierValue := plan.Values(earlier.Objects)
		open = slices.DeleteFunc(open, func(i int) bool {
			subject := plan.SubjectOf(f.steps[i].ID)
			value := earlierValue(subject)
			if value == laterValue(subject) {
				return false
			}
			if holdsSubject(planBetween(earlier, later), subject) {
				return true
			}
			if !slices.Contains(f.steps[i].AlsoFrom, value) {
				f.steps[i].AlsoFrom = append(f.steps[i].AlsoFrom, value)
			}
			return false
		})
		later, laterValue = earlier, earlierValue
	}
}

// holdsSubject also holds for a subject that has no change of its own, since a held one may account for it.
func holdsSubject(p plan.Plan, subject string) bool {
	p.Changes = slices.DeleteFunc(p.Changes, func(change plan.Change) bool { return change.Outdated })
	isOwn := func(change plan.Change) bool { return change.Subject == subject }
	if !slices.ContainsFunc(p.Changes, isOwn) {
		return len(p.Held()) > 0
	}
	return slices.ContainsFunc(p.Held(), isOwn)
}

func (r rendered) isSameIn(tree repo.Tree, dir string) bool {
	return !(Comparison{Base: tree, Head: r.tree}).changesRender(&changeDetector{base: tree, head: r.tree}, dir)
}

// newApprovals shows those that the change adds for what the base has already, or for changes to come.
func newApprovals(before, after rendered) []plan.Change {
	var changes []plan.Change
	add := func(id, file, summary string) {
		changes = append(changes, plan.Change{ID: id, Risk: plan.Disruptive, Approved: true, ApprovedBy: file, Summary: diag.OneLine(summary)})
	}
	for _, standing := range after.ApprovalFiles.Standing {
		if !slices.ContainsFunc(before.ApprovalFiles.Standing, func(s manifest.StandingApproval) bool { return s.Object == standing.Object }) {
			add("standing/"+standing.Object+":none->approved", standing.At.File,
				"Approves every later change of "+standing.Object+" that cuts no essential flow and breaks no expectation.")
		}
	}
	steps := newSteps(before.Render, after.Render)
	if len(steps) == 0 || before.Objects == nil {
		return changes
	}
	was, is := plan.Values(before.Objects), plan.Values(after.Objects)
	for _, step := range steps {
		if subject := plan.SubjectOf(step.ID); was(subject) == is(subject) && strings.HasSuffix(step.ID, "->"+is(subject)) {
			add(step.ID, step.At.File, strings.TrimSpace("Approves a change that Git holds already, so a cluster that waits for that goes ahead. "+step.Summary))
		}
	}
	return changes
}

// newSteps lists those of the cluster's own file too.
func newSteps(before, after *manifest.Render) (steps []manifest.ApprovedStep) {
	for _, id := range after.Settings.Approvals {
		if !slices.Contains(before.Settings.Approvals, id) {
			steps = append(steps, manifest.ApprovedStep{ID: id})
		}
	}
	for _, step := range after.ApprovalFiles.Steps {
		isSame := func(old manifest.ApprovedStep) bool {
			return old.ID == step.ID && old.Sequence == step.Sequence && slices.Equal(old.AlsoFrom, step.AlsoFrom)
		}
		if !slices.ContainsFunc(before.ApprovalFiles.Steps, isSame) {
			steps = append(steps, step)
		}
	}
	return steps
}

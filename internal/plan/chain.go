package plan

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/plan/traffic"
)

// The approval files hold, for each subject, steps in sequence. Only the newest step says where the subject may go,
// so an old one cannot pass the same change again. The steps that lead up to it without a gap say where it may come from.

// LeftToStanding is the to-value of a step after which a standing approval covers its subject. It approves nothing, and never gets outdated.
const LeftToStanding = "(standing)"

// link is an ApprovedStep with its ID taken apart.
type link struct {
	manifest.ApprovedStep
	from, to string
}

// chain holds the steps of one subject, newest first. Those of pull requests that were open together can share a sequence.
type chain [][]link

func chainsOf(files manifest.ApprovalFiles) map[string]chain {
	chains := map[string]chain{}
	newestFirst := func(a, b manifest.ApprovedStep) int { return cmp.Compare(b.Sequence, a.Sequence) }
	for _, approved := range slices.SortedStableFunc(slices.Values(files.Steps), newestFirst) {
		subject, from, to, _ := parseID(approved.ID)
		c := chains[subject]
		if len(c) == 0 || c[len(c)-1][0].Sequence != approved.Sequence {
			c = append(c, nil)
		}
		c[len(c)-1] = append(c[len(c)-1], link{approved, from, to})
		chains[subject] = c
	}
	return chains
}

// approves returns the file of the newest step, if the chain leads from one value to the other.
func (c chain) approves(from, to string) (file string) {
	reached := []string{to}
	for _, steps := range c {
		var sources []string
		for _, s := range steps {
			if slices.Contains(reached, s.to) {
				file, sources = cmp.Or(file, s.At.File), append(append(sources, s.from), s.AlsoFrom...)
			}
		}
		if slices.Contains(sources, from) {
			return file
		}
		reached = sources
	}
	return ""
}

// endsAt reports whether the newest step leads to the value.
func (c chain) endsAt(value string) bool {
	return len(c) > 0 && slices.ContainsFunc(c[0], func(s link) bool { return s.to == value })
}

// outdatedSteps returns a change for each subject that has moved on from its newest step. Its ID is the step that ends that.
// It starts at Old, and not where the approval ended: nothing here has judged the way between those two.
func (c *comparison) outdatedSteps(planned []Change) []Change {
	var changes []Change
	chains := chainsOf(c.ApprovalFiles)
	for _, subject := range slices.Sorted(maps.Keys(chains)) {
		was, now, newest := c.old.value(subject), c.new.value(subject), chains[subject][0][0]
		// Approving that change will add the step.
		isHeldAnyway := slices.ContainsFunc(planned, func(change Change) bool { return change.Subject == subject && change.Held() })
		if chains[subject].endsAt(now) || chains[subject].endsAt(LeftToStanding) || isHeldAnyway {
			continue
		}
		summary := fmt.Sprintf("%s has changed since %s approved it, which could let that change through again by mistake.", subject, newest.At.File)
		if c.standingFor(subject) != "" {
			now = LeftToStanding
		}
		changes = append(changes, Change{
			ID: subject + ":" + was + "->" + now, Risk: Disruptive, Outdated: true, ApprovedBy: newest.At.File, Subject: subject, From: was, To: now,
			Summary: diag.OneLine(summary) + " To record the step, run calico-gitops plan with --approve.",
		})
	}
	return changes
}

func (c *comparison) standingFor(subject string) (file string) {
	// Some releases store a policy of the default tier under that prefix.
	withoutTier := func(object string) string { return strings.Replace(object, "/default.", "/", 1) }
	object := strings.TrimPrefix(subject, labelsTopic)
	for _, standing := range c.ApprovalFiles.Standing {
		if standing.Object == object || strings.Contains(object, "Policy/") && standing.Object == withoutTier(object) {
			return standing.At.File
		}
	}
	return ""
}

// standingApproval returns the file that covers the difference. None does where the analysis cannot vouch for the essential flows.
func (d *difference) standingApproval() (file string) {
	if file = d.standingFor(d.subject); file == "" || d.topic != "object" {
		return ""
	}
	if !analysed(d) || beyondAnalysis(d) || meetsUnreadPolicies(d) || len(d.impact().Essential) > 0 {
		return ""
	}
	return file
}

// Decides reports whether the change is to the policy that decides the flow, or that did.
func (c Change) Decides(flow traffic.Flow) bool {
	return objectSubject(flow.Rule.Policy) == c.Subject || flow.Was != nil && objectSubject(flow.Was.Policy) == c.Subject
}

// Values returns a function that spells a subject's value in a set, as IDs do.
func Values(set manifest.Set) func(subject string) string { return observe(set).value }

// SubjectOf returns the part of an ID that says what changes.
func SubjectOf(id string) string {
	subject, _, _, _ := parseID(id)
	return subject
}

// EndsAt reports whether the newest step of a subject in the files leads to the value.
func EndsAt(files manifest.ApprovalFiles, subject, value string) bool {
	return chainsOf(files)[subject].endsAt(value)
}

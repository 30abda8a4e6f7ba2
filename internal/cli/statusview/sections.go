package statusview

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
)

// These keep the screen to about one page; -o json has everything.
const (
	maxRows      = 5
	maxValueSize = 80
)

// poolWarningPercent matches the alert CalicoGitOpsPoolNearlyFull.
const poolWarningPercent = 80

func (p *page) probes(probes *v1alpha1.ProbeStatus) {
	if probes == nil || len(probes.Failures)+len(probes.Problems) == 0 {
		return
	}
	p.heading("Probes")
	p.line(1, "%d of %d nodes report, and %d of %d checks fail", probes.Reporting, probes.Nodes, probes.Failing, probes.Checks)
	some(p, 1, probes.Failures, func(f v1alpha1.ProbeFailure) {
		verb := "has failed"
		if f.Lost {
			verb = "has been lost"
		}
		p.line(1, "! %s to %s: %s %s for %s: %s", f.From, f.To, f.Check, verb, span(p.now.Sub(f.Since.Time)), f.Cause)
	})
	some(p, 1, probes.Problems, func(problem string) { p.line(1, "? %s", problem) })
}

func (p *page) rollout(rollout *v1alpha1.RolloutStatus, marked []string) {
	if rollout == nil {
		return
	}
	p.heading("Pods")
	rows := [][]string{{"WORKLOAD", "DESIRED", "UPDATED", "READY"}}
	for _, w := range rollout.Workloads {
		if slices.Contains(marked, w.Object) {
			w.Object += " *"
		}
		rows = append(rows, []string{w.Object, fmt.Sprint(w.Desired), fmt.Sprint(w.Updated), fmt.Sprint(w.Ready)})
	}
	p.table(1, rows)
	if rollout.LastProgressAt != nil {
		p.line(1, "Last progress %s", p.ago(*rollout.LastProgressAt))
	}
	some(p, 1, rollout.Problems, func(problem v1alpha1.PodProblem) {
		subject := cmp.Or(problem.Pod, problem.Object)
		if problem.Node != "" {
			subject += " on " + problem.Node
		}
		p.line(1, "! %s: %s", subject, problem.Cause)
	})
	if len(rollout.DeadNodes) > 0 {
		p.line(1, "Nodes that are down, and not waited for: %s", diag.Enumerate(rollout.DeadNodes, maxRows))
	}
	if rollout.PodsWithOldMTU > 0 {
		p.line(1, "Pods that keep the old MTU until you restart them: %d", rollout.PodsWithOldMTU)
	}
}

func (p *page) drift(records []v1alpha1.DriftRecord) {
	if len(records) == 0 {
		return
	}
	p.heading("Drift")
	// What is still wrong must not be pushed off the screen by what was repaired.
	var open, repaired []v1alpha1.DriftRecord
	for _, record := range records {
		if record.CorrectedAt == nil {
			open = append(open, record)
		} else {
			repaired = append(repaired, record)
		}
	}
	some(p, 1, append(open, repaired...), p.driftRecord)
}

func (p *page) driftRecord(record v1alpha1.DriftRecord) {
	what, outcome := "changed", "NOT REPAIRED"
	if record.Deleted {
		what = "deleted"
	}
	if record.Manager != "" {
		what += " by " + record.Manager
	}
	if record.CorrectedAt != nil {
		outcome = "repaired"
	}
	p.line(1, "%s %s %s: %s", record.Object, what, p.ago(record.DetectedAt), outcome)
	some(p, 2, record.Fields, func(field v1alpha1.DriftField) {
		p.line(2, "%s: want %s, found %s", field.Path, fieldValue(field.Want), fieldValue(field.Found))
	})
}

func fieldValue(value string) string {
	return cmp.Or(diag.Truncate(value, maxValueSize), "(absent)")
}

func (p *page) pools(pools []v1alpha1.PoolStatus) {
	if len(pools) == 0 {
		return
	}
	p.heading("Pools")
	rows := [][]string{{"NAME", "CIDR", "BLOCKS USED", "BLOCKS FREE", "ADDRESSES"}}
	for _, pool := range pools {
		rows = append(rows, []string{pool.Name, pool.CIDR, fmt.Sprint(pool.BlocksUsed), fmt.Sprint(pool.BlocksFree), fmt.Sprint(pool.Addresses)})
	}
	p.table(1, rows)
	for _, pool := range pools {
		p.poolNotes(pool)
	}
}

func (p *page) poolNotes(pool v1alpha1.PoolStatus) {
	// In floating point, since an IPv6 pool's count can be near the largest integer.
	used, free := float64(pool.BlocksUsed), float64(pool.BlocksFree)
	switch {
	case pool.Disabled && len(pool.Users) > 0:
		p.line(1, "%s is disabled, and still used by:", pool.Name)
		some(p, 2, pool.Users, func(user v1alpha1.PoolUser) {
			p.line(2, "%s (%d)", path.Join(user.Namespace, user.Workload), user.Addresses)
		})
	case pool.Disabled:
		p.line(1, "%s is disabled.", pool.Name)
	case used > 0 && 100*used >= poolWarningPercent*(used+free):
		p.line(1, "! %s is running out of blocks, and each new node needs one; add a pool.", pool.Name)
	}
}

func (p *page) kept(objects []v1alpha1.KeptObject) {
	var lines []string
	for _, object := range objects {
		lines = append(lines, object.Object+": "+object.Reason)
	}
	p.list("Removed from Git but kept", lines)
}

func (p *page) unmanaged(objects []string, count int) {
	const title = "In the cluster but not in Git"
	if count <= len(objects) {
		p.list(title, objects)
		return
	}
	shown := objects[:min(len(objects), maxRows)]
	p.list(title, shown)
	p.line(1, "and %d more; -o json lists the first %d", count-len(shown), len(objects))
}

func (p *page) list(title string, items []string) {
	if len(items) == 0 {
		return
	}
	p.heading(title)
	some(p, 1, items, func(item string) { p.line(1, "%s", item) })
}

func (p *page) history(entries []v1alpha1.HistoryEntry) {
	if len(entries) == 0 {
		return
	}
	p.heading("History")
	rows := [][]string{{"WHEN", "REVISION", "OUTCOME", "AUTHOR", "SUBJECT"}}
	for _, entry := range entries[:min(len(entries), maxRows)] {
		subject := diag.Truncate(entry.Subject, maxValueSize)
		if len(entry.Deleted) > 0 {
			subject += " (deleted " + diag.Enumerate(entry.Deleted, 2) + ")"
		}
		author, _, _ := strings.Cut(entry.Author, " <")
		rows = append(rows, []string{p.ago(entry.At), shortRevision(entry.Revision), entry.Outcome, diag.Truncate(author, maxValueSize/2), subject})
	}
	p.table(1, rows)
}

// some shows the first items, and counts the rest.
func some[T any](p *page, depth int, items []T, show func(T)) {
	for _, item := range items[:min(len(items), maxRows)] {
		show(item)
	}
	if len(items) > maxRows {
		p.line(depth, "and %d more; -o json lists them", len(items)-maxRows)
	}
}

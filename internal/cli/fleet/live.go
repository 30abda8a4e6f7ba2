package fleet

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
	"github.com/calico-gitops/calico-gitops/internal/rollout"
)

// State sums a running cluster up. The words are part of the JSON output.
type State string

// The states.
const (
	// Stuck: a person must act.
	Stuck State = "stuck"
	// Silent: no controller has spoken for it of late.
	Silent State = "silent"
	// Unknown: it cannot be reached, or its report cannot be believed.
	Unknown State = "unknown"
	// Waiting: for a window, a delay, an earlier wave or `resume`.
	Waiting     State = "waiting"
	Progressing State = "progressing"
	// Behind: it is ready, but lacks the revision that was asked about.
	Behind State = "behind"
	// Drifted: it is ready, but something was changed by hand and stays so.
	Drifted State = "drifted"
	Ready   State = "ready"
)

// states has the most pressing first.
var states = []State{Stuck, Silent, Unknown, Waiting, Progressing, Behind, Drifted, Ready}

// Row is one running cluster.
type Row struct {
	Name  string `json:"name"`
	State State  `json:"state"`
	// Why explains any state but Ready.
	Why string `json:"why,omitempty"`
	// HasRevision is given if one was asked about.
	HasRevision *bool                   `json:"hasRevision,omitempty"`
	Report      *v1alpha1.ClusterReport `json:"report,omitempty"`
}

// RowOf judges a report that is known to be current.
func RowOf(name string, report v1alpha1.ClusterReport) Row {
	row := Row{Name: name, State: Progressing, Why: strings.TrimSuffix(report.Reason+": "+report.Message, ": "), Report: &report}
	waits := []string{v1alpha1.ReasonDelayed, v1alpha1.ReasonOutsideWindow, v1alpha1.ReasonWaitingForClusters, v1alpha1.ReasonSuspended}
	switch {
	case report.Reason == "":
		row.State, row.Why = Silent, "no controller has written its status"
	case report.Stalled:
		row.State = Stuck
	case slices.Contains(waits, report.Reason):
		row.State = Waiting
	case report.Reason != v1alpha1.ReasonSucceeded:
	case len(report.Drifted) > 0:
		row.State, row.Why = Drifted, diag.Enumerate(report.Drifted, 3)
	case report.HealthySince == nil:
		row.State, row.Why = Stuck, "it is applied, but not known to be healthy"
	default:
		row.State, row.Why = Ready, ""
	}
	return row
}

// RowsOf has a row for each report, and for each of the cluster directories that has none. With only, it leaves other reports out.
func RowsOf(reports map[string]v1alpha1.FoundReport, dirs []string, only bool, now time.Time) []Row {
	var rows []Row
	reported := map[string]bool{}
	for _, dir := range dirs {
		reported[dir] = false
	}
	for name, found := range reports {
		_, isListed := reported[found.Path]
		row := RowOf(name, found.ClusterReport)
		switch {
		case found.Problem != "":
			row = Row{Name: name, State: Unknown, Why: "its report " + found.Problem}
		case only && !isListed:
			continue
		case found.IsStale(now):
			row.State, row.Why = Silent, "last heard of at "+found.At.UTC().Format(time.RFC3339)+", as "+string(row.State)
		}
		rows, reported[found.Path] = append(rows, row), true
	}
	for _, dir := range dirs {
		if !reported[dir] {
			rows = append(rows, Row{Name: dir, State: Silent, Why: "it has never reported"})
		}
	}
	return rows
}

// View is the state of a fleet. Its JSON form is a promise to users.
type View struct {
	// Revision is the commit that was asked about.
	Revision string `json:"revision,omitempty"`
	Clusters []Row  `json:"clusters"`
}

// NewView sorts the rows, the most pressing first. revision may be nil.
func NewView(rows []Row, revision *Revision) View {
	view := View{Clusters: append([]Row{}, rows...)}
	for i := 0; revision != nil && i < len(rows); i++ {
		row := &view.Clusters[i]
		view.Revision, row.HasRevision = revision.Hash, new(row.Report != nil && revision.IsIn(row.Report.AppliedRevision))
		if row.State == Ready && !*row.HasRevision {
			row.State, row.Why = Behind, "its commit is not known to hold that one"
		}
	}
	slices.SortFunc(view.Clusters, func(a, b Row) int {
		return cmp.Or(slices.Index(states, a.State)-slices.Index(states, b.State), strings.Compare(a.Name, b.Name))
	})
	return view
}

// IsReady reports whether there are clusters, and all are.
func (v View) IsReady() bool { return len(v.Clusters) > 0 && v.Clusters[0].State == Ready }

// Write writes one line a cluster, and then how many are in each state.
func (v View) Write(w io.Writer, now time.Time) error {
	const maxWhy = 160
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "CLUSTER\tSTATE\tAPPLIED\tHEALTHY FOR\tWHY")
	counts, have := map[State]int{}, 0
	for _, row := range v.Clusters {
		applied, healthy := "-", "-"
		if row.Report != nil && row.Report.AppliedRevision != "" {
			applied = rollout.Short(row.Report.AppliedRevision)
		}
		if row.Report != nil && row.Report.HealthySince != nil && row.State != Silent {
			healthy = duration.ShortHumanDuration(max(0, now.Sub(row.Report.HealthySince.Time)))
		}
		if counts[row.State]++; row.HasRevision != nil && *row.HasRevision {
			have++
		}
		why := diag.Truncate(diag.OneLine(strings.ReplaceAll(row.Why, "\n", "; ")), maxWhy)
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\n", diag.OneLine(row.Name), row.State, diag.OneLine(applied), healthy, cmp.Or(why, "-"))
	}
	var parts []string
	for _, state := range states {
		if counts[state] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", counts[state], state))
		}
	}
	summary := cmp.Or(strings.Join(parts, ", "), "No cluster is known") + "."
	if v.Revision != "" {
		summary += fmt.Sprintf(" %d of %d have applied %.8s.", have, len(v.Clusters), v.Revision)
	}
	fmt.Fprintf(table, "\n%s\n", summary)
	return table.Flush()
}

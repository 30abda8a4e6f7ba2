// Package wave decides, from other clusters' reports, whether a change has proved itself there.
package wave

import (
	"slices"
	"strings"
	"time"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
)

// Change is what a cluster is about to take.
type Change struct {
	// Cluster is its own name.
	Cluster string
	// Commits holds the hashes of the commits that give it the new render. Health on any of them counts.
	Commits []string
}

// Waiting says, for each cluster that keeps the gate shut, why. Those that a named cluster comes after count too,
// since a change that leaves that one alone has not been through its gate.
func Waiting(after v1alpha1.After, change Change, reports map[string]v1alpha1.FoundReport, now time.Time) []string {
	var reasons []string
	soaks := map[string]time.Duration{}
	for gates := []v1alpha1.After{after}; len(gates) > 0; gates = gates[1:] {
		soak := gates[0].Soak.Duration
		for _, name := range gates[0].Clusters {
			if judged, wasJudged := soaks[name]; wasJudged && judged >= soak {
				continue
			}
			soaks[name] = soak
			report, isFound := reports[name]
			why := "has never reported"
			switch {
			case name == change.Cluster:
				why = "is this very cluster, so the waves form a cycle"
			case isFound:
				why = objection(report, change.Commits, soak, now)
			}
			if why != "" {
				reasons = append(reasons, diag.Truncate(diag.OneLine(name+" "+why), 300))
			} else if report.After != nil {
				gates = append(gates, *report.After)
			}
		}
	}
	return reasons
}

// objection returns "" if the report proves the change. Its words stay the same from one heartbeat to the next.
func objection(report v1alpha1.FoundReport, commits []string, soak time.Duration, now time.Time) string {
	switch {
	case report.Problem != "":
		return "has a report that " + report.Problem
	case report.IsStale(now):
		return "has been silent since " + stamp(report.At.Time)
	case report.Reason == v1alpha1.ReasonRolledBack || report.Reason == v1alpha1.ReasonRollingBack:
		return "has rolled a change back: " + report.Message
	case report.HealthySince == nil && len(report.Drifted) > 0:
		return "has drift in " + diag.Enumerate(report.Drifted, 3)
	case report.HealthySince == nil:
		return "is not known to be healthy (" + report.Reason + ")"
	}
	why := "has not run this change (" + report.Reason + ")"
	for _, run := range slices.Backward(report.HealthyRuns) {
		if !slices.ContainsFunc(commits, func(hash string) bool { return strings.HasSuffix(run.Revision, ":"+hash) }) {
			continue
		}
		// Only what the cluster has said counts: a change that cuts it off also ends its reports.
		switch ends := run.Since.Add(soak); {
		case run.Until == nil && !report.At.Time.Before(ends), run.Until != nil && !run.Until.Time.Before(ends):
			return ""
		case run.Until == nil:
			why = "is soaking, until its first report after " + stamp(ends)
		default:
			why = "took another change before the soak of this one was over"
		}
	}
	return why
}

func stamp(t time.Time) string { return t.UTC().Format(time.RFC3339) }

package health

import (
	"time"

	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

// backlog is what an unhealthy workload has left to do. remaining falls as it
// advances, as long as goal is the same.
type backlog struct {
	goal      string
	remaining int32
}

// Progress remembers when a rollout last advanced. The zero value has seen nothing.
type Progress struct {
	// awaited holds the lowest backlog of each workload that has been unhealthy all along.
	awaited map[manifest.ID]backlog
	since   time.Time
}

// Observe returns the progress after one more report. Only a new low of work
// left counts, so a pod that flaps is no progress. Nor is anything that a workload
// does once it was healthy: nodes that come and go would hide another that is stuck.
func (p Progress) Observe(report Report, now time.Time) Progress {
	next := Progress{awaited: map[manifest.ID]backlog{}, since: p.since}
	for id, lowest := range p.awaited {
		left, unhealthy := report.backlogs[id]
		if !unhealthy || left.goal != lowest.goal || left.remaining < lowest.remaining {
			lowest, next.since = left, now
		}
		if unhealthy {
			next.awaited[id] = lowest
		}
	}
	if p.since.IsZero() || len(next.awaited) == 0 && !report.Healthy() {
		next.awaited, next.since = report.backlogs, now
	}
	return next
}

// Since is when the workloads became healthy or, while they are not, last advanced.
func (p Progress) Since() time.Time { return p.since }

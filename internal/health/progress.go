package health

import "time"

// Progress remembers when a rollout last advanced. The zero value has seen nothing.
type Progress struct {
	goal    string
	lowest  int32
	healthy bool
	since   time.Time
}

// Observe returns the progress after one more report. Only a new low of work
// left counts, so a pod that flaps is no progress.
func (p Progress) Observe(report Report, now time.Time) Progress {
	if p.since.IsZero() || report.Healthy() != p.healthy || !p.healthy && (report.goal != p.goal || report.remaining < p.lowest) {
		return Progress{goal: report.goal, lowest: report.remaining, healthy: report.Healthy(), since: now}
	}
	return p
}

// Since is when the workloads became healthy or, while they are not, last advanced.
func (p Progress) Since() time.Time { return p.since }

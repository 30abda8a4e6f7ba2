// Package window says when changes may start.
package window

import (
	"cmp"
	"fmt"
	"slices"
	"time"
	_ "time/tzdata" // The image has no zone files.

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
)

const (
	weeklyLayout = "15:04"
	onceLayout   = "2006-01-02T15:04"
)

// Schedule is a parsed set of windows. The zero value is always open.
type Schedule struct {
	zone        *time.Location
	allow, deny []window
}

type window struct {
	weekly     bool
	days       []string
	start, end time.Time
}

type span struct{ start, end time.Time }

// Parse checks spec.rollout.windows, which may be nil.
func Parse(spec *v1alpha1.Windows) (Schedule, error) {
	if spec == nil {
		return Schedule{}, nil
	}
	zone, err := time.LoadLocation(cmp.Or(spec.TimeZone, "UTC"))
	if err != nil || zone == time.Local {
		return Schedule{}, fmt.Errorf("spec.rollout.windows.timeZone: %q is not a time zone; use an IANA name such as Europe/Berlin", spec.TimeZone)
	}
	s := Schedule{zone: zone}
	if s.allow, err = parseAll("allow", spec.Allow, zone); err != nil {
		return Schedule{}, err
	}
	if s.deny, err = parseAll("deny", spec.Deny, zone); err != nil {
		return Schedule{}, err
	}
	return s, nil
}

func parseAll(list string, specs []v1alpha1.Window, zone *time.Location) ([]window, error) {
	windows := make([]window, len(specs))
	for i, spec := range specs {
		w := window{weekly: len(spec.Start) <= len(weeklyLayout), days: spec.Days}
		layout, in := onceLayout, zone
		if w.weekly {
			layout, in = weeklyLayout, time.UTC
			if spec.End == "24:00" {
				spec.End = "00:00"
			}
		}
		var startErr, endErr error
		w.start, startErr = time.ParseInLocation(layout, spec.Start, in)
		w.end, endErr = time.ParseInLocation(layout, spec.End, in)
		field := fmt.Sprintf("spec.rollout.windows.%s[%d]", list, i)
		switch {
		case startErr != nil || endErr != nil:
			return nil, fmt.Errorf("%s: cannot read %q to %q; write both like 22:00, or both like 2026-12-24T00:00", field, spec.Start, spec.End)
		case !w.weekly && !w.end.After(w.start):
			return nil, fmt.Errorf("%s: ends before it starts; swap start and end", field)
		case !w.weekly && len(w.days) > 0:
			return nil, fmt.Errorf("%s: has both dates and days; remove days, or give times only", field)
		}
		windows[i] = w
	}
	return windows, nil
}

// NextOpen returns the first time from now on at which a change may start, and
// false if there is none.
func (s Schedule) NextOpen(now time.Time) (time.Time, bool) {
	// Weekly windows repeat, so it is enough to look a little over two weeks (for
	// a change of clocks) past now, and past each edge of a window that happens once.
	all := slices.Concat(s.allow, s.deny)
	origins := []time.Time{now}
	for _, w := range all {
		if !w.weekly {
			origins = append(origins, w.start, w.end)
		}
	}
	candidates := slices.Clone(origins)
	for _, origin := range origins {
		for _, w := range all {
			for _, sp := range w.spans(origin, 15, s.zone) {
				candidates = append(candidates, sp.start, sp.end)
			}
		}
	}
	slices.SortFunc(candidates, time.Time.Compare)
	for _, t := range slices.CompactFunc(candidates, time.Time.Equal) {
		if !t.Before(now) && s.openAt(t) {
			return t, true
		}
	}
	return time.Time{}, false
}

func (s Schedule) openAt(t time.Time) bool {
	allowed := len(s.allow) == 0 || s.inside(s.allow, t)
	return allowed && !s.inside(s.deny, t)
}

func (s Schedule) inside(windows []window, t time.Time) bool {
	return slices.ContainsFunc(windows, func(w window) bool {
		return slices.ContainsFunc(w.spans(t, 0, s.zone), func(sp span) bool { return !t.Before(sp.start) && t.Before(sp.end) })
	})
}

// spans returns the times at which w is open, from the day before t to some days after.
func (w window) spans(t time.Time, days int, zone *time.Location) []span {
	if !w.weekly {
		return []span{{w.start, w.end}}
	}
	year, month, today := t.In(zone).Date()
	var spans []span
	for day := today - 1; day <= today+days; day++ {
		weekday := time.Date(year, month, day, 12, 0, 0, 0, zone).Format("Mon")
		if len(w.days) > 0 && !slices.Contains(w.days, weekday) {
			continue
		}
		endDay := day
		if !w.end.After(w.start) {
			endDay++
		}
		spans = append(spans, span{
			time.Date(year, month, day, w.start.Hour(), w.start.Minute(), 0, 0, zone),
			time.Date(year, month, endDay, w.end.Hour(), w.end.Minute(), 0, 0, zone),
		})
	}
	return spans
}

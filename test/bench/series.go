package main

import (
	"math"
	"slices"
	"strconv"
	"time"
)

// series holds the samples of one figure.
type series []float64

// percentile is by nearest rank, so it is always a value that was measured. Of no samples it is NaN.
func (s series) percentile(p float64) float64 {
	if len(s) == 0 {
		return math.NaN()
	}
	rank := int(math.Ceil(p * float64(len(s)) / 100))
	return slices.Sorted(slices.Values(s))[max(rank, 1)-1]
}

func (s series) median() float64 {
	if len(s) == 0 {
		return math.NaN()
	}
	sorted := slices.Sorted(slices.Values(s))
	return (sorted[(len(s)-1)/2] + sorted[len(s)/2]) / 2
}

func (s series) p99() float64     { return s.percentile(99) }
func (s series) highest() float64 { return s.percentile(100) }

// String gives the median and the range.
func (s series) String() string {
	low, high := number(s.percentile(0)), number(s.highest())
	if low == high {
		return low
	}
	return number(s.median()) + " (" + low + "–" + high + ")"
}

// number keeps one decimal of a small value, and none of a large one.
func number(value float64) string {
	switch {
	case math.IsNaN(value) || math.IsInf(value, 0):
		return "-"
	case value < 20:
		return strconv.FormatFloat(math.Round(value*10)/10, 'f', -1, 64)
	}
	return strconv.FormatFloat(value, 'f', 0, 64)
}

// figure names something that is measured.
type figure struct {
	work work
	unit unit
}

func (f figure) String() string { return string(f.work) + ", " + string(f.unit) }

type work string

const (
	firstInstall  work = "First install"
	poolField     work = "One pool field"
	noChange      work = "Sync with no change"
	otherCluster  work = "Commit for another cluster"
	handEdit      work = "Hand edit"
	idling        work = "Idle"
	wholeTurn     work = "Peak"
	renderFleet   work = "Render the fleet"
	planOne       work = "Plan for one cluster"
	planRule      work = "Plan a one-rule change"
	planShared    work = "Plan a shared policy"
	addPolicies   work = "500 new policies"
	renderOne     work = "Render one cluster"
	planLabels    work = "Plan a new label on every policy"
	planSelectors work = "Plan a new selector in every policy"
)

type unit string

const (
	elapsed  unit = "ms"
	cpuTime  unit = "CPU ms"
	requests unit = "requests"
	gitBytes unit = "bytes from Git"
	resident unit = "MiB"
)

// results holds one side's, or one size's, figures.
type results map[figure]series

func (r results) add(w work, u unit, value float64) {
	r[figure{w, u}] = append(r[figure{w, u}], value)
}

func milliseconds(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }

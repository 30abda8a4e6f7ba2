package main

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"text/tabwriter"
)

// gauges must each stay within 10% of where they were, plus some slack.
var gauges = []struct {
	name  string
	read  func(sample) float64
	slack float64
}{
	{"resident MiB", func(s sample) float64 { return s.residentMiB }, 2},
	{"live heap MiB", func(s sample) float64 { return s.heapMiB }, 1},
	{"goroutines", func(s sample) float64 { return s.goroutines }, 5},
	{"open files", func(s sample) float64 { return s.openFiles }, 2},
	{"work dir KiB", func(s sample) float64 { return s.workDirKiB }, 4},
}

// judge compares the medians of the second and the last quarter. The first is the warm-up.
func judge(out io.Writer, samples []sample) error {
	var errs error
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "\tsecond quarter\tlast quarter\tlimit\tpeak")
	quarter := len(samples) / 4
	for _, g := range gauges {
		values := make([]float64, len(samples))
		for i, s := range samples {
			values[i] = g.read(s)
		}
		early, late := median(values[quarter:2*quarter]), median(values[3*quarter:])
		limit := early*1.1 + g.slack
		fmt.Fprintf(table, "%s\t%.1f\t%.1f\t%.1f\t%.1f\n", g.name, early, late, limit, slices.Max(values))
		if late > limit {
			errs = errors.Join(errs, fmt.Errorf("%s grew from %.1f to %.1f", g.name, early, late))
		}
	}
	return errors.Join(table.Flush(), errs)
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

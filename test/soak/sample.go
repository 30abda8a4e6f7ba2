package main

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
)

const mebibyte = 1 << 20

// sample is what the controller uses at one moment, and what it has done so far.
type sample struct {
	residentMiB, heapMiB, goroutines, openFiles, workDirKiB float64
	drifts, cpuSeconds                                      float64
}

func (s sample) String() string {
	parts := make([]string, len(gauges))
	for i, g := range gauges {
		parts[i] = fmt.Sprintf("%s %.1f", g.name, g.read(s))
	}
	return strings.Join(parts, "; ")
}

func (r *rig) sample(ctx context.Context) (sample, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+r.metrics+"/metrics", nil)
	if err != nil {
		return sample{}, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return sample{}, err
	}
	defer response.Body.Close()
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(response.Body)
	if err != nil {
		return sample{}, err
	}
	total := func(name string) (sum float64) {
		for _, metric := range families[name].GetMetric() {
			sum += metric.GetGauge().GetValue() + metric.GetCounter().GetValue()
		}
		return sum
	}
	s := sample{
		residentMiB: total("process_resident_memory_bytes") / mebibyte, heapMiB: total("go_gc_heap_live_bytes") / mebibyte,
		goroutines: total("go_goroutines"), openFiles: total("process_open_fds"), workDirKiB: float64(r.workDirBytes()) / 1024,
		drifts: total("calico_gitops_drift_total"), cpuSeconds: total("process_cpu_seconds_total"),
	}
	if s.residentMiB*s.heapMiB*s.goroutines*s.openFiles == 0 {
		return s, fmt.Errorf("/metrics lacks a gauge: %s", s)
	}
	return s, nil
}

// workDirBytes includes, where there is a /proc, files that are unlinked but open.
// A file that goes while it is looked at takes no room.
func (r *rig) workDirBytes() (size int64) {
	paths, _ := filepath.Glob(filepath.Join(r.workDir(), "*"))
	open, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", r.controller.PID()))
	for _, link := range open {
		if target, _ := os.Readlink(link); strings.HasPrefix(target, r.workDir()) && strings.HasSuffix(target, " (deleted)") {
			paths = append(paths, link)
		}
	}
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil {
			size += info.Size()
		}
	}
	return size
}

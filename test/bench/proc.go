package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/calico-gitops/calico-gitops/test/testbed"
)

// processes are the programs of one side.
type processes []*testbed.Process

// memory sums a field of /proc/PID/status, such as VmRSS, in MiB.
func (all processes) memory(field string) (float64, error) {
	var total float64
	for _, p := range all {
		status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.PID()))
		if err != nil {
			return 0, err
		}
		_, rest, _ := strings.Cut(string(status), "\n"+field+":")
		var kib float64
		if _, err := fmt.Sscan(rest, &kib); err != nil {
			return 0, fmt.Errorf("read %s of process %d: %w", field, p.PID(), err)
		}
		total += kib / 1024
	}
	return total, nil
}

// cpu sums the run time of all threads; /proc/PID/stat counts only in steps of 10 ms.
func (all processes) cpu() (total time.Duration) {
	for _, p := range all {
		threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", p.PID())) // the pattern is valid
		for _, thread := range threads {
			var nanoseconds int64
			text, _ := os.ReadFile(thread) // a thread that has just ended adds nothing
			_, _ = fmt.Sscan(string(text), &nanoseconds)
			total += time.Duration(nanoseconds)
		}
	}
	return total
}

// childrenCPU is the CPU time of the programs that this one has run to their end, and of theirs.
func childrenCPU() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_CHILDREN, &usage) // fails only for a bad argument
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func loadAverage() string {
	text, _ := os.ReadFile("/proc/loadavg") // it only adds context
	lastMinute, _, _ := strings.Cut(string(text), " ")
	return lastMinute
}

package probe

import (
	"context"
	"encoding/json"
	"log/slog"
	"net"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/calico-gitops/calico-gitops/api/probe"
)

// reconnectInterval spaces the tries to reach the pod.
const reconnectInterval = 250 * time.Millisecond

// Host is the probe on the host's network. It carries the pod's assignment and results, and checks the paths between nodes.
type Host struct {
	API API
	Log *slog.Logger

	tasks   *runner
	beacons beacons
	// assigned is signalled when the pod's assignment changes.
	assigned chan struct{}

	mu        sync.Mutex
	forPod    probe.Assignment
	podReport probe.Report
	// problem says why a task cannot be made.
	problem string
	// stored is the report that the API server has.
	stored probe.Report
}

// Run follows the node's NodeProbe until ctx ends.
func (h *Host) Run(ctx context.Context) error {
	h.tasks, h.assigned = newRunner(ctx, h.start), make(chan struct{}, 1)
	go h.retry(ctx, "watch the NodeProbe", func() error { return h.API.watch(ctx, h.assign) })
	go func() {
		for ctx.Err() == nil {
			h.talkToPod(ctx)
			pause(ctx, reconnectInterval, h.assigned)
		}
	}()
	h.retry(ctx, "write the report", func() error { return h.publish(ctx) })
	return ctx.Err()
}

func (h *Host) retry(ctx context.Context, what string, do func() error) {
	const first, last = 200 * time.Millisecond, 5 * time.Second
	for wait := first; ctx.Err() == nil; {
		began := time.Now()
		err := do()
		if time.Since(began) > last {
			wait = first
		}
		if err != nil && ctx.Err() == nil {
			h.Log.Error("Cannot "+what, "error", err)
		}
		pause(ctx, wait, nil)
		wait = min(2*wait, last)
	}
}

func (h *Host) assign(assignment probe.Assignment, stored probe.Report) {
	own, forPod := assignment, assignment
	own.Tasks = slices.DeleteFunc(slices.Clone(assignment.Tasks), func(t probe.Task) bool { return !t.Kind.RunsOnHost() })
	forPod.Tasks = slices.DeleteFunc(slices.Clone(assignment.Tasks), func(t probe.Task) bool { return t.Kind.RunsOnHost() })

	h.mu.Lock()
	defer h.mu.Unlock()
	h.stored, h.problem = stored, ""
	if err := h.beacons.listen(own.Tasks); err != nil {
		// A failure would say that the path is blocked.
		h.problem = "cannot listen for other nodes' packets: " + err.Error()
	}
	h.tasks.assign(own)
	if forPod.Question != h.forPod.Question {
		h.forPod = forPod
		signal(h.assigned)
	}
	signal(h.tasks.changed)
}

func (h *Host) start(ctx context.Context, task probe.Task) attempt {
	if task.Kind == probe.LocalPod {
		return reachLocalPod(task)
	}
	return h.beacons.start(ctx, task)
}

func (h *Host) podAssignment() probe.Assignment {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.forPod
}

func (h *Host) setPodReport(report probe.Report) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.podReport = report
	signal(h.tasks.changed)
}

// talkToPod sends each assignment, until the connection fails or the pod is replaced. The check LocalPod says why it fails.
func (h *Host) talkToPod(ctx context.Context) {
	first := h.podAssignment()
	if first.Pod == "" {
		return
	}
	conn, err := (&net.Dialer{Timeout: attemptTimeout}).DialContext(ctx, "tcp", hostPort(first.Pod, probe.ControlPort))
	if err != nil {
		return
	}
	ctx, stop := context.WithCancel(ctx)
	context.AfterFunc(ctx, func() { conn.Close() })
	var reading sync.WaitGroup
	defer reading.Wait()
	defer stop()
	reading.Go(func() {
		defer stop()
		h.readReports(conn)
	})
	for next := first; next.Pod == first.Pod && json.NewEncoder(conn).Encode(next) == nil; next = h.podAssignment() {
		select {
		case <-ctx.Done():
			return
		case <-h.assigned:
		}
	}
}

func (h *Host) readReports(conn net.Conn) {
	defer h.setPodReport(probe.Report{})
	for decoder := json.NewDecoder(conn); ; {
		var report probe.Report
		if conn.SetDeadline(time.Now().Add(connectionTimeout)) != nil || decoder.Decode(&report) != nil {
			return
		}
		h.setPodReport(report)
	}
}

// nextReport returns a whole answer or a problem, if the API server has another.
func (h *Host) nextReport() (report probe.Report, isNew bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	report = h.tasks.report()
	podIsCutOff := slices.ContainsFunc(report.Failures, func(f probe.Failure) bool { return f.Kind == probe.LocalPod })
	switch {
	case h.problem != "":
		report = probe.Report{Problem: h.problem}
	case report.Question == "":
		return report, false
	case h.podReport.Question == report.Question:
		report.Failures = append(report.Failures, h.podReport.Failures...)
	case podIsCutOff || h.forPod.Pod == "":
		report.HostOnly = true
	default:
		return report, false
	}
	return report, !reflect.DeepEqual(report, h.stored)
}

// publish writes each new report, and returns when a write fails.
func (h *Host) publish(ctx context.Context) error {
	for ctx.Err() == nil {
		if report, isNew := h.nextReport(); isNew {
			if err := h.API.write(ctx, report); err != nil {
				return err
			}
			h.mu.Lock()
			h.stored = report
			h.mu.Unlock()
		}
		pause(ctx, reportInterval, h.tasks.changed)
	}
	return nil
}

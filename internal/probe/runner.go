// Package probe is the program that runs on each node: once in a pod, and once on the
// host's network, from where it reaches the API server whatever has become of the pods' network.
package probe

import (
	"context"
	"errors"
	"net"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/calico-gitops/calico-gitops/api/probe"
)

const (
	attemptTimeout = time.Second
	// retryInterval is how soon another attempt follows one that has not passed.
	retryInterval = 200 * time.Millisecond
	// A check fails once that many attempts in a row have, over that time.
	missesToFail = 6
	timeToFail   = 2 * time.Second
	// maxQuickRetries keeps a thousand nodes from flooding something that is down.
	maxQuickRetries = 30
	// recoveryTime is what a failing check gets, after a question, to pass before it is reported again.
	recoveryTime = 300 * time.Millisecond
)

// interval is the time between attempts that pass. It is longer for what all nodes share.
func interval(kind probe.Kind, relaxed bool) time.Duration {
	switch {
	case kind == probe.APIServer:
		return 10 * time.Second
	case relaxed:
		return 5 * time.Second
	case kind == probe.Address:
		return 2 * time.Second
	case kind == probe.DNS:
		return time.Second
	}
	return 500 * time.Millisecond
}

// runner repeats the tasks of an assignment.
type runner struct {
	ctx context.Context
	// start prepares a task that lasts as long as its context, and returns what makes one attempt.
	start func(context.Context, probe.Task) attempt
	// changed is signalled after every attempt.
	changed chan struct{}

	mu         sync.Mutex
	assignment probe.Assignment
	askedAt    time.Time
	tasks      map[probe.Task]*taskState
}

type attempt func(context.Context) error

// errSkipped is the result of an attempt that has neither passed nor missed.
var errSkipped = errors.New("skipped")

type taskState struct {
	stop context.CancelFunc
	// asked cuts the wait for the next attempt short.
	asked chan struct{}

	// passedAt is when the newest attempt that has passed began.
	passedAt time.Time
	// The misses are those of the attempts that began after it.
	misses                 int
	missingSince, lastMiss time.Time
	cause                  string
}

func (s *taskState) failing() bool {
	return s.misses >= missesToFail && s.lastMiss.Sub(s.missingSince) >= timeToFail
}

func newRunner(ctx context.Context, start func(context.Context, probe.Task) attempt) *runner {
	return &runner{ctx: ctx, start: start, changed: make(chan struct{}, 1), tasks: map[probe.Task]*taskState{}}
}

func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// assign keeps what is known of the tasks that stay.
func (r *runner) assign(assignment probe.Assignment) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if assignment.Question == r.assignment.Question {
		return
	}
	r.assignment, r.askedAt = assignment, time.Now()
	for task, state := range r.tasks {
		if slices.Contains(assignment.Tasks, task) {
			signal(state.asked)
		} else {
			state.stop()
			delete(r.tasks, task)
		}
	}
	for _, task := range assignment.Tasks {
		if r.tasks[task] == nil {
			ctx, stop := context.WithCancel(r.ctx)
			r.tasks[task] = &taskState{stop: stop, asked: make(chan struct{}, 1)}
			go r.repeat(ctx, task, r.tasks[task])
		}
	}
	signal(r.changed)
}

// repeat lets attempts overlap, so that a loss shows before many timeouts have run out in turn.
func (r *runner) repeat(ctx context.Context, task probe.Task, state *taskState) {
	try := r.start(ctx, task)
	for ctx.Err() == nil {
		began := time.Now()
		go func() {
			ctx, cancel := context.WithTimeout(ctx, attemptTimeout)
			defer cancel()
			r.record(state, began, try(ctx))
		}()
		if asked := pause(ctx, retryInterval, state.asked); asked {
			continue
		}
		r.mu.Lock()
		retries := state.passedAt.Before(began) && state.misses < maxQuickRetries
		rest := interval(task.Kind, r.assignment.Relaxed) - retryInterval
		r.mu.Unlock()
		if !retries {
			pause(ctx, rest, state.asked)
		}
	}
}

// pause reports whether a signal has ended it early.
func pause(ctx context.Context, duration time.Duration, signals <-chan struct{}) bool {
	select {
	case <-signals:
		return true
	case <-ctx.Done():
	case <-time.After(duration):
	}
	return false
}

func (r *runner) record(state *taskState, began time.Time, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case began.Before(state.passedAt), errors.Is(err, errSkipped):
	case err == nil:
		state.passedAt, state.misses = began, 0
	default:
		if state.misses == 0 {
			state.missingSince, state.cause = began, causeOf(err)
		}
		state.misses, state.lastMiss = state.misses+1, time.Now()
	}
	signal(r.changed)
}

// report names no question until every task has a result from after it.
func (r *runner) report() probe.Report {
	r.mu.Lock()
	defer r.mu.Unlock()
	report := probe.Report{Question: r.assignment.Question}
	for _, task := range r.assignment.Tasks {
		switch state := r.tasks[task]; {
		case state.failing() && state.lastMiss.Sub(r.askedAt) >= recoveryTime:
			report.Failures = append(report.Failures, probe.Failure{Check: task.Check, Cause: state.cause})
		case state.passedAt.Before(r.askedAt):
			return probe.Report{}
		}
	}
	return report
}

// causeOf leaves out ports and addresses, so that a report changes only with what it says.
func causeOf(err error) string {
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return errno.Error()
	}
	if failure, ok := errors.AsType[net.Error](err); ok && failure.Timeout() {
		return "no answer"
	}
	if failure, ok := errors.AsType[*net.DNSError](err); ok && failure.IsNotFound {
		return "no such name"
	} else if ok {
		return "no usable answer"
	}
	return err.Error()
}

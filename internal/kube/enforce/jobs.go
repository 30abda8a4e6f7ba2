package enforce

import (
	"context"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

const (
	// HangsAfter is how long a job may take before others stop waiting for it.
	HangsAfter = 2 * time.Second
	// maxHanging bounds, for one queue, the jobs that have left their turn to others.
	maxHanging = 32
	// progressDelay lets a long queue report in batches.
	progressDelay = 200 * time.Millisecond
)

// urgency sorts jobs into queues, so that none waits behind one of another urgency.
type urgency int

const (
	// bulk is for a rollout's objects, and for audits.
	bulk urgency = iota
	// prompt is for an object that a watch has shown to change.
	prompt
	// again is for an object whose last request failed.
	again
)

func (u urgency) concurrency() int {
	if u == prompt {
		return 16
	}
	return 4
}

// queueKey has the kind in it, since admission webhooks are registered by kind, and so hang by kind.
type queueKey struct {
	kind    schema.GroupKind
	urgency urgency
}

type queue struct {
	waiting          []*job
	running, hanging int
}

type jobState int

const (
	queued jobState = iota
	reading
	writing
	stopped
	finished
)

// action is what a job is for.
type action int

const (
	write action = iota
	compare
	repair
	remove
	look
	other
)

// job is the requests for one object. An object has at most one job at a time.
type job struct {
	id      manifest.ID
	action  action
	hash    string
	urgency urgency
	// run sends the requests, and may write once mayWrite has returned true. It
	// returns what notes the result, which is called from the enforcer's goroutine.
	run func(ctx context.Context, mayWrite func() bool) (note func())

	// The rest is guarded by the runner's mutex.
	state     jobState
	hangs     bool
	startedAt time.Time
	cancel    context.CancelFunc
	done      chan struct{}
	note      func()
}

// runner runs jobs beside the caller. Its methods are for one goroutine.
type runner struct {
	ctx  context.Context
	wake func(after time.Duration)

	mu     sync.Mutex
	jobs   map[manifest.ID]*job
	queues map[queueKey]*queue
	// active counts the jobs that run and do not hang.
	active int
}

func newRunner(ctx context.Context, wake func(time.Duration)) *runner {
	return &runner{ctx: ctx, wake: wake, jobs: map[manifest.ID]*job{}, queues: map[queueKey]*queue{}}
}

// jobStatus is a copy of what may be known of a job.
type jobStatus struct {
	exists, queued, hangs bool
	urgency               urgency
}

func (r *runner) status(id manifest.ID) jobStatus {
	r.mu.Lock()
	defer r.mu.Unlock()
	j, ok := r.jobs[id]
	if !ok {
		return jobStatus{}
	}
	return jobStatus{exists: true, queued: j.state == queued, hangs: j.hangs, urgency: j.urgency}
}

// busy reports whether a job that does not hang is under way, or one has a result to be noted.
func (r *runner) busy() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.active > 0 {
		return true
	}
	for _, j := range r.jobs {
		if j.state == finished {
			return true
		}
	}
	return false
}

// add queues a job, unless its object has one that has started.
func (r *runner) add(j *job) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if old, ok := r.jobs[j.id]; ok {
		if old.state != queued {
			return
		}
		old.state = stopped
	}
	key := queueKey{j.id.GroupKind(), j.urgency}
	if r.queues[key] == nil {
		r.queues[key] = &queue{}
	}
	q := r.queues[key]
	r.jobs[j.id], q.waiting = j, append(q.waiting, j)
	r.fill(q, j.urgency)
}

// fill starts as many of a queue's jobs as it has room for.
func (r *runner) fill(q *queue, u urgency) {
	// A job that has failed before keeps its turn, or a webhook that is down would get ever more requests.
	excused := min(q.hanging, maxHanging)
	if u == again {
		excused = 0
	}
	for len(q.waiting) > 0 && q.running-excused < u.concurrency() {
		j := q.waiting[0]
		q.waiting[0], q.waiting = nil, q.waiting[1:]
		if j.state == queued {
			r.start(q, j)
		}
	}
}

func (r *runner) start(q *queue, j *job) {
	ctx, cancel := context.WithCancel(r.ctx)
	j.state, j.startedAt, j.cancel, j.done = reading, time.Now(), cancel, make(chan struct{})
	q.running++
	r.active++
	timer := time.AfterFunc(HangsAfter, func() { r.markHanging(q, j) })
	go func() {
		defer close(j.done)
		defer cancel()
		note := j.run(ctx, func() bool { return r.mayWrite(j) })
		timer.Stop()
		r.finish(q, j, note)
	}()
}

func (r *runner) mayWrite(j *job) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if j.state == reading {
		j.state = writing
	}
	return j.state == writing
}

func (r *runner) markHanging(q *queue, j *job) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if j.state == finished {
		return
	}
	j.hangs = true
	q.hanging++
	r.active--
	r.fill(q, j.urgency)
	r.wake(0)
}

func (r *runner) finish(q *queue, j *job, note func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	// A job that was stopped before it wrote has found out nothing.
	if j.state != stopped {
		j.note = note
	}
	j.state = finished
	if q.running--; j.hangs {
		q.hanging--
	} else {
		r.active--
	}
	r.fill(q, j.urgency)
	if q.running > q.hanging && j.urgency == bulk {
		r.wake(progressDelay)
	} else {
		r.wake(0)
	}
}

// collect notes the results of the jobs that have finished, and forgets those jobs.
func (r *runner) collect() {
	var notes []func()
	r.mu.Lock()
	for id, j := range r.jobs {
		if j.state == finished {
			delete(r.jobs, id)
			if j.note != nil {
				notes = append(notes, j.note)
			}
		}
	}
	r.mu.Unlock()
	for _, note := range notes {
		note()
	}
}

// stop ends the jobs that are no longer wanted, and returns once none of them can send a request.
// A write that is on its way gets its answer, unless it hangs, so that it does not land after the next.
func (r *runner) stop(wanted func(*job) bool) {
	var running []*job
	r.mu.Lock()
	for id, j := range r.jobs {
		switch {
		case j.state == finished || wanted(j):
		case j.state == queued:
			j.state = stopped
			delete(r.jobs, id)
		case j.state == writing:
			time.AfterFunc(HangsAfter-time.Since(j.startedAt), j.cancel)
			running = append(running, j)
		default:
			j.state = stopped
			j.cancel()
			running = append(running, j)
		}
	}
	r.mu.Unlock()
	for _, j := range running {
		<-j.done
	}
	if len(running) > 0 {
		r.collect()
	}
}

// backoff spaces the tries of one object. The zero value has seen no failure.
type backoff struct {
	failures int
	retryAt  time.Time
}

const (
	firstRetry = 100 * time.Millisecond
	lastRetry  = 15 * time.Second
)

// after returns the back-off after a request that has ended with err.
func (b backoff) after(err error) backoff {
	if err == nil {
		return backoff{}
	}
	return backoff{failures: b.failures + 1, retryAt: time.Now().Add(min(firstRetry<<min(b.failures, 10), lastRetry))}
}

// or returns the urgency of the next try.
func (b backoff) or(first urgency) urgency {
	if b.failures > 0 {
		return again
	}
	return first
}

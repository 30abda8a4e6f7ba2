package reports

import (
	"context"
	"math/rand/v2"
	"reflect"
	"sync"
	"time"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/git/source"
)

// Job says whose reports to read.
type Job struct {
	Repository
	Clusters []string
	Interval time.Duration
	// Token starts a new read whenever it changes.
	Token string
}

// Result is the newest read. The zero value means that none has ended.
type Result struct {
	Reports map[string]v1alpha1.FoundReport
	// Failure says why there are no Reports.
	Failure string
}

// Reader reads the reports of earlier waves beside the reconcile loop, for as long as a change waits for them.
type Reader struct {
	ctx      context.Context
	client   *source.Client
	finished func()

	mu     sync.Mutex
	job    *Job
	cancel context.CancelFunc
	result Result
}

// NewReader returns one that calls finished after each read, until ctx ends.
func NewReader(ctx context.Context, client *source.Client, finished func()) *Reader {
	return &Reader{ctx: ctx, client: client, finished: finished, cancel: func() {}}
}

// Follow sets the job, or with nil stops reading. It returns only what was read for this very job.
func (r *Reader) Follow(job *Job) Result {
	r.mu.Lock()
	defer r.mu.Unlock()
	if reflect.DeepEqual(job, r.job) {
		return r.result
	}
	r.cancel()
	if r.job, r.result = job, (Result{}); job != nil {
		var ctx context.Context
		ctx, r.cancel = context.WithCancel(r.ctx)
		go r.run(ctx, job)
	}
	return r.result
}

func (r *Reader) run(ctx context.Context, job *Job) {
	for ctx.Err() == nil {
		found, err := job.Earlier(ctx, r.client, job.Clusters)
		result := Result{Reports: found}
		if err != nil {
			result.Failure = explain(err)
		}
		r.mu.Lock()
		if r.job == job {
			r.result = result
		}
		r.mu.Unlock()
		r.finished()
		select {
		case <-ctx.Done():
		case <-time.After(max(job.Interval+rand.N(job.Interval/10+1), retryAfter(err))):
		}
	}
}

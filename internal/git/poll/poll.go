// Package poll follows a Git ref and renders each new commit. It runs beside the
// reconcile loop, so that a slow Git server or render never delays a repair.
package poll

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"reflect"
	"sync"
	"time"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/git/repo"
	"github.com/calico-gitops/calico-gitops/internal/git/source"
	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

const (
	firstRetry = 5 * time.Second
	lastRetry  = 5 * time.Minute
)

// Job says what to follow.
type Job struct {
	Request           source.Request
	Path              string
	Interval, Timeout time.Duration
	// Spread is the longest that a poll is put off, at random, after a push event or a failure.
	Spread time.Duration
	// Token is handed back with the results of polls that began after it was set.
	Token string
}

// sameSubject reports whether a commit found for one job holds for the other.
func (j Job) sameSubject(other Job) bool {
	a, b := j.Request, other.Request
	sameSource := j.Path == other.Path && a.URL == b.URL && a.Ref == b.Ref
	sameVerification := a.VerifyMode == b.VerifyMode && reflect.DeepEqual(a.Keys, b.Keys)
	return sameSource && sameVerification
}

// Commit is a fetched commit, and what it means for the cluster.
type Commit struct {
	Revision        source.Revision
	Author, Subject string
	Time            time.Time
	// PolledAt is when the poll that found it began.
	PolledAt time.Time
	// Render is nil if Err says what is wrong with the files.
	Render *manifest.Render
	Err    error
	// Inputs is the digest of the files that were read.
	Inputs string
	// SameRender holds its hash, and then those of the commits that were seen just before it and render the same.
	SameRender []string

	inputs repo.Inputs
}

// Result is the newest that is known. The zero value means that no poll has ended.
type Result struct {
	Token string
	// Commit outlives a failed poll.
	Commit *Commit
	Err    *source.Error
	// At is when the last poll began.
	At time.Time
}

// Renderer renders the cluster in a directory.
type Renderer func(tree repo.Tree, dir string) (*manifest.Render, error)

// Poller follows one job at a time.
type Poller struct {
	client   *source.Client
	render   Renderer
	finished func(Result)
	signal   chan struct{}

	mu     sync.Mutex
	job    *Job
	urgent bool
	// putOff means that a push event waits out the job's Spread.
	putOff bool
	cancel context.CancelFunc
	result Result
}

// New returns a poller that calls finished after each poll.
func New(client *source.Client, render Renderer, finished func(Result)) *Poller {
	return &Poller{client: client, render: render, finished: finished, signal: make(chan struct{}, 1), cancel: func() {}}
}

// Follow sets the job, or with nil stops polling, and returns the latest result.
// Any change of the job ends the poll under way and starts another.
func (p *Poller) Follow(job *Job) Result {
	p.mu.Lock()
	defer p.mu.Unlock()
	if reflect.DeepEqual(job, p.job) {
		return p.result
	}
	if job == nil || p.job == nil || !job.sameSubject(*p.job) {
		p.result = Result{}
	}
	p.job, p.urgent = job, true
	p.cancel()
	p.Trigger()
	return p.result
}

// Trigger asks for a poll soon. It does not override a server's Retry-After.
func (p *Poller) Trigger() {
	select {
	case p.signal <- struct{}{}:
	default:
	}
}

// NotePush asks for a poll within the job's Spread. Further events do not bring it forward.
func (p *Poller) NotePush() {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case p.job == nil || p.job.Spread <= 0:
		p.Trigger()
	case !p.putOff:
		p.putOff = true
		time.AfterFunc(rand.N(p.job.Spread), func() {
			p.mu.Lock()
			defer p.mu.Unlock()
			p.putOff = false
			p.Trigger()
		})
	}
}

// Start polls until ctx ends.
func (p *Poller) Start(ctx context.Context) error {
	defer p.client.Close()
	var due <-chan time.Time
	var notBefore time.Time
	for failures := 0; ; {
		select {
		case <-ctx.Done():
			return nil
		case <-p.signal:
		case <-due:
		}
		pollCtx, job, known := p.begin(ctx, notBefore)
		if job == nil {
			continue
		}
		result, current := p.finish(job, p.poll(pollCtx, *job, known))
		if !current || ctx.Err() != nil {
			continue
		}
		p.finished(result)
		if failures++; result.Err == nil {
			failures = 0
		}
		wait := pause(job.Interval, failures)
		if notBefore = (time.Time{}); result.Err != nil {
			notBefore = time.Now().Add(result.Err.RetryAfter)
			wait = max(wait, result.Err.RetryAfter) + rand.N(job.Spread+1)
		}
		// Jitter keeps a fleet from polling in step.
		due = time.After(wait + rand.N(wait/10+1))
	}
}

// pause is the time until the next poll. A failure is retried soon, then ever less often.
func pause(interval time.Duration, failures int) time.Duration {
	if failures == 0 {
		return interval
	}
	return min(min(interval, firstRetry)<<min(failures-1, 10), lastRetry, 10*interval)
}

// begin returns the job to poll for, or nil.
func (p *Poller) begin(ctx context.Context, notBefore time.Time) (context.Context, *Job, *Commit) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.job == nil || !p.urgent && time.Now().Before(notBefore) {
		return nil, nil, nil
	}
	p.urgent = false
	ctx, p.cancel = context.WithTimeout(ctx, p.job.Timeout)
	return ctx, p.job, p.result.Commit
}

// finish stores a result, unless the job has changed since.
func (p *Poller) finish(job *Job, result Result) (Result, bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.cancel()
	if job == p.job {
		p.result = result
	}
	return result, job == p.job
}

// internalFault describes a panic. What a repository holds must not end the process, and drift repair with it.
const internalFault = "calico-gitops has failed on this commit, which is a fault of its own: %v"

func (p *Poller) poll(ctx context.Context, job Job, known *Commit) (result Result) {
	result = Result{Token: job.Token, Commit: known, At: time.Now()}
	defer func() {
		if fault := recover(); fault != nil {
			result.Err = &source.Error{Reason: v1alpha1.ReasonGitUnavailable, Message: fmt.Sprintf(internalFault, fault)}
		}
	}()
	var revision source.Revision
	if known != nil {
		revision = known.Revision
	}
	job.Request.Path = job.Path
	snapshot, err := p.client.FetchIfChanged(ctx, job.Request, revision)
	if snapshot != nil {
		defer snapshot.Close()
		commit := p.read(snapshot, job.Path, known)
		// A file that did not arrive says nothing about the commit.
		if err = snapshot.Err(); err == nil {
			commit.PolledAt, commit.SameRender = result.At, sameRender(commit, known)
			result.Commit = commit
		}
	}
	if err != nil && !errors.As(err, &result.Err) {
		result.Err = &source.Error{Reason: v1alpha1.ReasonGitUnavailable, Message: err.Error()}
	}
	return result
}

func sameRender(commit, before *Commit) []string {
	const kept = 100
	hashes := []string{commit.Revision.Hash}
	if before != nil && before.Render != nil && commit.Render != nil && before.Render.Objects.Equal(commit.Render.Objects) {
		return append(hashes, before.SameRender[:min(len(before.SameRender), kept-1)]...)
	}
	return hashes
}

// read renders a snapshot, unless it holds the same inputs as the commit before.
func (p *Poller) read(snapshot *source.Snapshot, path string, before *Commit) (commit *Commit) {
	commit = &Commit{Revision: snapshot.Revision, Author: snapshot.Author, Subject: snapshot.Subject, Time: snapshot.Time}
	defer func() {
		if fault := recover(); fault != nil {
			commit.Err = diag.Problem{Position: diag.Position{File: path}, Message: fmt.Sprintf(internalFault, fault), Fix: "revert the commit, and report this"}
		}
	}()
	if before != nil && before.Err == nil && before.inputs.Unchanged(snapshot.Tree) {
		commit.Render, commit.Inputs, commit.inputs = before.Render, before.Inputs, before.inputs
		return commit
	}
	// Flux users write the path with a leading slash or dot.
	dir, err := repo.Join(".", "./"+path)
	if err != nil {
		commit.Err = diag.Problem{Field: "spec.source.path", Message: diag.Quote(path) + " " + err.Error(), Fix: "give a directory inside it"}
		return commit
	}
	tree, inputs := snapshot.Tree.Recording()
	commit.Render, commit.Err = p.render(tree, dir)
	commit.Inputs, commit.inputs = inputs.Digest(), inputs
	return commit
}

package enforce

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/calico-gitops/calico-gitops/internal/kube/preflight"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/rollout"
)

// dryRunJob asks one question of the API server until the answer is yes. A nil job has none.
type dryRunJob struct {
	key       string
	startedAt time.Time
	stop      context.CancelFunc
	answer    atomic.Pointer[preflight.Answer]
	// observed is the last answer that a step has had.
	observed *preflight.Answer
}

func (j *dryRunJob) result() *rollout.DryRunResult {
	if j == nil {
		return nil
	}
	if j.observed = j.answer.Load(); j.observed == nil {
		return nil
	}
	return &rollout.DryRunResult{Key: j.key, Err: j.observed.Err}
}

func (j *dryRunJob) busy() bool {
	return j != nil && j.observed == nil && time.Since(j.startedAt) < HangsAfter
}

// startDryRun replaces the job with one for dryRun, which may be nil.
func (e *Enforcer) startDryRun(dryRun *rollout.DryRun) {
	if dryRun != nil && e.dryRun != nil && e.dryRun.key == dryRun.Key {
		return
	}
	if last := e.dryRun; dryRun == nil && last != nil && last.observed != nil {
		e.prechecked = last.observed.Checked
	}
	e.dropDryRun()
	if dryRun == nil {
		return
	}
	ctx, stop := context.WithCancel(e.runner.ctx)
	e.dryRun = &dryRunJob{key: dryRun.Key, startedAt: time.Now(), stop: stop}
	seemNew := map[manifest.ID]bool{}
	for _, w := range dryRun.Writes {
		seemNew[w.ID] = e.seemsNew(w)
	}
	go e.runDryRun(ctx, e.dryRun, *dryRun, seemNew)
}

func (e *Enforcer) dropDryRun() {
	if e.dryRun != nil {
		e.dryRun.stop()
		e.dryRun = nil
	}
}

func (e *Enforcer) runDryRun(ctx context.Context, j *dryRunJob, dryRun rollout.DryRun, seemNew map[manifest.ID]bool) {
	for retry := (backoff{}); ; {
		answer := preflight.DryRun(ctx, e.applier, dryRun, seemNew)
		if ctx.Err() != nil {
			return
		}
		j.answer.Store(&answer)
		e.runner.wake(0)
		retry = retry.after(answer.Err)
		switch {
		case answer.Err == nil:
			return
		case answer.Refused == nil:
			sleep(ctx, time.Until(retry.retryAt))
		default:
			for sleep(ctx, preflight.RetryInterval) && preflight.StillRefused(ctx, e.applier, dryRun, *answer.Refused) {
				continue
			}
		}
	}
}

// sleep returns false if ctx ends first.
func sleep(ctx context.Context, duration time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(duration):
		return true
	}
}

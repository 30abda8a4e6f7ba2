package controllers

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/calico-gitops/calico-gitops/internal/git/poll"
	"github.com/calico-gitops/calico-gitops/internal/kube/apply"
	"github.com/calico-gitops/calico-gitops/internal/kube/preflight"
	"github.com/calico-gitops/calico-gitops/internal/rollout/state"
)

// How long a pass waits for a dry run. Before the first install no repair waits behind it.
const (
	dryRunPatience  = 500 * time.Millisecond
	installPatience = 5 * time.Second
)

var errChecking = errors.New("waiting for the API server's dry run")

// trial is one dry run. It runs beside the loop, since an admission webhook that
// hangs can hold each of its requests for half a minute.
type trial struct {
	key  string
	stop context.CancelFunc
	// meanwhile is what to report until done: how the trial before it failed, or errChecking.
	meanwhile error
	// reported means that a pass has had the answer.
	reported bool

	// done is closed once the fields below are set.
	done    chan struct{}
	at      time.Time
	checked map[string]*apply.Checked
	err     error
}

func (t *trial) finished() bool {
	select {
	case <-t.done:
		return true
	default:
		return false
	}
}

// spent reports whether to ask again. A refusal stands for a while, so that it is not repeated at every pass.
func (t *trial) spent() bool {
	if !t.finished() {
		return false
	}
	_, refused := errors.AsType[preflight.Refusal](t.err)
	return t.reported && !refused || time.Since(t.at) >= preflight.RetryInterval
}

// dryRun checks that the API server would take every stage, and that they can be stored.
func (r *reconciler) dryRun(ctx context.Context, s, next state.State, polled poll.Result) (map[string]*apply.Checked, error) {
	key := fmt.Sprint(next.Target.Objects.Digest(), s.InForce().Digest(), polled.Token)
	if last := r.trial; last == nil || last.key != key || last.spent() {
		r.dropTrial()
		r.trial = r.startTrial(ctx, key, s, next)
		if last != nil && last.key == key && last.err != nil {
			r.trial.meanwhile = last.err
		}
	}
	t := r.trial
	if !t.finished() {
		return nil, t.meanwhile
	}
	t.reported = true
	if t.err == nil {
		r.dropTrial()
	}
	return t.checked, t.err
}

// startTrial returns once the trial is done, or has taken too long.
func (r *reconciler) startTrial(ctx context.Context, key string, s, next state.State) *trial {
	ctx, stop := context.WithCancel(ctx)
	t := &trial{key: key, stop: stop, meanwhile: errChecking, done: make(chan struct{})}
	if err := r.store.Fits(next); err != nil {
		t.at, t.err = time.Now(), preflight.Refusal(err.Error())
		close(t.done)
		return t
	}
	go func() {
		defer close(t.done)
		t.checked, t.err = r.inspector.DryRun(ctx, s, next.Rollout.Stages)
		t.at = time.Now()
	}()
	patience := dryRunPatience
	if len(s.InForce()) == 0 {
		patience = installPatience
	}
	select {
	case <-t.done:
	case <-time.After(patience):
		go func() {
			<-t.done
			r.wake(0)
		}()
	}
	return t
}

func (r *reconciler) dropTrial() {
	if r.trial != nil {
		r.trial.stop()
		r.trial = nil
	}
}

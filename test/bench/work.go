package main

import (
	"context"
	"errors"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

// idlePoll is short, so that the idle time holds several polls of Git.
const idlePoll = 2 * time.Second

// install times from the creation of the side's resources until it reports Ready.
func (t *turn) install(ctx context.Context) error {
	hash, err := t.repo.Git("rev-parse", "HEAD")
	if err != nil {
		return err
	}
	err = t.watching(ctx, func(o ...*observer) error {
		return t.measure(ctx, firstInstall, func() error {
			for _, resource := range t.resources {
				if err := t.client.Create(ctx, resource.DeepCopy()); err != nil {
					return err
				}
			}
			return o[0].until(ctx, t.side.hasApplied(hash))
		}, func() error { return t.settle(ctx, hash) })
	}, t.applier())
	// The others are Ready before the pods are, and their start must not slow what comes next.
	return errors.Join(err, sleep(ctx, time.Second))
}

// changePool times from the trigger until the pool has the committed value.
func (t *turn) changePool(ctx context.Context) error {
	t.own.disableBGPExport = !t.own.disableBGPExport
	t.own.revision++
	hash, err := t.commit(ownDir, t.own)
	if err != nil {
		return err
	}
	pool := &unstructured.Unstructured{}
	pool.SetGroupVersionKind(manifest.IPPool.WithVersion("v1"))
	pool.SetName(poolName)
	changed := func(u *unstructured.Unstructured) bool {
		return lookup(u, "/spec/disableBGPExport") == t.own.disableBGPExport
	}
	return t.watching(ctx, func(o ...*observer) error {
		return t.measure(ctx, poolField,
			func() error { return t.triggerSource(ctx, o[0], changed) },
			func() error { return t.settle(ctx, hash) })
	}, pool)
}

func (t *turn) triggerSource(ctx context.Context, o *observer, done condition) error {
	if _, err := t.trigger(ctx, t.source()); err != nil {
		return err
	}
	return o.until(ctx, done)
}

// syncUnchanged times a look at Git and then at the cluster, as `flux reconcile --with-source` asks for.
func (t *turn) syncUnchanged(ctx context.Context) error {
	resources := slices.Compact([]*unstructured.Unstructured{t.source(), t.applier()})
	return t.watching(ctx, func(o ...*observer) error {
		return t.measure(ctx, noChange, func() error {
			for i, resource := range resources {
				isHandled, err := t.trigger(ctx, resource)
				if err == nil {
					err = o[i].until(ctx, isHandled)
				}
				if err != nil {
					return err
				}
			}
			return nil
		}, nil)
	}, resources...)
}

// changeOther times from the trigger until the side reports a commit that does not concern it.
func (t *turn) changeOther(ctx context.Context) error {
	t.other.disableBGPExport = !t.other.disableBGPExport
	hash, err := t.commit(otherDir, t.other)
	if err != nil {
		return err
	}
	return t.awaitApplied(ctx, otherCluster, hash)
}

// awaitApplied times from the trigger until the side reports a commit.
func (t *turn) awaitApplied(ctx context.Context, w work, hash string) error {
	return t.watching(ctx, func(o ...*observer) error {
		return t.measure(ctx, w,
			func() error { return t.triggerSource(ctx, o[0], t.side.hasApplied(hash)) },
			func() error { return t.settle(ctx, hash) })
	}, t.applier())
}

// rest leaves the side alone with its polls, and then reads its memory.
func (t *turn) rest(ctx context.Context) error {
	if err := t.patch(ctx, t.source(), t.side.pollEvery(idlePoll)); err != nil {
		return err
	}
	// The change of the interval is work too.
	if err := sleep(ctx, time.Second); err != nil {
		return err
	}
	if err := t.measure(ctx, idling, func() error { return sleep(ctx, t.idle) }, nil); err != nil {
		return err
	}
	now, nowErr := t.processes.memory("VmRSS")
	peak, peakErr := t.processes.memory("VmHWM")
	t.results.add(idling, resident, now)
	t.results.add(wholeTurn, resident, peak)
	return errors.Join(nowErr, peakErr, t.patch(ctx, t.source(), t.side.pollEvery(time.Hour)))
}

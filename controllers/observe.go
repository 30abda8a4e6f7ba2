package controllers

import (
	"context"
	"errors"
	"time"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/git/poll"
	"github.com/calico-gitops/calico-gitops/internal/git/source"
	"github.com/calico-gitops/calico-gitops/internal/kube/cluster"
	"github.com/calico-gitops/calico-gitops/internal/kube/preflight"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/report/status"
	"github.com/calico-gitops/calico-gitops/internal/rollout"
	"github.com/calico-gitops/calico-gitops/internal/rollout/health"
)

// observed is what one pass has read, for the machine and for status.
type observed struct {
	rollout.Observation
	polled   poll.Result
	usage    *status.Usage
	usageErr error
	// filling means that a watch has only just started, or is about to, and complete that every read has worked.
	filling, complete bool
}

// failure returns the requests that have failed, for which no watch will wake the loop.
func (o observed) failure() error {
	if o.Baseline == nil {
		return o.ClusterErr
	}
	if _, refused := errors.AsType[rollout.Refusal](o.Baseline.Err); refused {
		return o.ClusterErr
	}
	return errors.Join(o.ClusterErr, o.Baseline.Err)
}

// unlessFilling notes a watch that is starting, and returns any other error.
func (o *observed) unlessFilling(err error) error {
	o.complete = o.complete && err == nil
	if errors.Is(err, cluster.ErrFilling) {
		o.filling = true
		return nil
	}
	return err
}

func (r *reconciler) observe(ctx context.Context, sync *v1alpha1.NetworkSync, spec rollout.Spec) observed {
	o := observed{polled: r.follow(ctx, sync)}
	o.Source = sourceOf(o.polled)
	if o.Observation = r.load(ctx, sync, o.Observation); o.LoadErr != nil {
		return o
	}
	o.Work, o.complete = r.enforcer.Observe(), true
	r.view.BeginPass()

	r.observeProbes(ctx, sync, &o)

	var next *manifest.Render
	if rollout.NeedsBaseline(r.state, spec, o.Source) {
		next, o.Reports = o.Source.Commit.Render, r.readReports(ctx, sync, o.Source.Commit)
	} else {
		r.inspector.Forget()
		r.reportReader.Follow(nil)
	}
	if r.enforcer.CreatingKinds() && next == nil {
		o.filling, o.complete = true, false
		return o
	}
	var err error
	o.Cluster, err = r.readCluster(ctx, next)
	if o.ClusterErr = o.unlessFilling(err); o.Cluster == nil {
		return o
	}
	if next != nil {
		r.inspector.ReleasedByGardener = sync.Annotations[v1alpha1.ReleasedByGardenerAnnotation] == "true"
		r.readBaseline(ctx, spec, next, &o)
	}
	o.usage, err = r.collectUsage(ctx, o.Cluster.Facts)
	o.usageErr = o.unlessFilling(err)
	o.NoPodHasOldMTU = o.usage != nil && o.usage.PodsWithOldMTU == 0
	return o
}

// load brings the state up to date with what is stored, and with a save that has outlasted its pass.
func (r *reconciler) load(ctx context.Context, sync *v1alpha1.NetworkSync, obs rollout.Observation) rollout.Observation {
	news := r.keeper.load(ctx, sync.Status.StateSerial)
	obs.LoadErr, obs.Storing, obs.StoreErr, obs.Restored = news.loadErr, news.storing, news.storeErr, news.restoredBecause
	if news.saved != nil {
		r.adopt(*news.saved)
	}
	if news.replaced != nil {
		r.state = rollout.Loaded(*news.replaced)
		r.enforcer.Reset()
	}
	r.reporter.noteDamage(news.damage)
	return obs
}

// follow points the poller at the spec's source, and returns what it has found.
func (r *reconciler) follow(ctx context.Context, sync *v1alpha1.NetworkSync) poll.Result {
	job, err := r.inputs.job(ctx, sync)
	result := r.poller.Follow(job)
	if err != nil {
		return poll.Result{Token: requestToken(sync), Err: &source.Error{Reason: v1alpha1.ReasonAuthenticationFailed, Message: err.Error()}}
	}
	if pushedAt := sync.Annotations[pushedAtAnnotation]; pushedAt != r.pushedAt {
		r.pushedAt = pushedAt
		r.poller.NotePush()
	}
	return result
}

func sourceOf(polled poll.Result) rollout.Source {
	s := rollout.Source{PolledAt: polled.At, Request: polled.Token}
	if commit := polled.Commit; commit != nil {
		s.Commit = &rollout.Commit{Revision: commit.Revision.String(), SameRender: commit.SameRender, Inputs: commit.Inputs, Render: commit.Render, Err: commit.Err}
	}
	if err := polled.Err; err != nil {
		s.Failure = &rollout.Condition{Reason: err.Reason, Message: err.Error()}
	}
	return s
}

// readCluster starts every watch that it needs before it gives up on any, so that they fill side by side.
func (r *reconciler) readCluster(ctx context.Context, next *manifest.Render) (*rollout.Cluster, error) {
	facts, factsErr := preflight.Facts(ctx, r.view, r.state.State, next)
	workloads, workloadsErr := r.view.Workloads(ctx, r.state.InForce())
	nodes, nodesErr := r.view.Nodes(ctx)
	var filling error
	for _, err := range []error{factsErr, workloadsErr, nodesErr} {
		if errors.Is(err, cluster.ErrFilling) {
			filling = err
		} else if err != nil {
			return nil, err
		}
	}
	if filling != nil {
		return nil, filling
	}
	c := &rollout.Cluster{Facts: facts, Workloads: workloads, Nodes: make([]health.Node, len(nodes))}
	for i, node := range nodes {
		c.Nodes[i] = health.Node{Name: node.Name, Labels: node.Labels}
	}
	return c, nil
}

func (r *reconciler) readBaseline(ctx context.Context, spec rollout.Spec, next *manifest.Render, o *observed) {
	baseline := r.inspector.Baseline(ctx, r.state.State, next.Objects, o.Cluster.Facts, func(id manifest.ID) bool {
		return (!spec.RepairDrift || spec.Exempts(id, time.Now())) && r.enforcer.Drifted(id)
	})
	if _, refused := errors.AsType[rollout.Refusal](baseline.Err); refused {
		// No watch shows the end of every refusal.
		r.alarm.set(preflight.RetryInterval)
	} else if baseline.Err != nil && o.unlessFilling(baseline.Err) == nil {
		return
	}
	o.Baseline = &baseline
}

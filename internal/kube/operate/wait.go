package operate

import (
	"context"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
)

const pollInterval = 500 * time.Millisecond

var errSuspended = errors.New("the NetworkSync is suspended; run `calico-gitops resume` first")

// Follow shows the NetworkSync to see again and again, until see returns true
// or ctx ends. An API server that is away is reported to outage and waited for.
// It polls: one small read is cheap, and unlike a watch it cannot go silent.
func (c *Cluster) Follow(ctx context.Context, see func(*v1alpha1.NetworkSync) bool, outage func(error)) error {
	for first := true; ; first = false {
		sync, err := c.Find(ctx)
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case err == nil:
			if see(sync) {
				return nil
			}
		case first, errors.Is(err, ErrNotFound), apierrors.IsUnauthorized(err):
			return err
		default:
			outage(err)
		}
		select {
		case <-ctx.Done():
		case <-time.After(pollInterval):
		}
	}
}

// suspendTimeout is well above the time that a controller gives its last writes.
const suspendTimeout = 15 * time.Second

// AwaitSuspended reports whether the controller has confirmed that it writes nothing more.
// It does not wait for one that has never run, or has stopped renewing its lease.
func (c *Cluster) AwaitSuspended(ctx context.Context) (confirmed bool) {
	ctx, cancel := context.WithTimeout(ctx, suspendTimeout)
	defer cancel()
	// Any error leaves it unconfirmed.
	_ = c.Follow(ctx, func(sync *v1alpha1.NetworkSync) bool {
		ready := meta.FindStatusCondition(sync.Status.Conditions, v1alpha1.ConditionReady)
		if ready == nil {
			return true
		}
		confirmed = sync.Spec.Suspend && ready.ObservedGeneration >= sync.Generation
		return confirmed || c.LeaderWarning(ctx) != ""
	}, func(error) {})
	return confirmed
}

// Handled reports whether the status answers the request, or one that replaced it.
func Handled(sync *v1alpha1.NetworkSync, request string) bool {
	handled := sync.Status.LastHandledReconcileAt
	return sync.Status.ObservedGeneration >= sync.Generation && handled != "" &&
		(handled == request || handled == sync.Annotations[v1alpha1.RequestedAtAnnotation])
}

// Outcome reports whether a sync is over, for someone who waits until the
// deadline (zero: for ever), and if so whether it failed.
func Outcome(sync *v1alpha1.NetworkSync, deadline time.Time) (over bool, failure error) {
	conditions, plan := sync.Status.Conditions, sync.Status.Plan
	ready := meta.FindStatusCondition(conditions, v1alpha1.ConditionReady)
	held := plan != nil && plan.NotBefore != nil
	switch {
	case sync.Spec.Suspend:
		return true, errSuspended
	case ready == nil:
		return false, nil
	case meta.IsStatusConditionFalse(conditions, v1alpha1.ConditionSourceReady):
		// What runs may be fine, but the commit that the caller pushed was not read.
		return true, fmt.Errorf("the sync failed: %s", meta.FindStatusCondition(conditions, v1alpha1.ConditionSourceReady).Reason)
	case meta.IsStatusConditionTrue(conditions, v1alpha1.ConditionReady):
		return true, nil
	case meta.IsStatusConditionTrue(conditions, v1alpha1.ConditionStalled), ready.Reason == v1alpha1.ReasonUnhealthy:
		return true, fmt.Errorf("the sync failed: %s", ready.Reason)
	case held && !deadline.IsZero() && plan.NotBefore.After(deadline):
		return true, fmt.Errorf("the change waits until %s, which is past --timeout", plan.NotBefore.UTC().Format(time.RFC3339))
	}
	return false, nil
}

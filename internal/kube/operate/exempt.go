package operate

import (
	"context"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
)

// SetExemption releases an object from repair until then or, with the zero time, ends that.
// It drops the exemptions that have run out, and reports whether the object had one that has not.
func (c *Cluster) SetExemption(ctx context.Context, object string, until time.Time) (had bool, err error) {
	err = retry.RetryOnConflict(retry.DefaultRetry, func() error {
		sync, err := c.Find(ctx)
		if err != nil {
			return err
		}
		patch := client.MergeFromWithOptions(sync.DeepCopy(), client.MergeFromWithOptimisticLock{})
		isOfObject := func(e v1alpha1.Exemption) bool { return strings.EqualFold(e.Object, object) }
		exempt := slices.DeleteFunc(sync.Spec.Drift.Exempt, func(e v1alpha1.Exemption) bool { return e.Until.Time.Before(time.Now()) })
		had, exempt = slices.ContainsFunc(exempt, isOfObject), slices.DeleteFunc(exempt, isOfObject)
		if !until.IsZero() {
			exempt = append(exempt, v1alpha1.Exemption{Object: object, Until: metav1.NewTime(until)})
		}
		sync.Spec.Drift.Exempt = exempt
		return c.Patch(ctx, sync, patch)
	})
	return had, err
}

// AwaitExemption reports whether the controller has seen the spec, and if so whether it now leaves the object alone.
func (c *Cluster) AwaitExemption(ctx context.Context, object string) (answered, exempt bool) {
	ctx, cancel := context.WithTimeout(ctx, suspendTimeout)
	defer cancel()
	// Any error leaves it unanswered.
	_ = c.Follow(ctx, func(sync *v1alpha1.NetworkSync) bool {
		answered = sync.Status.ObservedGeneration >= sync.Generation
		exempt = slices.ContainsFunc(sync.Status.Exempt, func(name string) bool { return strings.EqualFold(name, object) })
		return answered
	}, func(error) {})
	return answered, exempt
}

package operate

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
)

// RequestRollback fills in who asks and when, and returns the request. With resume, the same write ends a suspension,
// so that nothing else is written in between.
func (c *Cluster) RequestRollback(ctx context.Context, request v1alpha1.RollbackRequest, resume bool) (v1alpha1.RollbackRequest, error) {
	sync, err := c.Find(ctx)
	if err != nil {
		return request, err
	}
	if sync.Spec.Suspend && !resume {
		return request, errors.New("the NetworkSync is suspended; pass --resume to roll back and let it write again")
	}
	// A rollback must not wait for a name.
	review := &authenticationv1.SelfSubjectReview{}
	_ = c.Create(ctx, review)
	request.By, request.At, request.UID = review.Status.UserInfo.Username, time.Now().UTC().Format(time.RFC3339Nano), sync.UID
	text, err := json.Marshal(request)
	if err != nil {
		return request, err
	}
	patch := client.MergeFrom(sync.DeepCopy())
	metav1.SetMetaDataAnnotation(&sync.ObjectMeta, v1alpha1.RollbackAnnotation, string(text))
	sync.Spec.Suspend = false
	return request, c.Patch(ctx, sync, patch)
}

// WithdrawRollback removes a request, so that a controller which comes back later does not act on it.
func (c *Cluster) WithdrawRollback(ctx context.Context) error {
	sync, err := c.Find(ctx)
	if err != nil {
		return err
	}
	patch := client.MergeFrom(sync.DeepCopy())
	delete(sync.Annotations, v1alpha1.RollbackAnnotation)
	return c.Patch(ctx, sync, patch)
}

// RollbackOutcome reports whether a rollback that has begun is over, and if so whether it failed.
func RollbackOutcome(sync *v1alpha1.NetworkSync) (over bool, failure error) {
	ready := meta.FindStatusCondition(sync.Status.Conditions, v1alpha1.ConditionReady)
	switch {
	case sync.Spec.Suspend:
		return true, errSuspended
	case ready == nil:
		return false, nil
	case ready.Reason == v1alpha1.ReasonRollingBack && !meta.IsStatusConditionTrue(sync.Status.Conditions, v1alpha1.ConditionStalled):
		return false, nil
	case ready.Reason == v1alpha1.ReasonRollingBack, ready.Reason == v1alpha1.ReasonHalted:
		return true, errors.New("the rollback has stalled")
	case sync.Status.Plan != nil && sync.Status.Plan.Stage > 0:
		return true, errors.New("a new commit has taken the rollback's place")
	}
	return true, nil
}

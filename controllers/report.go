package controllers

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/kube/drift"
	"github.com/calico-gitops/calico-gitops/internal/kube/enforce"
	"github.com/calico-gitops/calico-gitops/internal/kube/watch"
	"github.com/calico-gitops/calico-gitops/internal/report/metrics"
	"github.com/calico-gitops/calico-gitops/internal/report/notify"
)

// reporter writes status, once a pass, and announces what is new in it.
type reporter struct {
	client   client.Client
	events   events.EventRecorder
	metrics  *metrics.Metrics
	notifier *notify.Notifier

	// The cache may lag our last write, so status builds on what is kept here.
	uid     types.UID
	status  v1alpha1.NetworkSyncStatus
	drift   drift.Log
	written *v1alpha1.NetworkSync
}

func (r *reporter) forget() {
	r.uid, r.written = "", nil
	r.metrics.SetStatus(nil)
}

func (r *reporter) report(ctx context.Context, sync *v1alpha1.NetworkSync, o outcome, audienceErr error) error {
	if sync.UID != r.uid {
		r.uid, r.status, r.drift, r.written = sync.UID, sync.Status, sync.Status.Drift, nil
	}
	news := r.noteDrift(o.enforced)
	ready, previous := readiness(sync, o), r.status
	r.status = statusOf(sync, previous, o, ready, r.drift.Bounded(), warningsOf(o, audienceErr))
	r.announce(ctx, sync, previous, o, ready, news)

	stored := sync
	if r.written != nil && watch.Older(sync.ResourceVersion, r.written.ResourceVersion) {
		stored = r.written
	}
	shown := sync.DeepCopy()
	shown.Status = r.status
	r.metrics.SetStatus(shown)
	written, err := r.write(ctx, stored, r.status)
	if err == nil {
		r.written = written
	}
	return err
}

// noteDrift brings the log up to date, and returns the findings that are new.
func (r *reporter) noteDrift(enforced enforce.Result) (news []enforce.Finding) {
	if enforced.Drifted == nil {
		return nil
	}
	now := time.Now()
	for _, finding := range enforced.Found {
		var fresh bool
		if r.drift, fresh = r.drift.Found(finding.Record, now); fresh {
			news = append(news, finding)
		}
	}
	for _, object := range r.drift.Open() {
		if !enforced.Drifted[object] && (enforced.Err == nil || len(enforced.Found) > 0) {
			r.drift = r.drift.Gone(object, now)
		}
	}
	return news
}

// reportDuplicates stalls every NetworkSync but the first.
func (r *reporter) reportDuplicates(ctx context.Context, syncs []v1alpha1.NetworkSync) error {
	var errs error
	for i := 1; i < len(syncs); i++ {
		duplicate := &syncs[i]
		ready := verdict{reason: v1alpha1.ReasonDuplicate, message: fmt.Sprintf("NetworkSync %s already runs this cluster's Calico; delete one of the two", syncs[0].Name)}
		status := *duplicate.Status.DeepCopy()
		status.ObservedGeneration, status.LastHandledReconcileAt = duplicate.Generation, duplicate.Annotations[v1alpha1.RequestedAtAnnotation]
		setReadiness(&status, duplicate, ready)
		if readyReason(duplicate.Status) != ready.reason {
			r.tell(ctx, duplicate, ready, true)
		}
		_, err := r.write(ctx, duplicate, status)
		errs = errors.Join(errs, err)
	}
	return errs
}

// write replaces the stored status, unless it is the same.
func (r *reporter) write(ctx context.Context, stored *v1alpha1.NetworkSync, status v1alpha1.NetworkSyncStatus) (*v1alpha1.NetworkSync, error) {
	if equality.Semantic.DeepEqual(stored.Status, status) {
		return stored, nil
	}
	value, err := json.Marshal(status)
	if err != nil {
		return nil, err
	}
	// The test keeps this status off a new object of the same name.
	patch := fmt.Appendf(nil, `[{"op":"test","path":"/metadata/uid","value":%q},{"op":"add","path":"/status","value":%s}]`, stored.UID, value)
	written := &v1alpha1.NetworkSync{}
	written.Namespace, written.Name = stored.Namespace, stored.Name
	if err := r.client.Status().Patch(ctx, written, client.RawPatch(types.JSONPatchType, patch)); client.IgnoreNotFound(err) != nil {
		return nil, fmt.Errorf("write status: %w", err)
	}
	return written, nil
}

package controllers

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/kube/drift"
	"github.com/calico-gitops/calico-gitops/internal/kube/watch"
	"github.com/calico-gitops/calico-gitops/internal/report/metrics"
	"github.com/calico-gitops/calico-gitops/internal/report/notify"
	"github.com/calico-gitops/calico-gitops/internal/report/status"
	"github.com/calico-gitops/calico-gitops/internal/rollout"
	"github.com/calico-gitops/calico-gitops/internal/rollout/state"
)

// maxStatusDelay is how long status waits for requests under way, so that a quick sync costs one write of it.
const maxStatusDelay = 2 * time.Second

// reporter writes status, and announces what is new in it.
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

	// These are what has happened since the last report.
	postponedSince time.Time
	started        bool
	notices        []rollout.Condition
}

func (r *reporter) forget() {
	r.uid, r.written = "", nil
	r.metrics.SetStatus(nil)
}

// postpone returns how much longer the report is to wait.
func (r *reporter) postpone(busy bool) time.Duration {
	if !busy {
		return 0
	}
	if r.postponedSince.IsZero() {
		r.postponedSince = time.Now()
	}
	return maxStatusDelay - time.Since(r.postponedSince)
}

func (r *reporter) noteDamage(damage string) {
	if damage != "" {
		r.notices = append(r.notices, rollout.Condition{Reason: eventStateDamaged, Message: damage})
	}
}

func (r *reporter) noteTransition(before, after rollout.State) {
	r.started = r.started || after.Findings.Admission.Started
	if answer := after.Rollback; answer != nil && (before.Rollback == nil || before.Rollback.At != answer.At) {
		r.notices = append(r.notices, describeRollback(answer))
	}
	if after.Phase == state.Outdated && before.Phase != state.Outdated {
		r.notices = append(r.notices, rollout.Condition{Reason: eventStateOutdated, Message: status.OutdatedMessage(after.State)})
	}
}

func (r *reporter) report(ctx context.Context, in status.Input) error {
	sync := in.Sync
	if sync.UID != r.uid {
		r.uid, r.status, r.drift, r.written = sync.UID, sync.Status, sync.Status.Drift, nil
		r.status.HealthyRuns = status.WithoutOpenRuns(r.status.HealthyRuns)
	}
	in.Now, in.Started = time.Now(), r.started
	news := r.noteDrift(in)
	in.DriftLog = r.drift.Bounded()
	previous := r.status
	r.status = status.Project(previous, in)
	r.announce(ctx, previous, in, news)
	r.postponedSince, r.started, r.notices = time.Time{}, false, nil

	shown := sync.DeepCopy()
	shown.Status = r.status
	r.metrics.SetStatus(shown)
	// Once the cache has caught up it is believed again, also if its versions go backwards.
	if r.written != nil && !watch.Older(sync.ResourceVersion, r.written.ResourceVersion) {
		r.written = nil
	}
	stored := sync
	if r.written != nil {
		stored = r.written
	}
	written, err := r.write(ctx, stored, r.status)
	if written != nil {
		r.written = written
	}
	return err
}

// noteDrift brings the log up to date, and returns the findings that are new.
func (r *reporter) noteDrift(in status.Input) (news []drift.Finding) {
	report := in.Drift
	r.drift, news = r.drift.Add(report.Found, in.Now)
	if allCompared := !report.Incomplete && !in.Unreadable && len(in.State.InForce()) > 0; allCompared {
		r.drift = r.drift.CloseExcept(slices.Concat(report.Drifted, report.Unknown), in.Now)
	}
	return news
}

// reportDuplicates stalls every NetworkSync but the first.
func (r *reporter) reportDuplicates(ctx context.Context, syncs []v1alpha1.NetworkSync) error {
	var errs error
	for i := 1; i < len(syncs); i++ {
		duplicate := &syncs[i]
		ready := rollout.Condition{
			Reason:  v1alpha1.ReasonDuplicate,
			Message: fmt.Sprintf("NetworkSync %s already runs this cluster's Calico; delete one of the two", syncs[0].Name),
		}
		if readyReason(duplicate.Status) != ready.Reason {
			r.emitEvent(ctx, duplicate, ready, true)
		}
		_, err := r.write(ctx, duplicate, status.Duplicate(duplicate, ready, time.Now()))
		errs = errors.Join(errs, err)
	}
	return errs
}

// write replaces the stored status, unless it is the same. It returns the object if it has written it.
func (r *reporter) write(ctx context.Context, stored *v1alpha1.NetworkSync, next v1alpha1.NetworkSyncStatus) (*v1alpha1.NetworkSync, error) {
	if equality.Semantic.DeepEqual(stored.Status, next) {
		return nil, nil
	}
	value, err := json.Marshal(next)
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

func linesOf(err error) []string {
	if err == nil {
		return nil
	}
	return strings.Split(err.Error(), "\n")
}

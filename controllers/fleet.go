package controllers

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/git/reports"
	"github.com/calico-gitops/calico-gitops/internal/kube/operate"
	"github.com/calico-gitops/calico-gitops/internal/rollout"
)

// reportsRepository returns nil without spec.reports, or with an error.
func (in inputs) reportsRepository(ctx context.Context, sync *v1alpha1.NetworkSync) (*reports.Repository, error) {
	spec := sync.Spec.Reports
	if spec == nil {
		return nil, nil
	}
	repository := &reports.Repository{URL: spec.URL}
	var authErr, proxyErr, signErr, verifyErr error
	repository.Auth, authErr = in.secret(ctx, "spec.reports.secretRef", spec.SecretRef)
	repository.Proxy, proxyErr = in.secret(ctx, "spec.source.proxySecretRef", sync.Spec.Source.ProxySecretRef)
	repository.SignWith, signErr = in.secret(ctx, "spec.reports.signWith", spec.SignWith)
	repository.VerifyWith, verifyErr = in.secret(ctx, "spec.reports.verifyWith", spec.VerifyWith)
	if err := errors.Join(authErr, proxyErr, signErr, verifyErr); err != nil {
		return nil, err
	}
	return repository, nil
}

// readReports follows those of the earlier waves while there is a commit to decide on.
func (r *reconciler) readReports(ctx context.Context, sync *v1alpha1.NetworkSync, next *rollout.Commit) rollout.Reports {
	after := sync.Spec.Rollout.After
	if after == nil {
		r.reportReader.Follow(nil)
		return rollout.Reports{}
	}
	repository, err := r.inputs.reportsRepository(ctx, sync)
	if repository == nil {
		r.reportReader.Follow(nil)
		return rollout.Reports{Failure: cmp.Or(err, errNoReports).Error()}
	}
	result := r.reportReader.Follow(&reports.Job{
		Repository: *repository, Clusters: after.Clusters, Interval: max(sync.Spec.Source.Interval.Duration, minInterval),
		Token: requestToken(sync) + next.Revision,
	})
	return rollout.Reports{Found: result.Reports, Failure: result.Failure}
}

var errNoReports = errors.New("spec.reports is not set")

// publish offers the status that this pass has arrived at.
func (r *reconciler) publish(ctx context.Context, sync *v1alpha1.NetworkSync) {
	repository, _ := r.inputs.reportsRepository(ctx, sync) // status has the error
	if repository == nil {
		r.publisher.Stop()
		return
	}
	current := &v1alpha1.NetworkSync{Spec: sync.Spec, Status: r.reporter.status}
	r.alarm.set(time.Until(r.publisher.Offer(*repository, operate.ReportOf(current, time.Now()))))
}

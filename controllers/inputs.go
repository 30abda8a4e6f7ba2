package controllers

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/git/poll"
	"github.com/calico-gitops/calico-gitops/internal/git/source"
	"github.com/calico-gitops/calico-gitops/internal/kube/operate"
	"github.com/calico-gitops/calico-gitops/internal/report/notify"
	"github.com/calico-gitops/calico-gitops/internal/rollout"
	"github.com/calico-gitops/calico-gitops/internal/rollout/window"
)

// The least that a duration in the spec counts for, so that 0s cannot spin or fail every rollout.
const (
	minInterval = time.Second
	minTimeout  = time.Second
	minDeadline = time.Second
)

// inputs reads the NetworkSync and the Secrets that it names, from the cache.
type inputs struct {
	client    client.Reader
	namespace string
}

// syncs returns the NetworkSyncs, oldest first. Only the first is acted on.
func (in inputs) syncs(ctx context.Context) ([]v1alpha1.NetworkSync, error) {
	var list v1alpha1.NetworkSyncList
	err := in.client.List(ctx, &list, client.InNamespace(in.namespace))
	syncs := slices.DeleteFunc(list.Items, func(s v1alpha1.NetworkSync) bool { return s.DeletionTimestamp != nil })
	slices.SortFunc(syncs, operate.Precedence)
	return syncs, err
}

// secret returns a Secret's data, which is nil only for a nil ref or an error.
func (in inputs) secret(ctx context.Context, field string, ref *v1alpha1.SecretRef) (map[string][]byte, error) {
	if ref == nil {
		return nil, nil
	}
	secret := corev1.Secret{}
	err := in.client.Get(ctx, client.ObjectKey{Namespace: in.namespace, Name: ref.Name}, &secret)
	if apierrors.IsNotFound(err) {
		return nil, fmt.Errorf("%s: there is no Secret %q in namespace %s; create it", field, ref.Name, in.namespace)
	}
	if err == nil && secret.Data == nil {
		secret.Data = map[string][]byte{}
	}
	return secret.Data, err
}

func (in inputs) job(ctx context.Context, sync *v1alpha1.NetworkSync) (*poll.Job, error) {
	spec := sync.Spec.Source
	request := source.Request{URL: spec.URL, Ref: spec.Ref, Files: spec.Files}
	var authErr, proxyErr, keysErr error
	request.Auth, authErr = in.secret(ctx, "spec.source.secretRef", spec.SecretRef)
	request.Proxy, proxyErr = in.secret(ctx, "spec.source.proxySecretRef", spec.ProxySecretRef)
	if spec.Verify != nil {
		request.VerifyMode = spec.Verify.Mode
		request.Keys, keysErr = in.secret(ctx, "spec.source.verify.secretRef", &spec.Verify.SecretRef)
	}
	if err := errors.Join(authErr, proxyErr, keysErr); err != nil {
		return nil, err
	}
	return &poll.Job{
		Request: request, Path: spec.Path, Token: requestToken(sync), Spread: spec.Spread.Duration,
		Interval: max(spec.Interval.Duration, minInterval), Timeout: max(spec.Timeout.Duration, minTimeout),
	}, nil
}

// requestToken changes whenever someone asks for a poll.
func requestToken(sync *v1alpha1.NetworkSync) string {
	a := sync.Annotations
	return fmt.Sprintf("%q %q", a[v1alpha1.RequestedAtAnnotation], a[v1alpha1.RetryAtAnnotation])
}

// notifyConfig says who is notified. An error disables notifications only.
func (in inputs) notifyConfig(ctx context.Context, sync *v1alpha1.NetworkSync) (notify.Config, error) {
	var receiverErr, commitErr, webhookErr error
	if receiver := sync.Spec.Receiver; receiver != nil {
		var data map[string][]byte
		if data, receiverErr = in.secret(ctx, "spec.receiver.secretRef", &receiver.SecretRef); receiverErr == nil && len(data["token"]) == 0 {
			receiverErr = fmt.Errorf("spec.receiver.secretRef: Secret %q has no key token, so push events are refused; add it", receiver.SecretRef.Name)
		}
	}
	spec := sync.Spec.Notify
	if spec == nil {
		return notify.Config{}, receiverErr
	}
	config := notify.Config{Cluster: cmp.Or(spec.Cluster, path.Base(sync.Spec.Source.Path)), SourceURL: sync.Spec.Source.URL}
	if spec.CommitStatus != nil {
		if config.CommitSecret, commitErr = in.secret(ctx, "spec.notify.commitStatus.secretRef", &spec.CommitStatus.SecretRef); commitErr == nil {
			config.CommitStatus = spec.CommitStatus
		}
	}
	if spec.Webhook != nil {
		config.WebhookSecret, webhookErr = in.secret(ctx, "spec.notify.webhook.secretRef", &spec.Webhook.SecretRef)
	}
	return config, errors.Join(receiverErr, commitErr, webhookErr)
}

// specOf says what a NetworkSync asks of the rollout machine.
func specOf(sync *v1alpha1.NetworkSync) rollout.Spec {
	spec := rollout.Spec{
		Suspend:       sync.Spec.Suspend,
		RepairDrift:   sync.Spec.Drift.Mode != v1alpha1.DriftReport,
		HaltOnFailure: sync.Spec.Rollout.OnFailure == v1alpha1.OnFailureHalt,
		Delay:         sync.Spec.Source.Delay.Duration,
		Deadline:      max(sync.Spec.Rollout.ProgressDeadline.Duration, minDeadline),
		Request:       requestToken(sync),
		Retry:         sync.Annotations[v1alpha1.RetryAtAnnotation],
		Exempt:        sync.Spec.Drift.Exempt,
		Probes:        probeSpecOf(sync),
		Canary:        canarySpecOf(sync),
		After:         sync.Spec.Rollout.After,
		Cluster:       operate.ClusterName(sync),
	}
	spec.Windows, spec.WindowsErr = window.Parse(sync.Spec.Rollout.Windows)
	return spec
}

// rollbackRequestOf returns nil for a request that was made of another NetworkSync, which this one is a copy of.
func rollbackRequestOf(sync *v1alpha1.NetworkSync) (*v1alpha1.RollbackRequest, error) {
	text, asked := sync.Annotations[v1alpha1.RollbackAnnotation]
	if !asked {
		return nil, nil
	}
	var request v1alpha1.RollbackRequest
	if err := json.Unmarshal([]byte(text), &request); err != nil || request.At == "" || len(request.At) > 100 {
		return nil, fmt.Errorf("the annotation %s is no request, and is ignored; run calico-gitops rollback", v1alpha1.RollbackAnnotation)
	}
	if request.UID != sync.UID {
		return nil, nil
	}
	return &request, nil
}

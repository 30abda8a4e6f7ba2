// Package operate reads and changes a cluster's NetworkSync from outside the controller.
package operate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
)

const (
	fieldManager = "calico-gitops-cli"
	leaseName    = "calico-gitops"
	// Well above the lease's duration, since the local clock may differ from the cluster's.
	staleLease     = time.Minute
	requestTimeout = 30 * time.Second
)

// ErrNotFound means that the namespace holds no NetworkSync.
var ErrNotFound = errors.New("no NetworkSync")

// Cluster is a client, and the namespace in which the controller runs.
type Cluster struct {
	client.Client
	Namespace string
}

// Connect makes no request.
func Connect(config *rest.Config, namespace string) (*Cluster, error) {
	scheme := runtime.NewScheme()
	if err := errors.Join(clientgoscheme.AddToScheme(scheme), v1alpha1.AddToScheme(scheme)); err != nil {
		return nil, err
	}
	config = rest.CopyConfig(config)
	config.Timeout = requestTimeout
	c, err := client.New(config, client.Options{Scheme: scheme})
	if err != nil {
		return nil, err
	}
	return &Cluster{Client: client.WithFieldOwner(c, fieldManager), Namespace: namespace}, nil
}

// Find returns the NetworkSync that is in force: of several, the oldest.
func (c *Cluster) Find(ctx context.Context) (*v1alpha1.NetworkSync, error) {
	var list v1alpha1.NetworkSyncList
	err := c.List(ctx, &list, client.InNamespace(c.Namespace))
	if err != nil && !meta.IsNoMatchError(err) && !apierrors.IsNotFound(err) {
		return nil, fmt.Errorf("read the NetworkSync: %w", err)
	}
	if len(list.Items) == 0 {
		return nil, fmt.Errorf("%w in namespace %s; create one with `calico-gitops install --url URL --path DIR`", ErrNotFound, c.Namespace)
	}
	return new(slices.MinFunc(list.Items, Precedence)), nil
}

// Precedence orders NetworkSyncs so that the one in force comes first.
func Precedence(a, b v1alpha1.NetworkSync) int {
	// Creation times are whole seconds, so in a tie the one at work stays.
	idle := func(s v1alpha1.NetworkSync) int {
		if s.Status.LastAttemptedRevision == "" {
			return 1
		}
		return 0
	}
	return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(idle(a), idle(b)), cmp.Compare(a.Name, b.Name))
}

// SetSuspend sets spec.suspend, and reports whether that was a change.
func (c *Cluster) SetSuspend(ctx context.Context, suspend bool) (changed bool, err error) {
	sync, err := c.Find(ctx)
	if err != nil || sync.Spec.Suspend == suspend {
		return false, err
	}
	patch := fmt.Appendf(nil, `{"spec":{"suspend":%t}}`, suspend)
	return true, c.Patch(ctx, sync, client.RawPatch(types.MergePatchType, patch))
}

// Request asks for a sync, and returns the value that status will echo.
func (c *Cluster) Request(ctx context.Context, retry bool) (string, error) {
	sync, err := c.Find(ctx)
	if err != nil {
		return "", err
	}
	if sync.Spec.Suspend {
		return "", errSuspended
	}
	patch := client.MergeFrom(sync.DeepCopy())
	request := time.Now().UTC().Format(time.RFC3339Nano)
	metav1.SetMetaDataAnnotation(&sync.ObjectMeta, v1alpha1.RequestedAtAnnotation, request)
	if retry {
		metav1.SetMetaDataAnnotation(&sync.ObjectMeta, v1alpha1.RetryAtAnnotation, request)
	}
	return request, c.Patch(ctx, sync, patch)
}

// LeaderWarning says so when the controller has stopped renewing its lease, since
// status then looks current but is not. Without a lease to read, it returns "".
func (c *Cluster) LeaderWarning(ctx context.Context) string {
	var lease coordinationv1.Lease
	if c.Get(ctx, client.ObjectKey{Namespace: c.Namespace, Name: leaseName}, &lease) != nil {
		return ""
	}
	renewed := lease.Spec.RenewTime
	if renewed == nil || time.Since(renewed.Time) < staleLease {
		return ""
	}
	return fmt.Sprintf("No controller has led since %s, so the status may be out of date; see `kubectl -n %s get pods`.",
		renewed.UTC().Format(time.RFC3339), c.Namespace)
}

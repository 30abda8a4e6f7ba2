// Package gardener serves Gardener's Network resources in a seed. It installs the controller and a NetworkSync in each
// shoot, through a ManagedResource, and reports what becomes of them.
package gardener

import (
	"context"
	"maps"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/calico-gitops/calico-gitops/internal/gardener/api"
)

// Name is that of the extension, and of what it makes in a shoot's namespace.
const Name = "extension-calico-gitops"

const (
	heartbeatLease    = "gardener-extension-heartbeat"
	heartbeatInterval = 30 * time.Second
	// healthWorkers is high, since most of a check is the wait for a shoot.
	healthWorkers = 25
)

// Options configures the extension.
type Options struct {
	// Type is the spec.type of the Networks that it serves.
	Type string
	// Image is the one that shoots run.
	Image string
	// Namespace is the extension's own.
	Namespace string
	// ShootServer is the URL of a shoot's API server, in which {namespace} stands for its namespace in the seed.
	ShootServer             string
	MaxConcurrentReconciles int
	HealthInterval          time.Duration
}

func (o Options) serves(network *api.Network) bool {
	return network.Spec.Type == o.Type && (network.Spec.Class == "" || network.Spec.Class == "shoot")
}

// Scheme holds the kinds that the extension uses in the seed.
func Scheme() (*runtime.Scheme, error) {
	scheme := runtime.NewScheme()
	api.AddToScheme(scheme)
	return scheme, clientgoscheme.AddToScheme(scheme)
}

// Setup adds the extension to a manager.
func Setup(mgr manager.Manager, options Options) error {
	// A seed has far too many Secrets and ManagedResources for a cache.
	seed, err := client.New(mgr.GetConfig(), client.Options{HTTPClient: mgr.GetHTTPClient(), Scheme: mgr.GetScheme(), Mapper: mgr.GetRESTMapper()})
	if err != nil {
		return err
	}
	isRequested := predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
		before, after := e.ObjectOld.GetAnnotations(), e.ObjectNew.GetAnnotations()
		return after[operationAnnotation] != "" && !maps.Equal(before, after)
	}}
	err = builder.ControllerManagedBy(mgr).Named("network").
		For(&api.Network{}, builder.WithPredicates(predicate.Or(predicate.GenerationChangedPredicate{}, isRequested))).
		Watches(&api.Cluster{}, handler.EnqueueRequestsFromMapFunc(networkOf), builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		WithOptions(controller.Options{
			MaxConcurrentReconciles: options.MaxConcurrentReconciles, ReconciliationTimeout: time.Minute,
			RateLimiter: workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](time.Second, time.Minute),
		}).
		Complete(operations{options, seed})
	if err != nil {
		return err
	}
	hasNewOperation := predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
		return e.ObjectOld.(*api.Network).Status.LastOperation != e.ObjectNew.(*api.Network).Status.LastOperation
	}}
	err = builder.ControllerManagedBy(mgr).Named("network-health").
		For(&api.Network{}, builder.WithPredicates(hasNewOperation)).
		WithOptions(controller.Options{MaxConcurrentReconciles: healthWorkers, ReconciliationTimeout: time.Minute}).
		Complete(healthCheck{options, seed, mgr.GetCache()})
	if err != nil {
		return err
	}
	return mgr.Add(manager.RunnableFunc(func(ctx context.Context) error {
		wait.UntilWithContext(ctx, func(ctx context.Context) { renewHeartbeat(ctx, seed, options.Namespace) }, heartbeatInterval)
		return nil
	}))
}

func networkOf(_ context.Context, cluster client.Object) []reconcile.Request {
	return []reconcile.Request{{NamespacedName: client.ObjectKey{Namespace: cluster.GetName(), Name: cluster.(*api.Cluster).Spec.Shoot.Name}}}
}

// renewHeartbeat tells gardenlet that the conditions are current.
func renewHeartbeat(ctx context.Context, seed client.Client, namespace string) {
	lease := &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: heartbeatLease}}
	if _, err := controllerutil.CreateOrUpdate(ctx, seed, lease, func() error {
		lease.Spec = coordinationv1.LeaseSpec{HolderIdentity: new(Name), RenewTime: new(metav1.NowMicro()), LeaseDurationSeconds: new(int32(heartbeatInterval.Seconds()))}
		return nil
	}); err != nil {
		log.FromContext(ctx).Error(err, "Cannot renew the heartbeat")
	}
}

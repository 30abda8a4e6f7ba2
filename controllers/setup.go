// Package controllers holds the NetworkSync controller.
package controllers

import (
	"context"
	"net/http"
	"runtime/debug"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/transport"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	ctrlmetrics "sigs.k8s.io/controller-runtime/pkg/metrics"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	ctrlsource "sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/git/poll"
	"github.com/calico-gitops/calico-gitops/internal/git/reports"
	"github.com/calico-gitops/calico-gitops/internal/git/source"
	"github.com/calico-gitops/calico-gitops/internal/kube/apply"
	"github.com/calico-gitops/calico-gitops/internal/kube/cluster"
	"github.com/calico-gitops/calico-gitops/internal/kube/enforce"
	"github.com/calico-gitops/calico-gitops/internal/kube/preflight"
	"github.com/calico-gitops/calico-gitops/internal/kube/probes"
	"github.com/calico-gitops/calico-gitops/internal/kube/store"
	"github.com/calico-gitops/calico-gitops/internal/report/metrics"
	"github.com/calico-gitops/calico-gitops/internal/report/notify"
	"github.com/calico-gitops/calico-gitops/internal/rollout"
)

// Options configures the controller.
type Options struct {
	// Namespace holds the NetworkSync, its Secrets and the stored state. The
	// manager's cache should be limited to it.
	Namespace string
	// WorkDir holds fetched commits. Default: the temporary directory.
	WorkDir string
	// MaxRepositoryBytes limits what one fetch brings. Default: 512 MiB.
	MaxRepositoryBytes int64
	// WebhookBindAddress is where push events are received. Default: nowhere.
	WebhookBindAddress string
	// Fence wraps the transport of every write, to stop those of a replica that no longer leads.
	Fence transport.WrapperFunc
}

// requestTimeout is longer than the API server gives a write.
const requestTimeout = 40 * time.Second

// maxReportBytes is far more than the reports of the clusters that one can wait for.
const maxReportBytes = 32 << 20

// Setup adds the controller to a manager. Its watches end with ctx.
func Setup(ctx context.Context, mgr manager.Manager, options Options) error {
	alarm := &alarm{}
	r, err := newReconciler(ctx, mgr, options, alarm)
	if err != nil {
		return err
	}
	runnables := []manager.Runnable{r.poller, r.publisher, r.reporter.notifier}
	if options.WebhookBindAddress != "" {
		runnables = append(runnables, newWebhookServer(ctx, mgr, options, r.poller))
	}
	for _, runnable := range runnables {
		if err := mgr.Add(runnable); err != nil {
			return err
		}
	}
	// There is one cluster, so every event is the same request, and passes never overlap.
	everything := handler.EnqueueRequestsFromMapFunc(func(context.Context, client.Object) []reconcile.Request { return []reconcile.Request{{}} })
	return builder.ControllerManagedBy(mgr).Named("networksync").
		Watches(&v1alpha1.NetworkSync{}, everything, builder.WithPredicates(predicate.Or(predicate.GenerationChangedPredicate{}, predicate.AnnotationChangedPredicate{}))).
		Watches(&corev1.Secret{}, everything).
		WatchesRawSource(ctrlsource.Func(alarm.connect)).
		WithOptions(controller.Options{
			RateLimiter: workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](100*time.Millisecond, 15*time.Second),
		}).
		Complete(r)
}

func newReconciler(ctx context.Context, mgr manager.Manager, options Options, alarm *alarm) (*reconciler, error) {
	wake := alarm.set
	view, err := cluster.NewView(ctx, mgr.GetConfig(), mgr.GetHTTPClient(), mgr.GetRESTMapper(), wake)
	if err != nil {
		return nil, err
	}
	discoveryClient, err := discovery.NewDiscoveryClientForConfigAndClient(mgr.GetConfig(), mgr.GetHTTPClient())
	if err != nil {
		return nil, err
	}
	live, err := newLiveClient(mgr, options.Fence)
	if err != nil {
		return nil, err
	}
	applier := &apply.Applier{Client: live, Discovery: discoveryClient}
	counters := metrics.New(ctrlmetrics.Registry)
	git := source.NewClient(source.Options{Dir: options.WorkDir, MaxBytes: options.MaxRepositoryBytes})
	reportsGit := source.NewClient(source.Options{Dir: options.WorkDir, MaxBytes: maxReportBytes})
	return &reconciler{
		machine: rollout.Machine{Provider: rollout.Calico{}},
		inputs:  inputs{client: mgr.GetClient(), namespace: options.Namespace},
		poller: poll.New(git, renderCommit, func(result poll.Result) {
			if result.Err != nil {
				counters.CountGitError(result.Err.Reason)
			}
			wake(0)
		}),
		keeper:    &stateKeeper{store: store.New(live, mgr.GetCache(), options.Namespace), alarm: alarm},
		view:      view,
		inspector: preflight.NewInspector(applier, view),
		enforcer:  enforce.New(ctx, applier, view, wake),
		probes:    probes.New(ctx, live, options.Namespace, wake),
		reporter: &reporter{
			client: live, events: mgr.GetEventRecorder(apply.FieldManager),
			metrics: counters, notifier: notify.New(mgr.GetLogger().WithName("notify")),
		},
		alarm:        alarm,
		freeMemory:   time.AfterFunc(quietAfter, debug.FreeOSMemory),
		publisher:    reports.NewPublisher(reportsGit, func() { wake(0) }),
		reportReader: reports.NewReader(ctx, reportsGit, func() { wake(0) }),
	}, nil
}

// newLiveClient returns the client for all that a pass does not read from a cache.
func newLiveClient(mgr manager.Manager, fence transport.WrapperFunc) (client.Client, error) {
	httpClient := &http.Client{Transport: mgr.GetHTTPClient().Transport, Timeout: requestTimeout}
	if fence != nil {
		httpClient.Transport = fence(httpClient.Transport)
	}
	return client.New(mgr.GetConfig(), client.Options{HTTPClient: httpClient, Scheme: mgr.GetScheme(), Mapper: mgr.GetRESTMapper()})
}

// alarm lets any goroutine ask for a pass. Of several requests the earliest counts.
type alarm struct {
	queue atomic.Pointer[workqueue.TypedRateLimitingInterface[reconcile.Request]]
}

func (a *alarm) connect(_ context.Context, queue workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
	a.queue.Store(&queue)
	return nil
}

func (a *alarm) set(after time.Duration) {
	if queue := a.queue.Load(); queue != nil {
		(*queue).AddAfter(reconcile.Request{}, after)
	}
}

func (a *alarm) resetBackoff() {
	if queue := a.queue.Load(); queue != nil {
		(*queue).Forget(reconcile.Request{})
	}
}

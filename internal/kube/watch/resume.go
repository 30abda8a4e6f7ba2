package watch

import (
	"context"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	kwatch "k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	"k8s.io/utils/ptr"
)

// resumeGuard makes a reflector list again where etcd may have been restored. Resource versions then
// go backwards, and a watch that resumes from its old one is accepted and stays silent.
type resumeGuard struct {
	// version returns the API server's current resource version.
	version func(context.Context) (string, error)
	// endsAt is when the open watch runs out by itself. It is zero after a list.
	endsAt time.Time
	// lost means that the API server has been away since the last list.
	lost bool
}

type watchFunc = func(context.Context, metav1.ListOptions) (kwatch.Interface, error)

// listed notes that a list is about to replace all that is known.
func (g *resumeGuard) listed() { g.endsAt, g.lost = time.Time{}, false }

func (g *resumeGuard) watch(ctx context.Context, options metav1.ListOptions, open watchFunc) (kwatch.Interface, error) {
	if ptr.Deref(options.SendInitialEvents, false) {
		// This is a list. With no version it is a consistent one.
		options.ResourceVersion = ""
		g.listed()
	} else if !g.mayResume(ctx, options.ResourceVersion) {
		return nil, apierrors.NewResourceExpired("the API server was away, or has gone back in time")
	}
	started := time.Now()
	events, err := open(ctx, options)
	g.lost = err != nil && !apierrors.IsTooManyRequests(err)
	if err == nil {
		g.endsAt = started.Add(time.Duration(ptr.Deref(options.TimeoutSeconds, 0)) * time.Second)
	}
	return events, err
}

func (g *resumeGuard) mayResume(ctx context.Context, from string) bool {
	if g.lost {
		return false
	}
	if wasCut := time.Now().Before(g.endsAt); !wasCut {
		return true
	}
	current, err := g.version(ctx)
	return err == nil && !Older(current, from)
}

// versionOf asks for the shortest list there is.
func versionOf[List runtime.Object](list func(context.Context, metav1.ListOptions) (List, error)) func(context.Context) (string, error) {
	return func(ctx context.Context) (string, error) {
		page, err := list(ctx, metav1.ListOptions{Limit: 1})
		if err != nil {
			return "", err
		}
		return meta.NewAccessor().ResourceVersion(page)
	}
}

// NewInformer is cache.NewSharedIndexInformer for an informer that survives a restore of etcd.
func NewInformer(source cache.ListerWatcher, example runtime.Object, resync time.Duration, indexers cache.Indexers) cache.SharedIndexInformer {
	inner := cache.ToListerWatcherWithContext(source)
	guard := &resumeGuard{version: versionOf(inner.ListWithContext)}
	return cache.NewSharedIndexInformer(&cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			options.ResourceVersion = ""
			guard.listed()
			return inner.ListWithContext(ctx, options)
		},
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (kwatch.Interface, error) {
			return guard.watch(ctx, options, inner.WatchWithContext)
		},
	}, example, resync, indexers)
}

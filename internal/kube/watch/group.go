package watch

import (
	"context"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metainternalversion "k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/apimachinery/pkg/util/wait"
	kwatch "k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	"k8s.io/utils/ptr"
)

const pageSize = 500

// Client is the part of a typed, dynamic or metadata client that a table needs.
type Client[List runtime.Object] interface {
	List(context.Context, metav1.ListOptions) (List, error)
	Watch(context.Context, metav1.ListOptions) (kwatch.Interface, error)
}

// Query says what a table holds.
type Query[Object metav1.Object, Row any] struct {
	// Name identifies the table in its group, and in errors.
	Name     string
	Selector string
	Project  func(Object) Row
	// Changed is called, from another goroutine, when a row changes.
	Changed func()
}

// Group runs tables on demand. It is for one goroutine.
type Group struct {
	ctx    context.Context
	tables map[string]*running
}

type running struct {
	table any
	stop  context.CancelFunc
	used  bool
}

// NewGroup returns a group whose tables end with ctx.
func NewGroup(ctx context.Context) *Group {
	return &Group{ctx: ctx, tables: map[string]*running{}}
}

// Sweep stops the tables that were not opened since the last sweep.
func (g *Group) Sweep() {
	for name, r := range g.tables {
		if !r.used {
			r.stop()
			delete(g.tables, name)
		}
		r.used = false
	}
}

// Stop ends every table.
func (g *Group) Stop() {
	for _, r := range g.tables {
		r.stop()
	}
	clear(g.tables)
}

// Open returns the table of that name, and starts it if need be.
func Open[List runtime.Object, Object metav1.Object, Row any](g *Group, client Client[List], query Query[Object, Row]) *Table[Row] {
	if r, ok := g.tables[query.Name]; ok {
		r.used = true
		return r.table.(*Table[Row])
	}
	table := newTable[Row](query.Changed)
	ctx, stop := context.WithCancel(g.ctx)
	g.tables[query.Name] = &running{table: table, stop: stop, used: true}

	f := feed[List, Object, Row]{client: client, query: query, sink: sink[Row]{table}, guard: &resumeGuard{version: versionOf(client.List)}}
	reflector := cache.NewReflectorWithOptions(
		&cache.ListWatch{ListWithContextFunc: f.list, WatchFuncWithContext: f.watch}, nil, f.sink,
		cache.ReflectorOptions{
			Name: query.Name, TypeDescription: query.Name,
			// The default waits up to a minute, and drift goes unseen for that long.
			Backoff: &wait.Backoff{Duration: 200 * time.Millisecond, Factor: 2, Jitter: 0.5, Steps: 6, Cap: 5 * time.Second},
		})
	go reflector.RunWithContext(ctx)
	return table
}

// feed projects objects as they arrive.
type feed[List runtime.Object, Object metav1.Object, Row any] struct {
	client Client[List]
	query  Query[Object, Row]
	sink   sink[Row]
	guard  *resumeGuard
}

func (f feed[List, Object, Row]) project(object Object) runtime.Object {
	return &item[Row]{
		ObjectMeta: metav1.ObjectMeta{Namespace: object.GetNamespace(), Name: object.GetName(), ResourceVersion: object.GetResourceVersion()},
		row:        f.query.Project(object),
	}
}

// list always pages: an API server answers resource version 0 in one piece.
func (f feed[List, Object, Row]) list(ctx context.Context, _ metav1.ListOptions) (runtime.Object, error) {
	f.guard.listed()
	f.sink.listing()
	all := &metainternalversion.List{}
	options := metav1.ListOptions{LabelSelector: f.query.Selector, Limit: pageSize}
	for {
		page, err := f.client.List(ctx, options)
		if err != nil {
			f.sink.fail(err)
			return nil, err
		}
		if err := meta.EachListItem(page, func(object runtime.Object) error {
			all.Items = append(all.Items, f.project(object.(Object)))
			return nil
		}); err != nil {
			return nil, err
		}
		listMeta, err := meta.ListAccessor(page)
		if err != nil {
			return nil, err
		}
		if all.ResourceVersion, options.Continue = listMeta.GetResourceVersion(), listMeta.GetContinue(); options.Continue == "" {
			return all, nil
		}
	}
}

func (f feed[List, Object, Row]) watch(ctx context.Context, options metav1.ListOptions) (kwatch.Interface, error) {
	options.LabelSelector = f.query.Selector
	if ptr.Deref(options.SendInitialEvents, false) {
		f.sink.listing()
	}
	events, err := f.guard.watch(ctx, options, f.client.Watch)
	if err != nil {
		// After any other error the reflector lists, and that shows whether the table is still current.
		if apierrors.IsForbidden(err) || utilnet.IsConnectionRefused(err) {
			f.sink.fail(err)
		}
		return nil, err
	}
	projected := make(chan kwatch.Event)
	proxy := kwatch.NewProxyWatcher(projected)
	// watch.Filter would do, but its goroutine leaks when it is stopped in mid-send.
	go func() {
		defer close(projected)
		defer events.Stop()
		for {
			select {
			case <-proxy.StopChan():
				return
			case event, open := <-events.ResultChan():
				if !open {
					return
				}
				if object, ok := event.Object.(Object); ok && event.Type != kwatch.Bookmark && event.Type != kwatch.Error {
					event.Object = f.project(object)
				}
				select {
				case projected <- event:
				case <-proxy.StopChan():
					return
				}
			}
		}
	}()
	return proxy, nil
}

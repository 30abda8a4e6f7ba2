// Package cluster turns watches into the facts that the other packages judge.
// Once its tables are filled, reading it sends no request.
package cluster

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	appsv1client "k8s.io/client-go/kubernetes/typed/apps/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/kube/watch"
)

// How long a change may wait, so that a burst of them costs one pass.
const (
	driftDelay  = 0
	healthDelay = 100 * time.Millisecond
	usageDelay  = 3 * time.Second
)

// fillTimeout bounds the wait for a table's first list.
const fillTimeout = 30 * time.Second

// ErrFilling means that a watch has only just started. The view wakes its caller once it can be read.
var ErrFilling = errors.New("a watch is starting")

// View reads one cluster. It is for one goroutine.
type View struct {
	group     *watch.Group
	wake      func(after time.Duration)
	mapper    meta.RESTMapper
	core      corev1client.CoreV1Interface
	apps      appsv1client.AppsV1Interface
	dynamic   dynamic.Interface
	metadata  metadata.Interface
	discovery *discovery.DiscoveryClient

	// api is where Calico's objects are read.
	api v1alpha1.DatastoreAPI

	opened            map[place]*watch.Table[Stamp]
	unmapped          map[schema.GroupVersionKind]error
	namespacesOpened  map[schema.GroupVersionKind]int
	kubernetesVersion string
	// denied holds the kinds that only newer RBAC lets us watch, and that have been refused.
	denied map[Kind]bool
}

// NewView returns a view whose watches end with ctx. It calls wake, from other
// goroutines, when something that was read has changed. With no wake, reads wait for new watches.
func NewView(ctx context.Context, config *rest.Config, httpClient *http.Client, mapper meta.RESTMapper, wake func(after time.Duration)) (*View, error) {
	v := &View{group: watch.NewGroup(ctx), wake: wake, mapper: mapper, denied: map[Kind]bool{}}
	v.BeginPass()
	protobuf := rest.CopyConfig(config)
	protobuf.ContentType = runtime.ContentTypeProtobuf
	var err error
	if v.core, err = corev1client.NewForConfigAndClient(protobuf, httpClient); err != nil {
		return nil, err
	}
	if v.apps, err = appsv1client.NewForConfigAndClient(protobuf, httpClient); err != nil {
		return nil, err
	}
	if v.dynamic, err = dynamic.NewForConfigAndClient(config, httpClient); err != nil {
		return nil, err
	}
	if v.metadata, err = metadata.NewForConfigAndClient(config, httpClient); err != nil {
		return nil, err
	}
	v.discovery, err = discovery.NewDiscoveryClientForConfigAndClient(config, httpClient)
	return v, err
}

// UseAPI says where Calico's objects are read from now on.
func (v *View) UseAPI(api v1alpha1.DatastoreAPI) { v.api = api }

// Sweep stops the watches that nothing has read since the last sweep. A pass that
// has not read all that it needs must not call it.
func (v *View) Sweep() { v.group.Sweep() }

// Stop ends every watch.
func (v *View) Stop() { v.group.Stop() }

// BeginPass forgets what is looked up only once a pass.
func (v *View) BeginPass() {
	v.opened, v.unmapped = map[place]*watch.Table[Stamp]{}, map[schema.GroupVersionKind]error{}
	v.namespacesOpened = map[schema.GroupVersionKind]int{}
}

// Refresh forgets what no watch keeps current.
func (v *View) Refresh() {
	v.kubernetesVersion = ""
	clear(v.denied)
}

func (v *View) after(delay time.Duration) func() {
	if v.wake == nil {
		return func() {}
	}
	return func() { v.wake(delay) }
}

// firstList is the part of a table that says whether it can be read.
type firstList interface {
	Wait(context.Context) error
	Filling() (time.Duration, bool)
}

// fill returns nil if a table follows the cluster.
func (v *View) fill(ctx context.Context, what string, table firstList) error {
	taken, filling := table.Filling()
	switch {
	case filling && taken >= fillTimeout:
		return fmt.Errorf("watch %s: no answer for %s", what, fillTimeout)
	case filling && v.wake != nil:
		v.wake(fillTimeout - taken)
		return ErrFilling
	case filling:
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, fillTimeout-taken)
		defer cancel()
	}
	if err := table.Wait(ctx); err != nil {
		return fmt.Errorf("watch %s: %w", what, err)
	}
	return nil
}

func rows[Row any](ctx context.Context, v *View, what string, table *watch.Table[Row]) ([]Row, error) {
	if err := v.fill(ctx, what, table); err != nil {
		return nil, err
	}
	return table.Rows(), nil
}

// Package cluster turns watches into the facts that the other packages judge.
// Once its tables are filled, reading it sends no request.
package cluster

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	appsv1client "k8s.io/client-go/kubernetes/typed/apps/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"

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

// View is a window on one cluster. It is for one goroutine.
type View struct {
	group     *watch.Group
	wake      func(after time.Duration)
	mapper    meta.RESTMapper
	core      corev1client.CoreV1Interface
	apps      appsv1client.AppsV1Interface
	dynamic   dynamic.Interface
	metadata  metadata.Interface
	discovery *discovery.DiscoveryClient

	opened            map[place]*watch.Table[Stamp]
	kubernetesVersion string
}

// NewView returns a view whose watches end with ctx. It calls wake, from other
// goroutines, when something that was read has changed.
func NewView(ctx context.Context, config *rest.Config, httpClient *http.Client, mapper meta.RESTMapper, wake func(after time.Duration)) (*View, error) {
	v := &View{group: watch.NewGroup(ctx), wake: wake, mapper: mapper, opened: map[place]*watch.Table[Stamp]{}}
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

// Sweep stops the watches that nothing has read since the last sweep.
func (v *View) Sweep() {
	v.group.Sweep()
	clear(v.opened)
}

// Refresh forgets what no watch keeps current.
func (v *View) Refresh() { v.kubernetesVersion = "" }

func (v *View) after(delay time.Duration) func() { return func() { v.wake(delay) } }

func fill[Row any](ctx context.Context, what string, table *watch.Table[Row]) error {
	ctx, cancel := context.WithTimeout(ctx, fillTimeout)
	defer cancel()
	if err := table.Wait(ctx); err != nil {
		return fmt.Errorf("watch %s: %w", what, err)
	}
	return nil
}

func rows[Row any](ctx context.Context, what string, table *watch.Table[Row]) ([]Row, error) {
	if err := fill(ctx, what, table); err != nil {
		return nil, err
	}
	return table.Rows(), nil
}

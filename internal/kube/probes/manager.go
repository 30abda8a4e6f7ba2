// Package probes runs the probes in a cluster: their pods, their policy, their Service, and a NodeProbe for each node.
package probes

import (
	"cmp"
	"context"
	"net/netip"
	"reflect"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/kube/cluster"
	"github.com/calico-gitops/calico-gitops/internal/rollout"
)

const (
	// retryInterval follows a request that has failed.
	retryInterval = 2 * time.Second
	// resyncInterval is how soon what somebody has deleted comes back.
	resyncInterval = 30 * time.Second
)

// Request is all that is to run.
type Request struct {
	rollout.RunProbes
	// The owner is the NetworkSync.
	OwnerName string
	OwnerUID  types.UID
	// These come from spec.probes.
	Image        string
	Addresses    []netip.AddrPort
	NodeSelector map[string]string
}

// Manager works beside its caller, so that no pass waits for a thousand nodes' objects.
type Manager struct {
	wake    func(after time.Duration)
	changed chan struct{}

	mu sync.Mutex
	// request is nil for none, and then leftovers says whether some may still exist.
	request   *Request
	leftovers bool
	// api is where Calico's objects among those are.
	api v1alpha1.DatastoreAPI
	// paused is set while nothing may be written, and cancel ends the requests under way.
	paused  bool
	cancel  context.CancelFunc
	service []netip.Addr
	err     error
	// busy is held while requests are sent.
	busy sync.Mutex
}

// New returns a manager whose requests end with ctx. It calls wake, from another goroutine, when it has news.
func New(ctx context.Context, c client.Client, namespace string, wake func(after time.Duration)) *Manager {
	m := &Manager{wake: wake, changed: make(chan struct{}, 1), cancel: func() {}}
	go m.loop(ctx, &writer{client: c, namespace: namespace})
	return m
}

func (m *Manager) update(change func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	before, wasPaused := m.request, m.paused
	if change(); m.paused == wasPaused && reflect.DeepEqual(before, m.request) {
		return
	}
	select {
	case m.changed <- struct{}{}:
	default:
	}
}

// Run makes the cluster hold what the request asks for.
func (m *Manager) Run(request Request) {
	request.WakeAt = time.Time{}
	m.update(func() { m.request, m.api, m.leftovers, m.paused = &request, request.API, true, false })
}

// Stop removes all that Run has made. api is for what an earlier controller has left.
func (m *Manager) Stop(api v1alpha1.DatastoreAPI) {
	m.update(func() { m.request, m.api, m.paused = nil, cmp.Or(m.api, api), false })
}

// SuspectLeftovers says that an earlier controller may have run probes. They stay until Run or Stop is called.
func (m *Manager) SuspectLeftovers() { m.update(func() { m.leftovers, m.paused = true, true }) }

// Pause leaves the probes as they are, and returns once no request is under way. Run and Stop end it.
func (m *Manager) Pause() {
	m.update(func() {
		m.paused = true
		m.cancel()
	})
	m.busy.Lock()
	defer m.busy.Unlock()
}

// Observe returns nil if there are no probes.
func (m *Manager) Observe(ctx context.Context, view *cluster.View, namespace string) (*rollout.Probes, error) {
	m.mu.Lock()
	request, leftovers, observed := m.request, m.leftovers, &rollout.Probes{Service: m.service, Err: m.err}
	m.mu.Unlock()
	switch {
	case !leftovers:
		return nil, nil
	case request == nil:
		return observed, nil
	}
	var err error
	observed.Nodes, err = view.Probes(ctx, namespace, cluster.ProbeVariants{Pod: request.PodSettings, Host: request.hostVariant()})
	if err == nil && len(request.SessionNodes) > 0 {
		observed.Sessions, err = view.Sessions(ctx)
	}
	return observed, err
}

func (m *Manager) loop(ctx context.Context, w *writer) {
	for ctx.Err() == nil {
		wait := resyncInterval
		if m.work(ctx, w) != nil {
			wait = retryInterval
		}
		select {
		case <-ctx.Done():
		case <-m.changed:
		case <-time.After(wait):
		}
	}
}

func (m *Manager) work(ctx context.Context, w *writer) error {
	m.busy.Lock()
	defer m.busy.Unlock()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	m.mu.Lock()
	request, api, isIdle := m.request, m.api, m.paused || !m.leftovers
	m.cancel = cancel
	m.mu.Unlock()
	if isIdle {
		return nil
	}

	var err error
	if request != nil {
		err = w.write(ctx, *request)
	} else {
		err = w.removeAll(ctx, api)
	}
	if ctx.Err() != nil {
		return nil
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	isGone := request == nil && m.request == nil && err == nil
	if isGone || (err == nil) != (m.err == nil) || !slices.Equal(m.service, w.service) {
		m.wake(0)
	}
	m.service, m.err, m.leftovers = w.service, err, !isGone
	return err
}

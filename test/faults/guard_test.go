package faults_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/calico-gitops/calico-gitops/internal/kube/store"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/rollout/state"
	"github.com/calico-gitops/calico-gitops/test/harness"
)

// guard holds each write of an object, before it lands, against the state that is stored then.
type guard struct {
	mu      sync.Mutex
	found   []string
	written map[manifest.ID]schema.GroupVersionKind
}

func newGuard() *guard { return &guard{written: map[manifest.ID]schema.GroupVersionKind{}} }

// everWritten returns every object that the controller has written.
func (g *guard) everWritten() map[manifest.ID]schema.GroupVersionKind {
	g.mu.Lock()
	defer g.mu.Unlock()
	return maps.Clone(g.written)
}

func (g *guard) violations() []string {
	g.mu.Lock()
	defer g.mu.Unlock()
	return slices.Clone(g.found)
}

func (g *guard) check(c *call) {
	if !c.writesObject() || c.Resource == "pods" {
		return
	}
	kind, kindErr := cluster.Client.RESTMapper().KindFor(schema.GroupVersionResource{Group: c.APIGroup, Version: c.APIVersion, Resource: c.Resource})
	stored, err := storedState(c.request.Context())
	if errors.Join(kindErr, err) != nil {
		// The controller was killed, or the API server is down: the write goes nowhere either.
		return
	}
	id := manifest.ID{Group: kind.Group, Kind: kind.Kind, Namespace: c.Namespace, Name: c.Name}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.written[id] = kind
	if why := objection(c, id, stored); why != "" {
		g.found = append(g.found, fmt.Sprintf("%s: %s", c, why))
	}
}

func objection(c *call, id manifest.ID, stored state.State) string {
	want, inForce := stored.InForce().Get(id)
	switch deletes := c.Verb == "delete"; {
	case !stored.Owns(id):
		return "it is not in the stored inventory"
	case deletes && inForce:
		return "it is in force"
	case deletes && (id.Is(manifest.CRD) || id.Kind == "IPAMBlock" || id == manifest.PoolID(harness.Pool.Name)):
		return "it must never be deleted"
	case deletes:
		return ""
	case !inForce:
		return "it is not in force"
	case !strings.Contains(c.request.Header.Get("Content-Type"), "apply-patch"):
		// This only moves field ownership.
		return ""
	}
	if got, err := manifest.FromJSON(c.body); err != nil || got.Hash != want.Hash {
		return fmt.Sprintf("it is not the version in force: %s", c.body)
	}
	return ""
}

func storedState(ctx context.Context) (state.State, error) {
	loaded, err := store.New(cluster.Client, cluster.Client, harness.Namespace).Load(ctx)
	return loaded.State, err
}

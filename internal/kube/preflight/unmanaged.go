package preflight

import (
	"context"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/calico-gitops/calico-gitops/internal/calico/stored"
	"github.com/calico-gitops/calico-gitops/internal/kube/cluster"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/plan"
	"github.com/calico-gitops/calico-gitops/internal/rollout"
	"github.com/calico-gitops/calico-gitops/internal/rollout/state"
)

const (
	// maxSingleReads is how many objects of a kind are read one by one. More are listed.
	maxSingleReads = 10
	pageSize       = 500
)

// otherPolicy is a policy, tier, set or host endpoint that is not ours.
type otherPolicy struct {
	stamp cluster.Stamp
	// object is empty for an automatic host endpoint.
	object manifest.Object
}

// unmanaged returns the policies that the planner would not otherwise see, if the render can change what they do.
func (i *Inspector) unmanaged(ctx context.Context, s state.State, render manifest.Set, baseline rollout.Baseline) (manifest.Set, error) {
	if !plan.NeedsUnmanaged(s.InForce(), render) {
		return nil, nil
	}
	replaced := manifest.NewSet(baseline.Live...)
	objects, err := i.readOthers(ctx, func(id manifest.ID) bool { return !s.Owns(id) && !render.Has(id) && !replaced.Has(id) })
	switch {
	case err == nil, errors.Is(err, cluster.ErrFilling):
		return objects, err
	case rollout.Undoes(s, render):
		// Nothing unrelated holds up an undo.
		return nil, nil
	}
	return nil, explain(fmt.Errorf("the policies that are not in Git decide what this commit does to traffic, and cannot be read: %w", err))
}

// foundAutomaticHosts reports whether readOthers has met an automatic host endpoint.
func (i *Inspector) foundAutomaticHosts() bool {
	for id, other := range i.others {
		if id.Kind == "HostEndpoint" && other.object.JSON == nil {
			return true
		}
	}
	return false
}

// readOthers sends requests only for the objects whose stamps have changed since it last ran.
func (i *Inspector) readOthers(ctx context.Context, isOther func(manifest.ID) bool) (manifest.Set, error) {
	stamped, err := i.view.Policies(ctx, isOther)
	if err != nil {
		return nil, err
	}
	others := map[manifest.ID]otherPolicy{}
	stale := map[schema.GroupVersionKind][]manifest.ID{}
	for _, s := range stamped {
		if known := i.others[s.ID]; known.stamp == s.Stamp {
			others[s.ID] = known
		} else {
			kind := s.ID.GVK(s.Version)
			stale[kind] = append(stale[kind], s.ID)
		}
	}
	i.others = others
	for kind, ids := range stale {
		if len(ids) > maxSingleReads {
			err = i.listOthers(ctx, kind, isOther)
		} else {
			err = i.getOthers(ctx, kind.Version, ids)
		}
		if err != nil {
			return nil, err
		}
	}
	var objects manifest.Set
	for _, s := range stamped {
		if o := others[s.ID].object; o.JSON != nil {
			objects = append(objects, o)
		}
	}
	return objects, nil
}

func (i *Inspector) getOthers(ctx context.Context, version string, ids []manifest.ID) error {
	for _, id := range ids {
		u, err := i.applier.Get(ctx, id, version)
		if u != nil {
			err = i.keepOther(u)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (i *Inspector) listOthers(ctx context.Context, kind schema.GroupVersionKind, isOther func(manifest.ID) bool) error {
	for next := ""; ; {
		page := &unstructured.UnstructuredList{}
		page.SetGroupVersionKind(kind.GroupVersion().WithKind(kind.Kind + "List"))
		if err := i.applier.Client.List(ctx, page, client.Limit(pageSize), client.Continue(next)); err != nil {
			return err
		}
		for n := range page.Items {
			if u := &page.Items[n]; isOther(manifest.StoredID(u)) {
				if err := i.keepOther(u); err != nil {
					return err
				}
			}
		}
		if next = page.GetContinue(); next == "" {
			return nil
		}
	}
}

// keepOther keeps only what decides verdicts, so that no other change has the commit planned again.
func (i *Inspector) keepOther(live *unstructured.Unstructured) (err error) {
	id, labels, other := manifest.StoredID(live), stored.Labels(live), otherPolicy{stamp: cluster.StampOf(live)}
	if !stored.IsAutomatic(id, labels) {
		u := &unstructured.Unstructured{Object: map[string]any{"spec": live.Object["spec"]}}
		u.SetGroupVersionKind(live.GroupVersionKind())
		u.SetNamespace(id.Namespace)
		u.SetName(id.Name)
		u.SetLabels(labels)
		other.object, err = manifest.FromStored(u)
	}
	i.others[id] = other
	return err
}

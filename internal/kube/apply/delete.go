package apply

import (
	"context"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

// Find is Get for an object whose kind may have been removed, or may have moved
// to another version.
func (a *Applier) Find(ctx context.Context, id manifest.ID, version string) (*unstructured.Unstructured, error) {
	live, err := a.Get(ctx, id, version)
	if live != nil || err != nil && !meta.IsNoMatchError(err) {
		return live, err
	}
	kind := id.GVK(version)
	if mapping, err := a.Client.RESTMapper().RESTMapping(kind.GroupKind()); err == nil && mapping.GroupVersionKind.Version != version {
		return a.Get(ctx, id, mapping.GroupVersionKind.Version)
	}
	if err == nil {
		return nil, nil
	}
	// An aggregated API that is down also reads as no match; asked directly, it fails.
	served, discoveryErr := a.Discovery.ServerResourcesForGroupVersionWithContext(ctx, kind.GroupVersion().String())
	switch {
	case discoveryErr != nil:
		return nil, client.IgnoreNotFound(discoveryErr)
	case slices.ContainsFunc(served.APIResources, func(r metav1.APIResource) bool { return r.Kind == kind.Kind }):
		return nil, err
	}
	return nil, nil
}

// Delete deletes exactly the object that was read. It may linger behind a finalizer.
func (a *Applier) Delete(ctx context.Context, live *unstructured.Unstructured) error {
	err := a.Client.Delete(ctx, live.DeepCopy(), client.Preconditions{UID: new(live.GetUID())}, client.PropagationPolicy(metav1.DeletePropagationBackground))
	if apierrors.IsConflict(err) {
		// Another object has taken its name.
		return nil
	}
	return client.IgnoreNotFound(err)
}

package cluster

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/dynamic"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

// DetectAPI finds where a cluster stores Calico's objects, for a command that has no settings. It goes by the
// pools, and asks for the default first: Calico's aggregated API server serves projectcalico.org too.
func DetectAPI(ctx context.Context, client dynamic.Interface) (v1alpha1.DatastoreAPI, error) {
	for _, api := range []v1alpha1.DatastoreAPI{v1alpha1.DatastoreAPIV1, v1alpha1.DatastoreAPINative} {
		resource := manifest.CalicoGroupVersion(api).WithResource("ippools")
		switch pools, err := client.Resource(resource).List(ctx, metav1.ListOptions{Limit: 1}); {
		case err == nil && len(pools.Items) > 0:
			return api, nil
		case err == nil, apierrors.IsNotFound(err), apierrors.IsServiceUnavailable(err):
		case apierrors.IsForbidden(err):
			// An account may have rights in one group only. If it has none, reading the default says so.
		default:
			return "", fmt.Errorf("list %s: %w", resource.GroupResource(), err)
		}
	}
	return v1alpha1.DatastoreAPIV1, nil
}

// IgnoreAbsent returns nil if the object does not exist, or its kind is not served.
func IgnoreAbsent(err error) error {
	if apierrors.IsNotFound(err) || meta.IsNoMatchError(err) {
		return nil
	}
	return err
}

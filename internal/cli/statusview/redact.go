package statusview

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/lib/redact"
)

// WithoutCredentials returns a copy that is fit to paste into a ticket.
func WithoutCredentials(sync *v1alpha1.NetworkSync) *v1alpha1.NetworkSync {
	sync = sync.DeepCopy()
	sync.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind("NetworkSync"))
	sync.ManagedFields = nil
	// It repeats the URL.
	delete(sync.Annotations, corev1.LastAppliedConfigAnnotation)
	sync.Spec.Source.URL = redact.Text(sync.Spec.Source.URL)
	if reports := sync.Spec.Reports; reports != nil {
		reports.URL = redact.Text(reports.URL)
	}
	return sync
}

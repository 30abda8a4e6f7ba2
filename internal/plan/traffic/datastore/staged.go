package datastore

import (
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

// IsStaged reports whether an object is a policy that Calico only previews.
func IsStaged(id manifest.ID) bool {
	return id.Group == manifest.CalicoGroup && strings.HasPrefix(id.Kind, "Staged")
}

// Enforced returns the policy that a staged one stands for, and whether it stages that policy's deletion.
func Enforced(staged manifest.Object) (enforced manifest.Object, deletes bool, err error) {
	enforced, err = staged.Edit(func(u *unstructured.Unstructured) error {
		action, _, _ := unstructured.NestedString(u.Object, "spec", "stagedAction")
		deletes = action == "Delete"
		kind, isKubernetes := strings.CutPrefix(strings.TrimPrefix(u.GetKind(), "Staged"), "Kubernetes")
		if u.SetKind(kind); isKubernetes {
			u.SetAPIVersion("networking.k8s.io/v1")
		}
		return nil
	})
	return enforced, deletes, err
}

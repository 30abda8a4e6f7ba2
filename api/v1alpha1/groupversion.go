// Package v1alpha1 holds the two formats that users write: NetworkConfig, a
// file in Git, and NetworkSync, an object in the cluster.
//
// +kubebuilder:object:generate=true
// +groupName=calico-gitops.io
package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupVersion is the API group and version of every kind.
var GroupVersion = schema.GroupVersion{Group: "calico-gitops.io", Version: "v1alpha1"}

// AddToScheme registers NetworkSync and NodeProbe. NetworkConfig is never sent to a cluster.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion, &NetworkSync{}, &NetworkSyncList{}, &NodeProbe{}, &NodeProbeList{})
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}

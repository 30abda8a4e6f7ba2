package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/calico-gitops/calico-gitops/api/probe"
)

// NodeProbe holds what one node checks, and its results. The controller writes the spec, and the node's probe the status.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Failing",type=string,JSONPath=`.status.failures[*].kind`
// +kubebuilder:printcolumn:name="Problem",type=string,JSONPath=`.status.problem`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type NodeProbe struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec probe.Assignment `json:"spec"`
	// +optional
	Status probe.Report `json:"status,omitzero"`
}

// NodeProbeList is a list of NodeProbe objects.
//
// +kubebuilder:object:root=true
type NodeProbeList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []NodeProbe `json:"items"`
}

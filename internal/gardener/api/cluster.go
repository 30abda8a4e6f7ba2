package api

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// Cluster is a seed's copy of a Shoot, under the name of the Shoot's namespace there.
//
// +kubebuilder:object:root=true
type Cluster struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`

	Spec ClusterSpec `json:"spec"`
}

// ClusterList is a list of them.
//
// +kubebuilder:object:root=true
type ClusterList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata"`

	Items []Cluster `json:"items"`
}

// ClusterSpec holds the Shoot.
type ClusterSpec struct {
	Shoot Shoot `json:"shoot"`
}

// Shoot is a user's cluster.
type Shoot struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	Spec   ShootSpec   `json:"spec"`
	Status ShootStatus `json:"status,omitzero"`
}

// ShootSpec is what its owner asks for.
type ShootSpec struct {
	Networking  Networking       `json:"networking"`
	Kubernetes  Kubernetes       `json:"kubernetes"`
	Hibernation Switch           `json:"hibernation,omitzero"`
	Resources   []NamedReference `json:"resources,omitempty"`
}

// Networking holds the ranges.
type Networking struct {
	Type           string                `json:"type,omitempty"`
	Pods           string                `json:"pods,omitempty"`
	Services       string                `json:"services,omitempty"`
	Nodes          string                `json:"nodes,omitempty"`
	IPFamilies     []string              `json:"ipFamilies,omitempty"`
	ProviderConfig *runtime.RawExtension `json:"providerConfig,omitempty"`
}

// Kubernetes holds the components that the network depends on.
type Kubernetes struct {
	Version               string    `json:"version,omitempty"`
	KubeProxy             KubeProxy `json:"kubeProxy,omitzero"`
	VerticalPodAutoscaler Switch    `json:"verticalPodAutoscaler,omitzero"`
}

// KubeProxy runs unless it is turned off.
type KubeProxy struct {
	Enabled *bool  `json:"enabled,omitempty"`
	Mode    string `json:"mode,omitempty"`
}

// Switch is off unless it is turned on.
type Switch struct {
	Enabled bool `json:"enabled"`
}

// NamedReference has Gardener copy an object into the seed.
type NamedReference struct {
	Name        string    `json:"name"`
	ResourceRef Reference `json:"resourceRef"`
}

// ShootStatus is what Gardener has made of it.
type ShootStatus struct {
	LastOperation       Operation    `json:"lastOperation,omitzero"`
	IsHibernated        bool         `json:"hibernated,omitempty"`
	Networking          Ranges       `json:"networking,omitzero"`
	Constraints         []Constraint `json:"constraints,omitempty"`
	AdvertisedAddresses []Address    `json:"advertisedAddresses,omitempty"`
}

// Ranges holds those of both families.
type Ranges struct {
	Pods     []string `json:"pods,omitempty"`
	Services []string `json:"services,omitempty"`
	Nodes    []string `json:"nodes,omitempty"`
}

// Constraint is a condition, without what changes at each check.
type Constraint struct {
	Type   string `json:"type"`
	Status string `json:"status"`
}

// Address is one of the API server's.
type Address struct {
	Name string `json:"name"`
	URL  string `json:"url"`
}

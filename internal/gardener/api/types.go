// Package api holds the fields of Gardener's resources that the extension reads or writes. They are only ever
// patched, so the other fields stay as they are.
//
// +kubebuilder:object:generate=true
package api

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// AddToScheme registers the kinds.
func AddToScheme(scheme *runtime.Scheme) {
	extensions := schema.GroupVersion{Group: "extensions.gardener.cloud", Version: "v1alpha1"}
	resources := schema.GroupVersion{Group: "resources.gardener.cloud", Version: "v1alpha1"}
	scheme.AddKnownTypes(extensions, &Network{}, &NetworkList{}, &Cluster{}, &ClusterList{})
	scheme.AddKnownTypes(resources, &ManagedResource{})
	metav1.AddToGroupVersion(scheme, extensions)
	metav1.AddToGroupVersion(scheme, resources)
}

// Network is gardenlet's request for a shoot's network.
//
// +kubebuilder:object:root=true
type Network struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`

	Spec   NetworkSpec   `json:"spec"`
	Status NetworkStatus `json:"status,omitzero"`
}

// NetworkList is a list of them.
//
// +kubebuilder:object:root=true
type NetworkList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata"`

	Items []Network `json:"items"`
}

// NetworkSpec comes from the Shoot, and may have been altered by a cloud's extension.
type NetworkSpec struct {
	Type           string                `json:"type"`
	Class          string                `json:"class,omitempty"`
	PodCIDR        string                `json:"podCIDR"`
	ServiceCIDR    string                `json:"serviceCIDR"`
	IPFamilies     []string              `json:"ipFamilies,omitempty"`
	ProviderConfig *runtime.RawExtension `json:"providerConfig,omitempty"`
}

// NetworkStatus is what gardenlet waits for.
type NetworkStatus struct {
	ObservedGeneration int64            `json:"observedGeneration,omitempty"`
	LastOperation      Operation        `json:"lastOperation,omitzero"`
	LastError          *Error           `json:"lastError,omitempty"`
	IPFamilies         []string         `json:"ipFamilies,omitempty"`
	ProviderStatus     *metav1.TypeMeta `json:"providerStatus,omitempty"`
	Conditions         []Condition      `json:"conditions,omitempty"`
}

// OperationType says what an operation does.
type OperationType string

// The types.
const (
	Create    OperationType = "Create"
	Reconcile OperationType = "Reconcile"
	Delete    OperationType = "Delete"
	Migrate   OperationType = "Migrate"
	Restore   OperationType = "Restore"
)

// OperationState says how far it is.
type OperationState string

// The states. Only a Shoot's operation is ever Failed.
const (
	Processing OperationState = "Processing"
	Succeeded  OperationState = "Succeeded"
	Errored    OperationState = "Error"
	Failed     OperationState = "Failed"
)

// Operation is the last one on a resource.
type Operation struct {
	Type           OperationType  `json:"type"`
	State          OperationState `json:"state"`
	Progress       int32          `json:"progress"`
	Description    string         `json:"description"`
	LastUpdateTime metav1.Time    `json:"lastUpdateTime"`
}

// Error is why it failed.
type Error struct {
	Description    string      `json:"description"`
	Codes          []string    `json:"codes,omitempty"`
	LastUpdateTime metav1.Time `json:"lastUpdateTime"`
}

// Condition differs from that of Kubernetes in its times, and in the status Progressing.
type Condition struct {
	Type               string                 `json:"type"`
	Status             metav1.ConditionStatus `json:"status"`
	Reason             string                 `json:"reason"`
	Message            string                 `json:"message"`
	Codes              []string               `json:"codes,omitempty"`
	LastTransitionTime metav1.Time            `json:"lastTransitionTime"`
	LastUpdateTime     metav1.Time            `json:"lastUpdateTime"`
}

// ManagedResource has the shoot's resource manager apply the objects in some Secrets.
//
// +kubebuilder:object:root=true
type ManagedResource struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`

	Spec ManagedResourceSpec `json:"spec"`
}

// ManagedResourceSpec names them.
type ManagedResourceSpec struct {
	SecretRefs   []Reference       `json:"secretRefs"`
	InjectLabels map[string]string `json:"injectLabels,omitempty"`
	KeepObjects  bool              `json:"keepObjects,omitempty"`
}

// Reference names an object in the same namespace.
type Reference struct {
	Name string `json:"name"`
}

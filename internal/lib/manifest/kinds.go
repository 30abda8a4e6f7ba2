package manifest

import (
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// CalicoGroup is the API group in which Calico stores its objects by default, and the one in their IDs.
const CalicoGroup = "crd.projectcalico.org"

// The kinds that get special treatment.
var (
	CRD        = schema.GroupKind{Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition"}
	Namespace  = schema.GroupKind{Kind: "Namespace"}
	ConfigMap  = schema.GroupKind{Kind: "ConfigMap"}
	Secret     = schema.GroupKind{Kind: "Secret"}
	DaemonSet  = schema.GroupKind{Group: "apps", Kind: "DaemonSet"}
	Deployment = schema.GroupKind{Group: "apps", Kind: "Deployment"}
	APIService = schema.GroupKind{Group: "apiregistration.k8s.io", Kind: "APIService"}
	IPPool     = schema.GroupKind{Group: CalicoGroup, Kind: "IPPool"}
	BGPPeer    = schema.GroupKind{Group: CalicoGroup, Kind: "BGPPeer"}
)

// Annotations that the renderer writes and the controller reads.
const (
	// OpenSchemaAnnotation marks a CRD that we generated, as against Calico's own.
	OpenSchemaAnnotation = "calico-gitops.io/open-schema"
	// ConfigHashAnnotation, on a pod template, rolls a workload when what it reads changes.
	ConfigHashAnnotation = "calico-gitops.io/config-hash"
	// CleanupAnnotation marks a workload that a stage runs to clean up after it, before the workload is removed.
	CleanupAnnotation = "calico-gitops.io/cleanup"
	// ClearNetworkUnavailableAnnotation, on the node agent's DaemonSet, asks the
	// controller to clear that condition.
	ClearNetworkUnavailableAnnotation = "calico-gitops.io/clear-network-unavailable"
)

// Is reports whether the object is of the given kind.
func (id ID) Is(kind schema.GroupKind) bool { return id.GroupKind() == kind }

// IsWorkload reports whether the object is a DaemonSet or a Deployment.
func (id ID) IsWorkload() bool { return id.Is(DaemonSet) || id.Is(Deployment) }

// IsPolicy reports whether the object is a network policy, or something that policies select or are ordered by.
func (id ID) IsPolicy() bool {
	isSelectable := strings.HasSuffix(id.Kind, "NetworkSet") || id.Kind == "HostEndpoint"
	return strings.HasSuffix(id.Kind, "NetworkPolicy") || id.Kind == "Tier" || isSelectable
}

// rank orders objects so that each is applied after what it needs.
func rank(id ID) int {
	switch {
	case id.Is(CRD):
		return 0
	case id.Is(Namespace), id.Kind == "PriorityClass":
		return 1
	case id.Kind == "ServiceAccount", id.Kind == "ClusterRole", id.Kind == "Role":
		return 2
	case id.Group == "rbac.authorization.k8s.io":
		return 3
	case id.Group == "":
		return 4
	case id.Group == CalicoGroup && id.Kind == "Tier":
		return 5
	case id.Group == CalicoGroup, id.Group == "networking.k8s.io":
		return 6
	case id.Is(DaemonSet):
		return 7
	case id.Is(APIService):
		// An unavailable APIService breaks discovery: last in, first out.
		return 9
	}
	return 8
}

// PoolID identifies the IPPool of that name.
func PoolID(name string) ID { return ID{Group: IPPool.Group, Kind: IPPool.Kind, Name: name} }

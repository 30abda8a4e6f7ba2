package render

import (
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/calico-gitops/calico-gitops/internal/calico/crds"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

// clusterScoped lists, for each API group whose kinds we know, those that have no namespace.
var clusterScoped = map[string][]string{
	"": {"ComponentStatus", "Namespace", "Node", "PersistentVolume"},
	"admissionregistration.k8s.io": {
		"MutatingAdmissionPolicy", "MutatingAdmissionPolicyBinding", "MutatingWebhookConfiguration",
		"ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding", "ValidatingWebhookConfiguration",
	},
	"apiextensions.k8s.io":         {"CustomResourceDefinition"},
	"apiregistration.k8s.io":       {"APIService"},
	"apps":                         nil,
	"autoscaling":                  nil,
	"autoscaling.k8s.io":           nil,
	"batch":                        nil,
	"coordination.k8s.io":          nil,
	"discovery.k8s.io":             nil,
	"flowcontrol.apiserver.k8s.io": {"FlowSchema", "PriorityLevelConfiguration"},
	"k8s.cni.cncf.io":              nil,
	"networking.k8s.io":            {"IngressClass", "IPAddress", "ServiceCIDR"},
	"node.k8s.io":                  {"RuntimeClass"},
	"policy":                       nil,
	"policy.networking.k8s.io":     {"AdminNetworkPolicy", "BaselineAdminNetworkPolicy", "ClusterNetworkPolicy"},
	"rbac.authorization.k8s.io":    {"ClusterRole", "ClusterRoleBinding"},
	"scheduling.k8s.io":            {"PriorityClass"},
	"storage.k8s.io":               {"CSIDriver", "CSINode", "StorageClass", "VolumeAttachment", "VolumeAttributesClass"},
}

// scopeOf reports whether a kind is namespaced, if that can be known without a cluster.
func scopeOf(kind schema.GroupKind, own map[schema.GroupKind]bool) (namespaced, known bool) {
	if namespaced, known = own[kind]; known {
		return namespaced, true
	}
	if kind.Group == manifest.CalicoGroup {
		calicoKind, known := crds.Lookup(kind.Kind)
		return calicoKind.Namespaced, known
	}
	kinds, known := clusterScoped[kind.Group]
	return !slices.Contains(kinds, kind.Kind), known
}

// finalID leaves out the namespace that checkObjects removes from a kind that has none.
func finalID(id manifest.ID) manifest.ID {
	if namespaced, known := scopeOf(id.GroupKind(), nil); known && !namespaced {
		id.Namespace = ""
	}
	return id
}

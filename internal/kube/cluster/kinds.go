package cluster

import (
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

// Kind is a resource that is named outright, since discovery fails while an aggregated API is down.
type Kind struct {
	schema.GroupVersionResource
	Name string
}

// GVK returns the kind's type and version.
func (k Kind) GVK() schema.GroupVersionKind { return k.GroupVersion().WithKind(k.Name) }

// ID identifies one of its objects.
func (k Kind) ID(namespace, name string) manifest.ID {
	return manifest.ID{Group: k.Group, Kind: k.Name, Namespace: namespace, Name: name}.Stored()
}

// In returns one of Calico's kinds as that API serves it. Any other stays as it is.
func (k Kind) In(api v1alpha1.DatastoreAPI) Kind {
	return Kind{ResourceIn(api, k.GroupVersionResource), k.Name}
}

// ResourceIn is Kind.In for a resource that has the same name in both APIs.
func ResourceIn(api v1alpha1.DatastoreAPI, resource schema.GroupVersionResource) schema.GroupVersionResource {
	if resource.Group != manifest.CalicoGroup {
		return resource
	}
	return manifest.CalicoGroupVersion(api).WithResource(resource.Resource)
}

func calicoKind(name, plural string) Kind { return Kind{calicoAPI.WithResource(plural), name} }

var (
	hostEndpoints      = calicoKind("HostEndpoint", "hostendpoints")
	kubernetesPolicies = Kind{schema.GroupVersionResource{Group: "networking.k8s.io", Version: "v1", Resource: "networkpolicies"}, "NetworkPolicy"}
	clusterPolicies    = Kind{
		schema.GroupVersionResource{Group: policyAPI.Group, Version: "v1alpha2", Resource: "clusternetworkpolicies"}, "ClusterNetworkPolicy",
	}
)

// PolicyKinds returns those of the policies that Calico enforces or stages, and of tiers, sets and host endpoints.
func PolicyKinds(api v1alpha1.DatastoreAPI) []Kind {
	kinds := make([]Kind, len(policyKinds))
	for i, kind := range policyKinds {
		kinds[i] = kind.In(api)
	}
	return kinds
}

var policyKinds = []Kind{
	calicoKind("Tier", "tiers"),
	calicoKind("GlobalNetworkPolicy", "globalnetworkpolicies"),
	calicoKind("GlobalNetworkSet", "globalnetworksets"),
	hostEndpoints,
	calicoKind("NetworkPolicy", "networkpolicies"),
	calicoKind("NetworkSet", "networksets"),
	calicoKind("StagedGlobalNetworkPolicy", "stagedglobalnetworkpolicies"),
	calicoKind("StagedKubernetesNetworkPolicy", "stagedkubernetesnetworkpolicies"),
	calicoKind("StagedNetworkPolicy", "stagednetworkpolicies"),
	kubernetesPolicies,
	{policyAPI.WithResource("adminnetworkpolicies"), "AdminNetworkPolicy"},
	{policyAPI.WithResource("baselineadminnetworkpolicies"), "BaselineAdminNetworkPolicy"},
	clusterPolicies,
}

// reportedKinds are those whose objects status lists if Git lacks them. Most host endpoints are Calico's own.
func reportedKinds(api v1alpha1.DatastoreAPI) []Kind {
	return slices.DeleteFunc(PolicyKinds(api), func(k Kind) bool { return k == hostEndpoints.In(api) })
}

func policyKind(api v1alpha1.DatastoreAPI, gvk schema.GroupVersionKind) (Kind, bool) {
	i := slices.IndexFunc(policyKinds, func(k Kind) bool { return k.Name == gvk.Kind && k.In(api).GVK() == gvk })
	if i < 0 {
		return Kind{}, false
	}
	return policyKinds[i].In(api), true
}

// needsNewRights reports whether the first release's ClusterRole lacks the kind.
func (k Kind) needsNewRights() bool { return k == clusterPolicies }

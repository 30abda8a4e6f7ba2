// Package crds provides the CustomResourceDefinitions that Calico needs.
package crds

import "slices"

// Kind is one of Calico's stored types.
type Kind struct {
	Name, Plural string
	Namespaced   bool
	// Internal kinds hold Calico's own state, and are never rendered.
	Internal bool

	// nativePlural is set where projectcalico.org has another.
	nativePlural string
}

var kinds = []Kind{
	{Name: "BGPConfiguration", Plural: "bgpconfigurations"},
	{Name: "BGPFilter", Plural: "bgpfilters"},
	{Name: "BGPPeer", Plural: "bgppeers"},
	{Name: "BlockAffinity", Plural: "blockaffinities", Internal: true},
	{Name: "CalicoNodeStatus", Plural: "caliconodestatuses"},
	{Name: "ClusterInformation", Plural: "clusterinformations", Internal: true},
	{Name: "FelixConfiguration", Plural: "felixconfigurations"},
	{Name: "GlobalNetworkPolicy", Plural: "globalnetworkpolicies"},
	{Name: "GlobalNetworkSet", Plural: "globalnetworksets"},
	{Name: "HostEndpoint", Plural: "hostendpoints"},
	{Name: "IPAMBlock", Plural: "ipamblocks", Internal: true},
	{Name: "IPAMConfig", Plural: "ipamconfigs", nativePlural: "ipamconfigurations"},
	{Name: "IPAMHandle", Plural: "ipamhandles", Internal: true},
	{Name: "IPPool", Plural: "ippools"},
	{Name: "IPReservation", Plural: "ipreservations"},
	{Name: "KubeControllersConfiguration", Plural: "kubecontrollersconfigurations"},
	{Name: "NetworkPolicy", Plural: "networkpolicies", Namespaced: true},
	{Name: "NetworkSet", Plural: "networksets", Namespaced: true},
	{Name: "StagedGlobalNetworkPolicy", Plural: "stagedglobalnetworkpolicies"},
	{Name: "StagedKubernetesNetworkPolicy", Plural: "stagedkubernetesnetworkpolicies", Namespaced: true},
	{Name: "StagedNetworkPolicy", Plural: "stagednetworkpolicies", Namespaced: true},
	{Name: "Tier", Plural: "tiers"},
}

// Kinds returns the types of crd.projectcalico.org.
func Kinds() []Kind { return slices.Clone(kinds) }

// Lookup finds a type of crd.projectcalico.org.
func Lookup(name string) (Kind, bool) {
	i := slices.IndexFunc(kinds, func(k Kind) bool { return k.Name == name })
	if i < 0 {
		return Kind{}, false
	}
	return kinds[i], true
}

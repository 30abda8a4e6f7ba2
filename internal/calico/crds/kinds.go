// Package crds provides the CustomResourceDefinitions that Calico needs.
package crds

import "slices"

// Kind is one of Calico's stored types.
type Kind struct {
	Name, Plural string
	Namespaced   bool
	// Internal kinds hold Calico's own state, and are never rendered.
	Internal bool

	// statusSince is the minor version from which status is a subresource.
	statusSince int
	defaults    []fieldDefault
}

// fieldDefault is a value that Calico's own schema fills in, from a minor version on.
type fieldDefault struct {
	since int
	path  string
	value any
}

var (
	inDefaultTier = fieldDefault{32, "spec.tier", "default"}
	stagedToSet   = fieldDefault{32, "spec.stagedAction", "Set"}
)

var kinds = []Kind{
	{Name: "BGPConfiguration", Plural: "bgpconfigurations", defaults: []fieldDefault{
		{31, "spec.nodeMeshPassword.secretKeyRef.name", ""},
		{31, "spec.serviceLoadBalancerAggregation", "Enabled"},
		{32, "spec.logSeverityScreen", "Info"},
	}},
	{Name: "BGPFilter", Plural: "bgpfilters"},
	{Name: "BGPPeer", Plural: "bgppeers", defaults: []fieldDefault{{31, "spec.password.secretKeyRef.name", ""}}},
	{Name: "BlockAffinity", Plural: "blockaffinities", Internal: true},
	{Name: "CalicoNodeStatus", Plural: "caliconodestatuses"},
	{Name: "ClusterInformation", Plural: "clusterinformations", Internal: true},
	{Name: "FelixConfiguration", Plural: "felixconfigurations", defaults: []fieldDefault{{32, "spec.nftablesMode", "Auto"}}},
	{Name: "GlobalNetworkPolicy", Plural: "globalnetworkpolicies", defaults: []fieldDefault{inDefaultTier}},
	{Name: "GlobalNetworkSet", Plural: "globalnetworksets"},
	{Name: "HostEndpoint", Plural: "hostendpoints"},
	{Name: "IPAMBlock", Plural: "ipamblocks", Internal: true, defaults: []fieldDefault{{31, "spec.sequenceNumber", 0}}},
	{Name: "IPAMConfig", Plural: "ipamconfigs"},
	{Name: "IPAMHandle", Plural: "ipamhandles", Internal: true},
	{Name: "IPPool", Plural: "ippools", defaults: []fieldDefault{{32, "spec.assignmentMode", "Automatic"}}},
	{Name: "IPReservation", Plural: "ipreservations"},
	{Name: "KubeControllersConfiguration", Plural: "kubecontrollersconfigurations", statusSince: 32, defaults: []fieldDefault{
		{31, "spec.controllers.loadBalancer.assignIPs", "AllServices"},
		{31, "status.runningConfig.controllers.loadBalancer.assignIPs", "AllServices"},
		{32, "spec.controllers.policyMigration.enabled", "Enabled"},
		{32, "status.runningConfig.controllers.policyMigration.enabled", "Enabled"},
		{32, "spec.healthChecks", "Enabled"},
		{32, "status.runningConfig.healthChecks", "Enabled"},
	}},
	{Name: "NetworkPolicy", Plural: "networkpolicies", Namespaced: true, defaults: []fieldDefault{inDefaultTier}},
	{Name: "NetworkSet", Plural: "networksets", Namespaced: true},
	{Name: "StagedGlobalNetworkPolicy", Plural: "stagedglobalnetworkpolicies", defaults: []fieldDefault{inDefaultTier, stagedToSet}},
	{
		Name:       "StagedKubernetesNetworkPolicy",
		Plural:     "stagedkubernetesnetworkpolicies",
		Namespaced: true,
		defaults:   []fieldDefault{stagedToSet},
	},
	{Name: "StagedNetworkPolicy", Plural: "stagednetworkpolicies", Namespaced: true, defaults: []fieldDefault{inDefaultTier, stagedToSet}},
	{Name: "Tier", Plural: "tiers", defaults: []fieldDefault{{32, "spec.defaultAction", "Deny"}}},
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

func (k Kind) hasStatusSubresource(minor int) bool {
	return k.statusSince != 0 && minor >= k.statusSince
}

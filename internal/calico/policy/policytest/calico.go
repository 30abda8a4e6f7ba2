package policytest

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/calico-gitops/calico-gitops/internal/calico/policy"
)

// MissingTier is named by some policies, and never exists.
const MissingTier = "ghost"

func (g *generator) addTiers() {
	g.tiers = []string{policy.DefaultTier}
	for _, name := range some(g, 3, "apps", "edge", "edge-2", "security") {
		var stored policy.TierSpec
		if g.chance(80) {
			// Some tie with each other, and some with the built-in tiers.
			stored.Order = new(pick(g, 100, 100, 100.5, 1000, 5000, 1e6, 2e6, 2e7))
		}
		stored.DefaultAction = new(pick(g, policy.Pass, policy.Pass, policy.Deny))
		written := stored
		if *stored.DefaultAction == policy.Deny && g.chance(50) {
			written.DefaultAction = nil
		}
		g.add(Item{Stored: Object(StoredAPI, "Tier", "", name, nil, stored), V3: Object(V3API, "Tier", "", name, nil, written)})
		g.tiers = append(g.tiers, name)
	}
}

// addSet gives sets the labels that pods have, so that the same selectors pick both.
func (g *generator) addSet() {
	own := pick(g, labels{"app": "web"}, labels{"app": "db", "data": "open"}, labels{"stage": "live"}, labels{"zone": "west"}, nil)
	spec := policy.SetSpec{Nets: slices.Concat(some(g, 2, ipv4Nets...), some(g, 2, ipv6Nets...))}
	if g.chance(50) {
		g.addInBothForms("GlobalNetworkSet", "", g.name(), own, spec)
	} else {
		g.addInBothForms("NetworkSet", g.namespace(), g.name(), own, spec)
	}
}

func (g *generator) addHostEndpoints() {
	for _, node := range some(g, 3, World().Nodes...) {
		spec := policy.HostEndpointSpec{Node: node.Name, InterfaceName: pick(g, "eth0", "*")}
		for _, address := range node.Addresses {
			spec.ExpectedIPs = append(spec.ExpectedIPs, address.String())
		}
		if g.chance(60) {
			spec.Profiles = []string{"projectcalico-default-allow"}
		}
		if g.chance(50) {
			spec.Ports = []policy.EndpointPort{{Name: "metrics", Protocol: intstr.FromString("TCP"), Port: 9090}}
		}
		g.addInBothForms("HostEndpoint", "", node.Name, node.Labels, spec)
	}
}

func (g *generator) addPolicy() { g.addPodPolicy("") }

func (g *generator) addStagedPolicy() {
	if g.chance(25) {
		g.addInBothForms("StagedKubernetesNetworkPolicy", g.namespace(), g.name(), nil, g.kubernetesSpec())
	} else {
		g.addPodPolicy("Staged")
	}
}

func (g *generator) addPodPolicy(kindPrefix string) {
	kind, namespace := kindPrefix+"GlobalNetworkPolicy", ""
	if g.chance(50) {
		kind, namespace = kindPrefix+"NetworkPolicy", g.namespace()
	}
	spec := g.spec()
	if g.chance(70) {
		spec.Selector = g.selector(podTerms)
	}
	if g.chance(15) {
		spec.ServiceAccountSelector = g.selector(accountTerms)
	}
	if namespace == "" && g.chance(30) {
		spec.NamespaceSelector = g.selector(namespaceTerms)
	}
	g.addSpec(kind, namespace, spec)
}

func (g *generator) addHostPolicy() {
	spec := g.spec()
	spec.Selector = pick(g, "has(zone)", "has(zone)", "zone == 'east'", "has(edge)", "zone == 'west'", "all()")
	switch g.IntN(5) {
	case 0, 1:
		spec.ApplyOnForward = true
	case 2:
		spec.ApplyOnForward, spec.DoNotTrack = true, true
	case 3:
		spec.ApplyOnForward, spec.PreDNAT = true, true
		spec.Egress, spec.Types = nil, []policy.Direction{policy.Ingress}
	}
	g.addSpec("GlobalNetworkPolicy", "", spec)
}

// spec returns a policy that selects everything. Its types may be empty, or leave out a direction that has rules.
func (g *generator) spec() policy.Spec {
	spec := policy.Spec{Tier: pick(g, g.tiers...)}
	if g.chance(4) {
		spec.Tier = MissingTier
	}
	if g.chance(75) {
		// Kubernetes' policies have the order 1000.
		spec.Order = new(pick(g, 10, 10, 10, 10.5, 1000, 1000, 2000))
	}
	if g.chance(75) {
		spec.Ingress = g.rules(policy.Ingress)
	}
	if g.chance(60) {
		spec.Egress = g.rules(policy.Egress)
	}
	if g.chance(35) {
		spec.Types = some(g, 2, policy.Ingress, policy.Egress)
	}
	return spec
}

// addSpec stores a policy as the release's API does. It shares no code with the product's conversion, which it checks.
func (g *generator) addSpec(kind, namespace string, spec policy.Spec) {
	isDefaultTier := spec.Tier == policy.DefaultTier
	name := g.name()
	storedName := name
	if g.isV331() {
		storedName = spec.Tier + "." + name
		if !isDefaultTier {
			name = storedName
		}
	}
	var storedLabels labels
	if !isDefaultTier || !g.isV331() {
		storedLabels = labels{"projectcalico.org/tier": spec.Tier}
	}
	if strings.HasPrefix(kind, "Staged") {
		spec.StagedAction = "Set"
	}
	if spec.Tier == MissingTier || g.chance(15) {
		g.addInOneForm(Object(StoredAPI, kind, namespace, pick(g, name, storedName), storedLabels, spec))
		return
	}
	stored := spec
	if len(stored.Types) == 0 {
		stored.Types = defaultTypes(spec)
	}
	if isDefaultTier && g.chance(50) {
		spec.Tier = ""
	}
	g.add(Item{
		Stored: Object(StoredAPI, kind, namespace, storedName, storedLabels, stored),
		V3:     Object(V3API, kind, namespace, name, nil, spec),
	})
}

func defaultTypes(spec policy.Spec) []policy.Direction {
	switch {
	case len(spec.Egress) == 0:
		return []policy.Direction{policy.Ingress}
	case len(spec.Ingress) == 0:
		return []policy.Direction{policy.Egress}
	}
	return []policy.Direction{policy.Ingress, policy.Egress}
}

package policytest

func (g *generator) addKubernetesPolicy() {
	g.addInOneForm(Object("networking.k8s.io/v1", "NetworkPolicy", g.namespace(), g.name(), nil, g.kubernetesSpec()))
}

func (g *generator) kubernetesSpec() fields {
	spec := fields{"podSelector": g.labelSelector(podLabels)}
	if g.chance(75) {
		spec["ingress"] = g.list(1, 3, func() fields { return g.kubernetesRule("from") })
	}
	if g.chance(50) {
		spec["egress"] = g.list(1, 3, func() fields { return g.kubernetesRule("to") })
	}
	if g.chance(50) {
		spec["policyTypes"] = some(g, 2, "Ingress", "Egress")
	}
	return spec
}

func (g *generator) list(least, most int, entry func() fields) (entries []fields) {
	g.repeat(least, most, func() { entries = append(entries, entry()) })
	return entries
}

func (g *generator) kubernetesRule(peers string) fields {
	rule := fields{}
	if g.chance(80) {
		rule[peers] = g.list(1, 2, g.kubernetesPeer)
	}
	if g.chance(50) {
		rule["ports"] = some(g, 3,
			fields{"port": 80}, fields{"port": 53, "protocol": "UDP"}, fields{"port": 8000, "endPort": 8080}, fields{"protocol": "UDP"},
			fields{"protocol": "TCP"}, fields{"port": "http"}, fields{"port": "metrics", "protocol": "UDP"},
			fields{"port": 80, "endPort": 5432, "protocol": "SCTP"})
	}
	return rule
}

func (g *generator) kubernetesPeer() fields {
	switch g.IntN(4) {
	case 0:
		return fields{"podSelector": g.labelSelector(podLabels)}
	case 1:
		return fields{"namespaceSelector": g.labelSelector(namespaceLabels)}
	case 2:
		return fields{"namespaceSelector": g.labelSelector(namespaceLabels), "podSelector": g.labelSelector(podLabels)}
	}
	return fields{"ipBlock": pick(g,
		fields{"cidr": "0.0.0.0/0", "except": []string{"10.244.1.0/24", "203.0.113.0/24"}}, fields{"cidr": "198.51.100.0/24"},
		fields{"cidr": "10.244.0.0/16"}, fields{"cidr": "::/0", "except": []string{"2001:db8:1::/48"}})}
}

// addAdminPolicy adds one of the cluster-wide kinds that the release enforces.
func (g *generator) addAdminPolicy() {
	apiVersion, kind, name := "policy.networking.k8s.io/v1alpha1", "AdminNetworkPolicy", g.name()
	spec := fields{"subject": g.adminPods(), "priority": pick(g, 5, 5, 20)}
	actions := []string{"Allow", "Deny", "Pass"}
	isBaseline := g.chance(35)
	switch {
	case !g.isV331():
		apiVersion, kind, actions[0] = "policy.networking.k8s.io/v1alpha2", "ClusterNetworkPolicy", "Accept"
		spec["tier"] = "Admin"
		if isBaseline {
			spec["tier"] = "Baseline"
		}
	case isBaseline:
		kind, name, actions = "BaselineAdminNetworkPolicy", "default", actions[:2]
		delete(spec, "priority")
	}
	if g.chance(70) {
		spec["ingress"] = g.list(1, 3, func() fields { return g.adminRule(pick(g, actions...), "from", g.adminPods) })
	}
	if g.chance(60) {
		spec["egress"] = g.list(1, 3, func() fields { return g.adminRule(pick(g, actions...), "to", g.adminDestination) })
	}
	g.addInOneForm(Object(apiVersion, kind, "", name, nil, spec))
}

func (g *generator) adminPods() fields {
	if g.chance(50) {
		return fields{"namespaces": g.labelSelector(namespaceLabels)}
	}
	return fields{"pods": fields{"namespaceSelector": g.labelSelector(namespaceLabels), "podSelector": g.labelSelector(podLabels)}}
}

func (g *generator) adminDestination() fields {
	switch {
	case g.chance(30):
		return fields{"networks": some(g, 2, "198.51.100.0/24", "10.244.1.0/24", "192.0.0.0/2", "2001:db8:1::/48", "fd00:244::/56")}
	case g.chance(8):
		return fields{"nodes": fields{}}
	}
	return g.adminPods()
}

func (g *generator) adminRule(action, peersField string, peer func() fields) fields {
	peers := g.list(1, 2, peer)
	rule := fields{"action": action, peersField: peers}
	// The schema refuses a named port beside peers that are not pods.
	mayName := true
	for _, peer := range peers {
		mayName = mayName && peer["networks"] == nil && peer["nodes"] == nil
	}
	field, named, numbered := "ports", fields{"namedPort": pick(g, "http", "metrics")}, adminPorts
	if !g.isV331() {
		field, named, numbered = "protocols", fields{"destinationNamedPort": named["namedPort"]}, clusterPorts
	}
	if g.chance(50) {
		ports := some(g, 2, numbered...)
		if mayName && g.chance(25) {
			ports[0] = named
		}
		rule[field] = ports
	}
	return rule
}

var (
	adminPorts = []fields{
		{"portNumber": fields{"protocol": "TCP", "port": 80}},
		{"portNumber": fields{"protocol": "UDP", "port": 53}},
		{"portRange": fields{"protocol": "TCP", "start": 443, "end": 8080}},
		{"portRange": fields{"protocol": "SCTP", "start": 80, "end": 8000}},
	}
	clusterPorts = []fields{
		{"tcp": fields{"destinationPort": fields{"number": 80}}},
		{"udp": fields{"destinationPort": fields{"number": 53}}},
		{"tcp": fields{"destinationPort": fields{"range": fields{"start": 443, "end": 8080}}}},
		{"sctp": fields{"destinationPort": fields{"range": fields{"start": 80, "end": 8000}}}},
	}
)

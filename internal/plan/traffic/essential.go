package traffic

import (
	"github.com/calico-gitops/calico-gitops/internal/calico/endpoints"
	"github.com/calico-gitops/calico-gitops/internal/calico/policy"
	"github.com/calico-gitops/calico-gitops/internal/plan/traffic/diagram"
)

// essentialFlow is one without which a cluster stops working.
type essentialFlow struct {
	name                  string
	sources, destinations []end
	ports                 []Ports
}

func tcp(ports ...uint16) []Ports {
	ranges := make([]Ports, len(ports))
	for i, port := range ports {
		ranges[i] = Ports{policy.TCP, port, port}
	}
	return ranges
}

// essentialFlows takes the system's pods from the known workloads, and otherwise as kubeadm and the base label them.
func (m *model) essentialFlows() []essentialFlow {
	if m.essentials != nil {
		return m.essentials
	}
	dns := m.systemPods(dnsService.Namespace, "coredns", dnsLabels)
	calico := m.systemPods("kube-system", "calico-kube-controllers", map[string]string{"k8s-app": "calico-kube-controllers"})
	nodes, apiPorts := []end{{kind: outside}}, tcp(443, 6443)
	if m.hasNodes {
		nodes = append(nodes, end{kind: node})
	}
	for _, id := range m.hosts {
		nodes = append(nodes, end{kind: m.hostKind(id)})
	}
	api := make([]end, len(nodes))
	for i, e := range nodes {
		e.service, e.serviceTargets = apiService, apiPorts
		if addresses := m.known.Services[apiService].Addresses; len(addresses) > 0 {
			e.addresses = prefixesOf(addresses)
		}
		api[i] = e
	}
	m.essentials = []essentialFlow{
		{"pods to cluster DNS", []end{{kind: pod}}, dns, dnsPorts},
		{"DNS to the API server", dns, api, apiPorts},
		{"Calico's pods to the API server", calico, api, apiPorts},
		{"nodes to the API server", nodes[1:], api, tcp(6443)},
		{"the API server to kubelets", nodes, nodes[1:], tcp(10250)},
		{"BGP and typha between nodes", nodes, nodes, tcp(179, 5473)},
	}
	return m.essentials
}

func (m *model) systemPods(namespace, account string, labels map[string]string) []end {
	var found []end
	for _, w := range m.known.Workloads {
		if w.Namespace == namespace && hasLabels(w.Labels, labels) && !w.HostNetwork {
			found = append(found, workloadEnd(w))
		}
	}
	if len(found) > 0 {
		return found
	}
	w := endpoints.Workload{Namespace: namespace, Account: account, Labels: labels}
	if account == "coredns" {
		w.Ports = []endpoints.NamedPort{{Name: "dns", Protocol: policy.UDP, Port: 53}, {Name: "dns-tcp", Protocol: policy.TCP, Port: 53}}
	}
	return []end{workloadEnd(w)}
}

// essentialIn names the essential flows among some connections that are cut at a hook.
func (c *comparison) essentialIn(cut diagram.Node, at hook) []string {
	var names []string
	for _, flow := range c.essentialFlows() {
		if c.cutsEssential(c.And(cut, c.onPorts(flow.ports)), at, flow) {
			names = append(names, flow.name)
		}
	}
	return names
}

func (c *comparison) cutsEssential(cut diagram.Node, at hook, flow essentialFlow) bool {
	if cut == diagram.False {
		return false
	}
	for s := range flow.sources {
		var parties ends
		parties[at.source] = &flow.sources[s]
		fromSource := c.bind(cut, parties)
		if fromSource == diagram.False {
			continue
		}
		for d := range flow.destinations {
			parties[at.destination] = &flow.destinations[d]
			narrow := func(n diagram.Node) diagram.Node {
				addresses := c.And(c.addressesOf(at.source, parties[at.source]), c.addressesOf(at.destination, parties[at.destination]))
				return c.When(c.And(addresses, c.onPorts(flow.ports), c.anyPacket(c.families)), c.bind(n, parties))
			}
			if narrow(fromSource) != diagram.False && !c.mayBeSpared(at, parties, narrow) {
				return true
			}
		}
	}
	return false
}

// mayBeSpared reports whether the far end is a node of unknown address, and some address is still allowed.
// The rule that allows it was most likely written for this flow.
func (c *comparison) mayBeSpared(at hook, parties ends, narrow narrowing) bool {
	if at.forwards() || parties[remote].kind == pod || parties[remote].addresses != nil {
		return false
	}
	policies := c.candidates(c.after, parties[local].requirements())
	return c.allowed(c.decide(c.after, policies, at, narrow)) != diagram.False
}

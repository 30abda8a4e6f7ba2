package connectivity

import (
	"net/netip"
	"slices"

	"github.com/calico-gitops/calico-gitops/api/probe"
)

func (m Monitor) assignmentOf(node Node, d Demand, backends []netip.Addr) probe.Assignment {
	assignment := probe.Assignment{Relaxed: d.Relaxed}
	if node.hasPod() {
		assignment.Pod, assignment.PodUID = node.PodAddresses[0].String(), node.PodUID
		assignment.Tasks = m.podTasks(node, d, backends)
	}
	for _, path := range d.Paths {
		for _, peer := range m.peers[node.Name] {
			task, ok := pathTask(path, node, m.nodes[peer].Node)
			task.BeforeFirewall = task.BeforeFirewall || d.FiltersVXLAN && path.For == "VXLAN"
			if ok && !slices.Contains(assignment.Tasks, task) {
				assignment.Tasks = append(assignment.Tasks, task)
			}
		}
	}
	assignment.Tasks = slices.DeleteFunc(assignment.Tasks, func(t probe.Task) bool { return slices.Contains(d.Skip, t.Kind) })
	return assignment
}

func (m Monitor) podTasks(node Node, d Demand, backends []netip.Addr) []probe.Task {
	tasks := []probe.Task{
		{Check: probe.Check{Kind: probe.LocalPod}, To: node.PodAddresses[0].String()},
		{Check: probe.Check{Kind: probe.DNS}},
		{Check: probe.Check{Kind: probe.APIServer}},
	}
	for _, own := range node.PodAddresses {
		ipv6 := own.Is6()
		add := func(kind probe.Kind, peer string, to netip.Addr) {
			if to.IsValid() {
				tasks = append(tasks, probe.Task{Check: probe.Check{Kind: kind, Peer: peer, IPv6: ipv6}, To: to.String()})
			}
		}
		for _, peer := range m.peers[node.Name] {
			add(probe.PodTCP, peer, addressOf(m.nodes[peer].PodAddresses, ipv6))
			add(probe.PodUDP, peer, addressOf(m.nodes[peer].PodAddresses, ipv6))
		}
		if addressOf(backends, ipv6).IsValid() && !slices.Contains(m.backends, node.Name) {
			add(probe.Service, "", addressOf(d.Service, ipv6))
		}
	}
	for _, address := range d.Addresses {
		tasks = append(tasks, probe.Task{Check: probe.Check{Kind: probe.Address, Address: address.String()}})
	}
	return tasks
}

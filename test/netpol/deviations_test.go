package netpol_test

import (
	"maps"

	"github.com/calico-gitops/calico-gitops/internal/calico/policy"
	"github.com/calico-gitops/calico-gitops/internal/plan/traffic"
)

// vxlanPort is closed to every pod that sends, whatever the policies say, so that none can forge a tunnel's packets.
var vxlanPort = portSetOf(traffic.Ports{Protocol: policy.UDP, First: 4789, Last: 4789})

const (
	pod1  = "ns1/pod1[Deployment]"
	harry = "network-policy-conformance-gryffindor/harry-potter[StatefulSet]"
	draco = "network-policy-conformance-slytherin/draco-malfoy[StatefulSet]"
)

// deviations holds, by directory, where Calico departs from the specification. The names in the comments
// are those of functions in Calico's libcalico-go/lib/backend/k8s/conversion.
var deviations = map[string]connections{
	// combinePortsWithANPEgressPeers has no peers by nodes, and the client then skips the whole policy.
	"anp_and_banp_using_networks_and_nodes_test": openFrom(pod1, "ns2/pod1[Deployment]", "104.154.164.160"),
	"anp_banp_test_multiple_warnings": merged(openFrom(draco, harry),
		openFrom(harry, "0.0.0.0", "9.255.255.255", "11.0.0.0", "255.255.255.255")),

	// k8sAdminPolicyPortToCalicoFields does not read namedPort, so a rule that has one matches every port.
	"anp_banp_test_with_named_port_matched":   openFrom(draco, harry),
	"anp_banp_test_with_named_port_unmatched": openFrom(draco, harry),
	"anp_test_named_ports_multiple_peers":     openFrom(pod1, "ns3/pod1[Deployment]", "104.154.164.170"),
}

func openFrom(from string, destinations ...string) connections {
	open := connections{}
	for _, to := range destinations {
		open[pair{from, to}] = allPorts
	}
	return open
}

func merged(a, b connections) connections {
	maps.Copy(a, b)
	return a
}

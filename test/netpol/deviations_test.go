package netpol_test

import (
	"github.com/calico-gitops/calico-gitops/internal/calico/policy"
	"github.com/calico-gitops/calico-gitops/internal/plan/traffic"
)

// vxlanPort is closed to every pod that sends, whatever the policies say, so that none can forge a tunnel's packets.
var vxlanPort = portSetOf(traffic.Ports{Protocol: policy.UDP, First: 4789, Last: 4789})

const (
	pod1, pod3 = "ns1/pod1[Deployment]", "ns3/pod1[Deployment]"
	harry      = "network-policy-conformance-gryffindor/harry-potter[StatefulSet]"
	draco      = "network-policy-conformance-slytherin/draco-malfoy[StatefulSet]"
)

// deviations holds, by directory, where Calico departs from the specification. The names in the comments
// are those of functions in Calico's libcalico-go/lib/backend/k8s/conversion.
var deviations = map[string]connections{
	// A Deny with a peer by nodes cannot be converted, and k8sANPHandleFailedRules makes it a Deny of everything.
	"anp_and_banp_using_networks_and_nodes_test": closedFrom(pod1, pod3,
		"0.0.0.0", "104.154.164.159", "104.154.164.161", "104.154.164.169", "104.154.164.170", "104.154.164.171", "255.255.255.255"),

	// k8sAdminPolicyPortToCalicoFields does not read namedPort, so a rule that has one matches every port.
	"anp_banp_test_with_named_port_matched":   {{draco, harry}: allPorts},
	"anp_banp_test_with_named_port_unmatched": {{draco, harry}: allPorts},
	"anp_test_named_ports_multiple_peers":     {{pod1, pod3}: allPorts, {pod1, "104.154.164.170"}: allPorts},

	// As before, and an Allow with a peer by nodes is dropped whole.
	"anp_banp_test_multiple_warnings": {
		{draco, harry}: allPorts, {harry, draco}: noPorts, {harry, "10.0.0.0"}: noPorts, {harry, "10.255.255.255"}: noPorts,
	},
}

func closedFrom(from string, destinations ...string) connections {
	closed := connections{}
	for _, to := range destinations {
		closed[pair{from, to}] = noPorts
	}
	return closed
}

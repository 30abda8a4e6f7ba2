package cluster

import (
	"context"
	"net/netip"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/calico-gitops/calico-gitops/internal/kube/watch"
	"github.com/calico-gitops/calico-gitops/internal/plan"
)

// Nodes returns the nodes by name. Any change to what is kept of one wakes the controller.
func (v *View) Nodes(ctx context.Context) ([]plan.Node, error) {
	nodes, err := rows(ctx, v, "nodes", watch.Open(v.group, v.core.Nodes(),
		watch.Query[*corev1.Node, plan.Node]{Name: "nodes", Project: projectNode, Changed: v.after(healthDelay)}))
	slices.SortFunc(nodes, func(a, b plan.Node) int { return strings.Compare(a.Name, b.Name) })
	return nodes, err
}

func projectNode(n *corev1.Node) plan.Node {
	vxlanV4 := n.Annotations["projectcalico.org/IPv4VXLANTunnelAddr"]
	vxlanV6 := n.Annotations["projectcalico.org/IPv6VXLANTunnelAddr"]
	node := plan.Node{
		Name:           n.Name,
		Labels:         n.Labels,
		Taints:         plan.DaemonSetTaints(n.Spec.Taints),
		VXLANTunnel:    vxlanV4 != "",
		VXLANTunnelV6:  vxlanV6 != "",
		VXLANAddresses: ParseAddresses(vxlanV4, vxlanV6),
		Networks:       networksOf(n),
		RouteReflector: n.Annotations["projectcalico.org/RouteReflectorClusterID"] != "",
	}
	for _, address := range n.Status.Addresses {
		node.Addresses = append(node.Addresses, ParseAddresses(address.Address)...)
	}
	for _, cidr := range n.Spec.PodCIDRs {
		if prefix, err := netip.ParsePrefix(cidr); err == nil {
			node.PodCIDRs = append(node.PodCIDRs, prefix)
		}
	}
	for _, condition := range n.Status.Conditions {
		switch condition.Type {
		case corev1.NodeReady:
			node.Dead = down(condition)
		case corev1.NodeNetworkUnavailable:
			node.NetworkUnavailable, node.NetworkReason = condition.Status == corev1.ConditionTrue, condition.Reason
		}
	}
	return node
}

// networksOf takes Kubernetes' address of a family for which Calico has noted none. Its subnet is then not known.
func networksOf(n *corev1.Node) []netip.Prefix {
	var networks []netip.Prefix
	add := func(network netip.Prefix) {
		if network.IsValid() && !slices.ContainsFunc(networks, func(p netip.Prefix) bool { return p.Addr().Is4() == network.Addr().Is4() }) {
			networks = append(networks, network)
		}
	}
	for _, annotation := range []string{"projectcalico.org/IPv4Address", "projectcalico.org/IPv6Address"} {
		network, _ := netip.ParsePrefix(n.Annotations[annotation])
		add(network)
	}
	for _, address := range n.Status.Addresses {
		if ip, err := netip.ParseAddr(address.Address); err == nil && address.Type == corev1.NodeInternalIP {
			add(netip.PrefixFrom(ip, ip.BitLen()))
		}
	}
	return networks
}

// down tells a node that cannot run pods from one that only waits for its CNI.
// Both are NotReady, and only the kubelet's message differs.
func down(ready corev1.NodeCondition) bool {
	if ready.Status != corev1.ConditionFalse {
		return ready.Status == corev1.ConditionUnknown
	}
	return slices.ContainsFunc([]string{"container runtime is down", "PLEG is not healthy", "node is shutting down"},
		func(cause string) bool { return strings.Contains(ready.Message, cause) })
}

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

// Node is a node with the labels that place pods on it.
type Node struct {
	plan.Node
	Labels map[string]string
}

// Nodes returns the nodes by name.
func (v *View) Nodes(ctx context.Context) ([]Node, error) {
	nodes, err := rows(ctx, v, "nodes", watch.Open(v.group, v.core.Nodes(),
		watch.Query[*corev1.Node, Node]{Name: "nodes", Project: projectNode, Changed: v.after(healthDelay)}))
	slices.SortFunc(nodes, func(a, b Node) int { return strings.Compare(a.Name, b.Name) })
	return nodes, err
}

func projectNode(n *corev1.Node) Node {
	node := Node{Labels: n.Labels, Node: plan.Node{
		Name:          n.Name,
		VXLANTunnel:   n.Annotations["projectcalico.org/IPv4VXLANTunnelAddr"] != "",
		VXLANTunnelV6: n.Annotations["projectcalico.org/IPv6VXLANTunnelAddr"] != "",
	}}
	for _, address := range n.Status.Addresses {
		if ip, err := netip.ParseAddr(address.Address); err == nil {
			node.Addresses = append(node.Addresses, ip)
		}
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

// down tells a node that cannot run pods from one that only waits for its CNI.
// Both are NotReady, and only the kubelet's message differs.
func down(ready corev1.NodeCondition) bool {
	if ready.Status != corev1.ConditionFalse {
		return ready.Status == corev1.ConditionUnknown
	}
	return slices.ContainsFunc([]string{"container runtime is down", "PLEG is not healthy", "node is shutting down"},
		func(cause string) bool { return strings.Contains(ready.Message, cause) })
}

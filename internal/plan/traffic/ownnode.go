package traffic

import (
	"slices"

	"github.com/calico-gitops/calico-gitops/internal/calico/policy"
	"github.com/calico-gitops/calico-gitops/internal/plan/traffic/datastore"
	"github.com/calico-gitops/calico-gitops/internal/plan/traffic/diagram"
)

// podAndHost returns nil unless one end is a pod, and the other a known node.
func podAndHost(a, b *end) (workload, host *end) {
	if b.kind == pod {
		a, b = b, a
	}
	if a.kind != pod || b.kind == pod || len(b.nodes) != 1 {
		return nil, nil
	}
	return a, b
}

// followOnOneNode follows the connections between a node and a pod that runs on it.
func (i *inquiry) followOnOneNode(set diagram.Node, source, destination *end) {
	workload, host := podAndHost(source, destination)
	there := *workload
	there.nodes = host.nodes
	for _, forwarder := range i.resolver.forwarders(&there) {
		i.followVia(set, ends{local: destination, remote: source, remoteNode: &forwarder}, i.decideOnOneNode)
	}
}

// decideOnOneNode leaves a node's packets alone. A pod's meet its own egress policies, and its node's with preDNAT.
func (i *inquiry) decideOnOneNode(at hook, parties ends, narrow narrowing) diagram.Node {
	state, fromPod := i.resolver.state, parties[remote].kind == pod
	switch {
	case at == localIngress && fromPod && state.felix.DropsToHost:
		return narrow(i.builtIn(policy.Deny, ByOwnNode, at))
	case at == localIngress:
		return narrow(i.builtIn(policy.Allow, ByOwnNode, at))
	case !fromPod:
	case at.subject == remote:
		return i.decideOnTheWay(at, parties, narrow)
	case at.subject == remoteNode && at.direction == policy.Ingress && i.passes(at, parties):
		policies := slices.Clone(i.candidates(state, parties[remoteNode].requirements()))
		return i.decide(state, slices.DeleteFunc(policies, func(p *datastore.Policy) bool { return p.Layer != datastore.PreDNAT }), at, narrow)
	}
	return diagram.False
}

package plan

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/calico/selector"
	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

// MissingSessions says which of the BGP sessions that a set gives these nodes are not established, or returns "".
// established holds each node's peers.
func MissingSessions(set manifest.Set, nodes []Node, established map[string][]netip.Addr) string {
	var peers []v1alpha1.BGPPeer
	for _, o := range set.OfKind(manifest.BGPPeer) {
		peers = append(peers, peerOf(o))
	}
	wanted := sessions{network: Observe(set), nodes: slices.DeleteFunc(slices.Clone(nodes), func(n Node) bool { return n.Dead })}
	var missing []string
	for _, node := range wanted.nodes {
		up := map[netip.Addr]bool{}
		for _, address := range established[node.Name] {
			up[address] = true
		}
		for _, address := range wanted.of(node, peers) {
			if !up[address] {
				missing = append(missing, fmt.Sprintf("%s with %s", node.Name, address))
			}
		}
		// A mesh has as many sessions as the square of its nodes.
		if len(missing) > 100 {
			break
		}
	}
	if len(missing) == 0 {
		return ""
	}
	return "waiting for the BGP sessions of " + diag.Enumerate(missing, 5)
}

// sessions works out who peers with whom.
type sessions struct {
	network Network
	nodes   []Node
}

func (s sessions) of(node Node, peers []v1alpha1.BGPPeer) []netip.Addr {
	var addresses []netip.Addr
	addNodes := func(accept func(Node) bool) {
		for _, other := range s.nodes {
			if other.Name != node.Name && accept(other) {
				addresses = append(addresses, other.calicoAddresses()...)
			}
		}
	}
	if s.network.Mesh && !node.RouteReflector {
		addNodes(func(other Node) bool { return !other.RouteReflector })
	}
	for _, peer := range peers {
		switch {
		case cmp.Or(peer.Node, node.Name) != node.Name || !selects(peer.NodeSelector)(node):
		case peer.PeerSelector != "":
			addNodes(selects(peer.PeerSelector))
		default:
			addresses = append(addresses, addressOf(peer))
		}
	}
	own := node.calicoAddresses()
	slices.SortFunc(addresses, netip.Addr.Compare)
	return slices.DeleteFunc(slices.Compact(addresses), func(address netip.Addr) bool {
		runsFamily := address.Is4() && s.network.ipv4 || address.Is6() && s.network.ipv6
		return !runsFamily || slices.Contains(own, address)
	})
}

// selects takes a selector that cannot be read for one that selects all, so that it opens no gate.
func selects(text string) func(Node) bool {
	parsed, err := selector.Parse(text)
	return func(n Node) bool { return err != nil || parsed.Matches(n.Labels) }
}

func (n Node) calicoAddresses() []netip.Addr {
	var addresses []netip.Addr
	for _, network := range n.Networks {
		addresses = append(addresses, network.Addr())
	}
	return addresses
}

package netconfig

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/calico"
	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
)

func (c *checker) checkBGP() {
	bird := c.Backend == v1alpha1.BackendBIRD
	c.conflict(!bird && c.Metrics.BIRDExporter.Enabled, "spec.metrics.birdExporter.enabled", "spec.backend",
		"BIRD does not run", "turn the exporter off, or use the backend bird")
	if c.BGP == nil {
		return
	}
	c.conflict(!bird && c.Provider != v1alpha1.ProviderCanal, "spec.bgp", "spec.backend",
		"only BIRD speaks BGP", "use the backend bird, or set bgp to null")
	if !c.BGP.NodeToNodeMeshEnabled && len(c.BGP.Peers) == 0 && c.BGP.RouteReflectors == nil {
		c.warn("spec.bgp.nodeToNodeMeshEnabled", "is false with no peers and no route reflectors, so nodes may learn no routes",
			"add spec.bgp.peers or spec.bgp.routeReflectors")
	}
	for i, peer := range c.BGP.Peers {
		c.checkPeer(fmt.Sprintf("spec.bgp.peers[%d]", i), peer)
	}
	for i, advertised := range c.BGP.PrefixAdvertisements {
		c.checkAdvertisement(fmt.Sprintf("spec.bgp.prefixAdvertisements[%d]", i), advertised)
	}
	for i, filter := range c.BGP.Filters {
		at := fmt.Sprintf("spec.bgp.filters[%d].", i)
		c.checkFilterRules(at+"exportV4", filter.ExportV4, false)
		c.checkFilterRules(at+"importV4", filter.ImportV4, false)
		c.checkFilterRules(at+"exportV6", filter.ExportV6, true)
		c.checkFilterRules(at+"importV6", filter.ImportV6, true)
	}
}

func (c *checker) checkPeer(at string, peer v1alpha1.BGPPeer) {
	c.conflict(peer.Node != "" && peer.NodeSelector != "", at+".node", at+".nodeSelector", "", "keep one of them")
	c.conflict(peer.PeerIP != "" && peer.PeerSelector != "", at+".peerIP", at+".peerSelector", "", "keep one of them")
	c.conflict(peer.PeerIP == "" && peer.PeerSelector != "" && peer.ASNumber != 0,
		at+".asNumber", at+".peerSelector", "each node has its own number", "remove asNumber")
	c.conflict(peer.KeepOriginalNextHop && peer.NextHopMode != "", at+".nextHopMode", at+".keepOriginalNextHop", "", "keep nextHopMode")
	reservedName := peer.Name == calico.PeerToReflectors || peer.Name == calico.ReflectorMesh
	c.conflict(c.BGP.RouteReflectors != nil && reservedName, at+".name", "spec.bgp.routeReflectors",
		"that adds a peer of this name", "rename this peer")
	switch {
	case peer.PeerSelector != "" || c.unknown(at+".peerSelector"):
	case peer.PeerIP == "":
		c.fail(at+".peerIP", "is required without peerSelector", "set peerIP and asNumber, or peerSelector")
	case peer.ASNumber == 0:
		c.fail(at+".asNumber", "is required with peerIP", "set the peer's AS number")
	}
}

func (c *checker) checkAdvertisement(at string, advertised v1alpha1.PrefixAdvertisement) {
	var names []string
	for _, community := range c.BGP.Communities {
		names = append(names, community.Name)
	}
	if len(advertised.Communities) == 0 && c.isSet(at+".communities") {
		c.fail(at+".communities", "is empty", "list a community, or remove the entry")
	}
	for i, community := range advertised.Communities {
		if !slices.Contains(names, community) && !calico.IsCommunity(community) && !c.unknown("spec.bgp.communities") {
			c.fail(fmt.Sprintf("%s.communities[%d]", at, i), diag.Quote(community)+" is no community",
				diag.Suggest(community, names, "name it under spec.bgp.communities, or write a value such as 64496:100"))
		}
	}
}

func (c *checker) checkFilterRules(list string, rules []v1alpha1.BGPFilterRule, ipv6 bool) {
	for i, rule := range rules {
		at := fmt.Sprintf("%s[%d]", list, i)
		cidr, err := netip.ParsePrefix(rule.CIDR)
		switch {
		case err != nil && (rule.MatchOperator != "" || rule.PrefixLength != nil):
			c.fail(at+".cidr", "is required with matchOperator and prefixLength", "set it, or remove those to match every route")
		case err != nil:
		case cidr.Addr().Is6() != ipv6:
			c.fail(at+".cidr", rule.CIDR+" cannot work with a list of the other family", "move the rule to the list of its family")
		case rule.MatchOperator == "":
			c.fail(at+".matchOperator", "is required with cidr", "use In, NotIn, Equal or NotEqual")
		case rule.PrefixLength != nil:
			c.checkPrefixLength(at+".prefixLength", *rule.PrefixLength, cidr)
		}
	}
}

// checkPrefixLength refuses an empty range, with which BIRD would reject its whole configuration.
func (c *checker) checkPrefixLength(at string, lengths v1alpha1.PrefixLength, cidr netip.Prefix) {
	bits := cidr.Addr().BitLen()
	shortest, longest := max(int(lengths.Min), cidr.Bits()), cmp.Or(int(lengths.Max), bits)
	if shortest > longest || longest > bits {
		c.fail(at, "holds no route of "+cidr.String(), fmt.Sprintf("use lengths from %d to %d, min first", cidr.Bits(), bits))
	}
}

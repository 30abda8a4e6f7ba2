package plan

import (
	"net/netip"
	"slices"

	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

// Traffic to any pool's range is not masqueraded, and that to its blocks goes to their nodes. So a pool that comes
// or goes changes the way to whatever else has an address in it.

// nonPublicRanges are the IPv4 ranges that the internet does not route, and that are large enough for pods.
var nonPublicRanges = []netip.Prefix{
	netip.MustParsePrefix("10.0.0.0/8"), netip.MustParsePrefix("100.64.0.0/10"), netip.MustParsePrefix("172.16.0.0/12"),
	netip.MustParsePrefix("192.168.0.0/16"), netip.MustParsePrefix("198.18.0.0/15"), netip.MustParsePrefix("240.0.0.0/4"),
}

func mayBeUsedOutside(d *difference) bool { return d.useOutside() != "" }

// useOutside says why the pool's range may hold more than pods, as the rest of a sentence about it.
func (d *difference) useOutside() string {
	pool := d.pool()
	if !pool.mayHoldPods() {
		return ""
	}
	for _, known := range d.rangesOutside() {
		if known.prefix.Overlaps(pool.CIDR) {
			return "overlaps " + known.name
		}
	}
	coversPool := func(outer netip.Prefix) bool { return covers(outer, pool.CIDR) }
	switch reserved := parsePrefixes(d.Cluster.PodCIDRs); {
	case slices.ContainsFunc(reserved, coversPool):
	case len(reserved) > 0:
		return "lies outside spec.cluster.podCIDRs"
	case pool.isIPv4() && !slices.ContainsFunc(nonPublicRanges, coversPool):
		return "is public address space"
	}
	return ""
}

// namedRange is an address or a range that is known to be no pod's.
type namedRange struct {
	name   string
	prefix netip.Prefix
}

func (c *comparison) rangesOutside() []namedRange {
	var ranges []namedRange
	addAddress := func(name string, address netip.Addr) {
		ranges = append(ranges, namedRange{name, netip.PrefixFrom(address, address.BitLen())})
	}
	for _, prefix := range parsePrefixes(c.Cluster.NodeCIDRs) {
		ranges = append(ranges, namedRange{"spec.cluster.nodeCIDRs", prefix})
	}
	if endpoint := c.Cluster.APIEndpoint; endpoint != nil {
		address, _ := netip.ParseAddr(endpoint.Host) // a name overlaps nothing
		addAddress("spec.cluster.apiEndpoint", address)
	}
	for _, peer := range c.New.OfKind(manifest.BGPPeer) {
		addAddress("the address of "+peer.ID.String(), addressOf(peerOf(peer)))
	}
	if c.Facts != nil {
		for _, node := range c.Facts.Nodes {
			for _, network := range node.Networks {
				ranges = append(ranges, namedRange{"the subnet of node " + node.Name, network})
			}
		}
	}
	return ranges
}

// parsePrefixes takes ranges that the settings have checked.
func parsePrefixes(cidrs []string) []netip.Prefix {
	prefixes := make([]netip.Prefix, len(cidrs))
	for i, cidr := range cidrs {
		prefixes[i], _ = netip.ParsePrefix(cidr)
	}
	return prefixes
}

// masqueradesBesidePool holds where another pool of the family has NAT, which this one keeps from its range.
func masqueradesBesidePool(d *difference) bool {
	pool := d.pool()
	return slices.ContainsFunc(d.new.Pools, func(other Pool) bool {
		return other.Name != pool.Name && other.NATOutgoing && other.isIPv4() == pool.isIPv4()
	})
}

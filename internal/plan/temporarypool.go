package plan

import (
	"fmt"
	"net/netip"
	"slices"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/calico"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

const (
	// temporaryAnnotation marks a temporary pool. It is no part of any configuration, so no rule judges it.
	temporaryAnnotation = "calico-gitops.io/temporary"

	selectAllNodes = "all()"
	selectNoNode   = "!all()"
)

// temporaryPool gives the nodes VXLAN addresses of one family while their own pool cannot.
type temporaryPool struct {
	name string
	// ranges are set aside for benchmarks by RFC 2544 and RFC 5180. Each holds 8192 nodes.
	ranges []netip.Prefix
}

var temporaryPools = []temporaryPool{
	{"calico-gitops-tunnels-ipv4", []netip.Prefix{netip.MustParsePrefix("198.19.224.0/19"), netip.MustParsePrefix("198.18.96.0/19")}},
	{"calico-gitops-tunnels-ipv6", []netip.Prefix{netip.MustParsePrefix("2001:2:0:ffff::/115"), netip.MustParsePrefix("2001:2:0:7fff::/115")}},
}

func (t temporaryPool) id() manifest.ID { return manifest.PoolID(t.name) }

func (t temporaryPool) isIPv4() bool { return t.ranges[0].Addr().Is4() }

func (t temporaryPool) object(cidr netip.Prefix, api v1alpha1.DatastoreAPI) manifest.Object {
	spec := encode(calico.PoolSpec{
		CIDR: cidr.String(), BlockSize: int32(cidr.Addr().BitLen()), IPIPMode: calico.ModeNever, VXLANMode: calico.ModeAlways,
		NodeSelector: selectAllNodes, AllowedUses: []v1alpha1.AllowedUse{v1alpha1.UseTunnel},
		AssignmentMode: v1alpha1.AssignmentAutomatic, DisableBGPExport: true,
	})
	o, _ := manifest.FromJSON(fmt.Appendf(nil, // well formed, whatever the range
		`{"apiVersion": "%s/v1", "kind": "IPPool", "metadata": {"name": %q, "annotations": {%q: "true"}}, "spec": %s}`,
		manifest.CalicoGroup, t.name, temporaryAnnotation, spec))
	return o.In(api)
}

func isTemporaryPool(o manifest.Object) bool {
	if !isPool(o) || o.Own {
		return false
	}
	_, marked := metadataOf(o).Annotations[temporaryAnnotation]
	return marked
}

// selectNodes gives a temporary pool a node selector. calico-node does not react
// to a new selector alone, so a field that has no effect here changes with it.
func selectNodes(pool Pool, selector string) poolPatch {
	natOutgoing := pool.NATOutgoing
	if pool.NodeSelector != selector {
		natOutgoing = !natOutgoing
	}
	return poolPatch{NodeSelector: selector, NATOutgoing: &natOutgoing}
}

// deselectNodes frees the nodes' blocks in the temporary pools, as disabling the pools would not.
func deselectNodes(set manifest.Set) manifest.Set {
	for _, o := range pick(set, isTemporaryPool) {
		pool, _ := PoolOf(o)
		set = withSpec(set, o.ID, selectNodes(pool, selectNoNode))
	}
	return set
}

// rangeFor keeps the range of a temporary pool that exists, and otherwise takes one that nothing known uses.
func (c *comparison) rangeFor(t temporaryPool) (netip.Prefix, bool) {
	if c.old.set.Has(t.id()) {
		pool, ok := findPool(c.old.temporaryPools, t.name)
		return pool.CIDR, ok
	}
	if c.Facts != nil {
		if left, ok := findPool(c.Facts.Pools, t.name); ok {
			return left.CIDR, slices.Contains(t.ranges, left.CIDR)
		}
	}
	used := c.usedRanges()
	for _, cidr := range t.ranges {
		if !slices.ContainsFunc(used, cidr.Overlaps) {
			return cidr, true
		}
	}
	return netip.Prefix{}, false
}

func (c *comparison) usedRanges() []netip.Prefix {
	used := parsePrefixes(slices.Concat(c.Cluster.NodeCIDRs, c.Cluster.ServiceCIDRs))
	for _, pool := range slices.Concat(c.old.Pools, c.new.Pools) {
		used = append(used, pool.CIDR)
	}
	if c.Facts == nil {
		return used
	}
	for _, pool := range c.Facts.Pools {
		used = append(used, pool.CIDR)
	}
	for _, block := range c.Facts.StrayBlocks {
		// A temporary pool's own blocks are single addresses.
		if !block.CIDR.IsSingleIP() {
			used = append(used, block.CIDR)
		}
	}
	for _, node := range c.Facts.Nodes {
		for _, address := range node.Addresses {
			used = append(used, netip.PrefixFrom(address, address.BitLen()))
		}
	}
	return used
}

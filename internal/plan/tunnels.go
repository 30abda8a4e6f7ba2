package plan

import (
	"bytes"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/calico"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

// When a pool turns to VXLAN, BIRD drops its routes at once. Felix can replace them only
// with a tunnel address, which a node gets only from a VXLAN pool, and which restarts Felix:
// seconds without routes. So a temporary pool lends the nodes their addresses before the
// switch. Afterwards it selects no node, they move to the real pool, and it is pruned.

const (
	// lenderAnnotation marks such a pool. It is no part of any configuration, so no rule judges it.
	lenderAnnotation = "calico-gitops.io/temporary"
	selectNoNode     = "!all()"
)

// temporaryPool describes the temporary pool of one family.
type temporaryPool struct {
	name string
	// ranges are set aside for benchmarks by RFC 2544 and RFC 5180. Each holds 8192 nodes.
	ranges []netip.Prefix
}

var temporaryPools = []temporaryPool{
	{"calico-gitops-tunnels-ipv4", []netip.Prefix{netip.MustParsePrefix("198.19.224.0/19"), netip.MustParsePrefix("198.18.96.0/19")}},
	{"calico-gitops-tunnels-ipv6", []netip.Prefix{netip.MustParsePrefix("2001:2:0:ffff::/115"), netip.MustParsePrefix("2001:2:0:7fff::/115")}},
}

func (l temporaryPool) serves(p Pool) bool { return p.CIDR.Addr().Is4() == l.ranges[0].Addr().Is4() }

func isLender(o manifest.Object) bool {
	return o.ID.Is(manifest.IPPool) && !o.Own && bytes.Contains(o.JSON, []byte(`"`+lenderAnnotation+`"`))
}

func (p Pool) givesTunnelAddresses() bool {
	return p.tunnel() != v1alpha1.EncapsulationNone && !p.Disabled && strings.Contains(p.AllowedUses, string(v1alpha1.UseTunnel))
}

func (p Pool) givesVXLANAddresses() bool {
	return p.tunnel() == v1alpha1.EncapsulationVXLAN && p.givesTunnelAddresses()
}

// quickRefresh is how often Felix checks its routes while nodes change their VXLAN address. The kernel
// silently drops the tunnel's routes with the old one. If Felix, which has just restarted, has listed
// them a moment before, it misses them until its next check, by default 90 s later.
const refreshField, quickRefresh = "routeRefreshInterval", "500ms"

// leavesVXLANAddresses reports whether nodes must swap a VXLAN address that they had in from for another.
func (m *migration) leavesVXLANAddresses(from *view) bool {
	loan := slices.ContainsFunc(from.set.Filter(isLender), func(o manifest.Object) bool {
		pool, err := PoolOf(o)
		return err == nil && m.new.givesVXLANAddresses(pool)
	})
	return loan || slices.ContainsFunc(from.Pools, func(was Pool) bool {
		now, _ := m.new.pool(was.Name)
		return was.givesVXLANAddresses() && (!now.givesVXLANAddresses() || now.NodeSelector != was.NodeSelector) && m.new.givesVXLANAddresses(was)
	})
}

// lendingPools returns a temporary pool for each family whose nodes would meet the switch with no VXLAN address.
func (m *migration) lendingPools() (pools []manifest.Object) {
	for _, l := range temporaryPools {
		gives := func(p Pool) bool { return p.givesVXLANAddresses() && l.serves(p) }
		moves := func(p Pool) bool { return gives(p) && m.moves(p) }
		if slices.ContainsFunc(m.old.Pools, gives) || !slices.ContainsFunc(m.new.Pools, moves) || m.new.set.Has(manifest.PoolID(l.name)) {
			continue
		}
		if cidr, ok := m.rangeFor(l); ok {
			pools = append(pools, l.pool(cidr))
		}
	}
	return pools
}

// rangeFor keeps the range of a pool that exists, and otherwise takes one that nothing known uses.
func (m *migration) rangeFor(l temporaryPool) (netip.Prefix, bool) {
	pools := slices.Concat(m.old.Pools, m.new.Pools)
	if o, ok := m.old.set.Get(manifest.PoolID(l.name)); ok {
		pool, err := PoolOf(o)
		return pool.CIDR, err == nil && isLender(o)
	}
	var used []netip.Prefix
	for _, cidr := range slices.Concat(m.Cluster.NodeCIDRs, m.Cluster.ServiceCIDRs) {
		prefix, _ := netip.ParsePrefix(cidr) // validated; a zero prefix overlaps nothing
		used = append(used, prefix)
	}
	if m.Facts != nil {
		if left, ok := findPool(m.Facts.Pools, l.name); ok {
			return left.CIDR, slices.Contains(l.ranges, left.CIDR)
		}
		pools = append(pools, m.Facts.Pools...)
		for _, block := range m.Facts.StrayBlocks {
			// A temporary pool's own blocks are single addresses.
			if !block.CIDR.IsSingleIP() {
				used = append(used, block.CIDR)
			}
		}
		for _, node := range m.Facts.Nodes {
			for _, address := range node.Addresses {
				used = append(used, netip.PrefixFrom(address, address.BitLen()))
			}
		}
	}
	for _, pool := range pools {
		used = append(used, pool.CIDR)
	}
	for _, cidr := range l.ranges {
		if !slices.ContainsFunc(used, cidr.Overlaps) {
			return cidr, true
		}
	}
	return netip.Prefix{}, false
}

func (l temporaryPool) pool(cidr netip.Prefix) manifest.Object {
	spec := encode(calico.PoolSpec{
		CIDR: cidr.String(), BlockSize: int32(cidr.Addr().BitLen()), IPIPMode: calico.ModeNever, VXLANMode: calico.ModeAlways,
		NodeSelector: "all()", AllowedUses: []v1alpha1.AllowedUse{v1alpha1.UseTunnel},
		AssignmentMode: v1alpha1.AssignmentAutomatic, DisableBGPExport: true,
	})
	o, _ := manifest.FromJSON(fmt.Appendf(nil, // well formed, whatever the range
		`{"apiVersion": "%s/v1", "kind": "IPPool", "metadata": {"name": %q, "annotations": {%q: "true"}}, "spec": %s}`,
		manifest.CalicoGroup, l.name, lenderAnnotation, spec))
	return o
}

func (m *migration) lendAddresses(set manifest.Set) step {
	return step{Stage{
		Name: "assign-tunnels", Summary: "Gives each node a VXLAN address from a temporary pool, so that routes can move at once.",
		Objects: set.With(m.lenders...), Settle: felixSettle,
	}, true}
}

// lends reports whether nodes may still hold addresses from a temporary pool of the set.
func lends(set manifest.Set) bool {
	return slices.ContainsFunc(set, func(o manifest.Object) bool { return isLender(o) && specOf(o)["nodeSelector"] != selectNoNode })
}

// returnAddresses deselects the nodes, which frees their blocks, as disabling the pool would not.
// calico-node does not react to a new selector alone, so a field that has no effect here changes too.
func returnAddresses(set manifest.Set) step {
	for _, o := range set.Filter(isLender) {
		set = withSpec(set, o.ID, map[string]any{"nodeSelector": selectNoNode, "natOutgoing": true})
	}
	return step{Stage{
		Name: "release-tunnels", Summary: "Has each node give back its address from the temporary pool.",
		Objects: set,
	}, true}
}

// removeLenders waits out the restart in which Felix changes the address. Its routes
// go with the old one, so a second restart just then would leave the node without any.
func removeLenders(set manifest.Set) step {
	return step{Stage{
		Name: "settle-tunnels", Summary: "Removes the temporary pool.", Requires: TunnelsReturned,
		Objects: set.Filter(func(o manifest.Object) bool { return !isLender(o) }), Settle: felixSettle,
	}, true}
}

// reloadDelay is long enough for Felix to have removed its routes.
const reloadDelay = 250 * time.Millisecond

// withReload follows a switch away from VXLAN with a stage that has BIRD write its routes again.
// Where BIRD is quicker than Felix, it finds Felix's routes in its way and tries again only two
// seconds later, or when the list of pools changes. So a pool that nothing can use comes and goes.
func (m *migration) withReload(traffic step) []step {
	reload := step{Stage{
		Name: "reload-routes", Summary: "Has BIRD write the routes that Felix has just given up.",
		Objects: traffic.Objects, Settle: traffic.Settle,
	}, true}
	for _, l := range temporaryPools {
		leaves := func(p Pool) bool {
			was, _ := m.old.pool(p.Name)
			return l.serves(p) && m.moves(p) && was.tunnel() == v1alpha1.EncapsulationVXLAN
		}
		cidr, ok := m.rangeFor(l)
		if id := manifest.PoolID(l.name); ok && m.new.runsBIRD() && slices.ContainsFunc(m.new.Pools, leaves) && !traffic.Objects.Has(id) {
			reload.Objects = withSpec(reload.Objects.With(l.pool(cidr)), id, map[string]any{"nodeSelector": selectNoNode})
		}
	}
	if reload.Objects.Equal(traffic.Objects) {
		return []step{traffic}
	}
	traffic.Settle = reloadDelay
	return []step{traffic, reload}
}

func (l temporaryPool) isIPv4() bool { return l.ranges[0].Addr().Is4() }

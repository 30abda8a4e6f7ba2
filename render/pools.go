package render

import (
	"strconv"

	"github.com/calico-gitops/calico-gitops/internal/calico"
)

func (g generator) pools() {
	if g.etcd() {
		g.poolsFromEnv()
		return
	}
	for _, pool := range g.IPPools {
		g.addCalico("IPPool", pool.Name, calico.SpecOf(pool))
	}
	if !g.Underlay.NoSNATToNodes {
		return
	}
	// Calico masquerades nothing that is bound for a pool, even a disabled one.
	for i, cidr := range g.Cluster.NodeCIDRs {
		g.addCalico("IPPool", calico.NoSNATPoolName(i), calico.PoolSpec{CIDR: cidr, Disabled: true, DisableBGPExport: true}.WithDefaults())
	}
}

// poolsFromEnv has calico-node create the pools, since etcd is out of our reach.
func (g generator) poolsFromEnv() {
	node := g.nodeContainer("pools")
	node.unsetEnv("NO_DEFAULT_POOLS")
	for _, ipv6 := range []bool{false, true} {
		prefix := "CALICO_IPV4POOL_"
		if ipv6 {
			prefix = "CALICO_IPV6POOL_"
		}
		pool, ok := g.firstPool(ipv6)
		if !ok {
			node.setEnv(prefix+"CIDR", "none")
			continue
		}
		spec := calico.SpecOf(pool)
		node.setEnv(prefix+"CIDR", spec.CIDR)
		node.setEnv(prefix+"BLOCK_SIZE", strconv.Itoa(int(spec.BlockSize)))
		if !ipv6 {
			node.setEnv(prefix+"IPIP", spec.IPIPMode)
		}
		node.setEnv(prefix+"VXLAN", spec.VXLANMode)
		node.setEnv(prefix+"NAT_OUTGOING", strconv.FormatBool(spec.NATOutgoing))
		node.setEnv(prefix+"NODE_SELECTOR", spec.NodeSelector)
		node.setEnv(prefix+"DISABLE_BGP_EXPORT", strconv.FormatBool(spec.DisableBGPExport))
	}
}

func (g generator) ipamConfig() {
	if config := g.IPAMConfig; config != nil {
		g.addCalico("IPAMConfig", "default", config)
	}
}

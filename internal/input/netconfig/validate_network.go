package netconfig

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/calico"
	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
)

// parsePrefix gives the zero prefix, which overlaps nothing, for a range that was refused.
func parsePrefix(cidr string) netip.Prefix {
	prefix, _ := netip.ParsePrefix(cidr)
	return prefix
}

func (c *checker) hasFamily(ipv6 bool) bool {
	return slices.ContainsFunc(c.IPPools, func(p v1alpha1.IPPool) bool {
		return p.CIDR != "" && calico.IsIPv6(p.CIDR) == ipv6 && !calico.IsForLoadBalancers(p)
	})
}

func (c *checker) checkPools() {
	prefixes := make([]netip.Prefix, len(c.IPPools))
	for i, pool := range c.IPPools {
		if pool.CIDR == "" {
			continue
		}
		for _, problem := range calico.SpecOf(pool).Check() {
			if problem.Field == "ipipMode" || problem.Field == "vxlanMode" {
				problem.Field = "encapsulation"
			}
			c.fail(poolField(i, problem.Field), problem.Message, problem.Fix)
		}
		prefixes[i] = parsePrefix(pool.CIDR)
		low, high := calico.BlockSizes(prefixes[i], pool.Disabled)
		c.setRangeFix(poolField(i, "blockSize"), between(int64(low), int64(high)))
		if j := slices.IndexFunc(prefixes[:i], prefixes[i].Overlaps); j >= 0 {
			c.overlap(i, "pool "+c.IPPools[j].Name, poolField(j, "cidr"))
		}
		c.checkOverlap(i, "the service range", "spec.cluster.serviceCIDRs", c.Cluster.ServiceCIDRs)
		if !pool.Disabled || c.Underlay.NoSNATToNodes {
			c.checkOverlap(i, "the node range", "spec.cluster.nodeCIDRs", c.Cluster.NodeCIDRs)
		}
	}
	servesPods := func(p v1alpha1.IPPool) bool { return slices.Contains(p.AllowedUses, v1alpha1.UseWorkload) }
	enabledForPods := func(p v1alpha1.IPPool) bool { return servesPods(p) && !p.Disabled }
	switch {
	case len(c.IPPools) == 0:
	case !slices.ContainsFunc(c.IPPools, servesPods):
		c.fail("spec.ipPools", "has no pool for pods", "add one with Workload in allowedUses")
	case !slices.ContainsFunc(c.IPPools, enabledForPods) && c.IPAM == v1alpha1.IPAMCalico:
		c.warn("spec.ipPools", "every pool for pods is disabled, so no new pod gets an address", "add or enable one")
	}
}

func (c *checker) checkOverlap(pool int, what, field string, cidrs []string) {
	prefix := parsePrefix(c.IPPools[pool].CIDR)
	if j := slices.IndexFunc(cidrs, func(cidr string) bool { return prefix.Overlaps(parsePrefix(cidr)) }); j >= 0 {
		c.overlap(pool, what, fmt.Sprintf("%s[%d]", field, j))
	}
}

func (c *checker) overlap(pool int, what, other string) {
	c.fail(poolField(pool, "cidr"), c.IPPools[pool].CIDR+" overlaps "+what+", "+c.describeField(other), "choose a range outside it")
}

func (c *checker) checkBackend() {
	hostLocal := c.IPAM == v1alpha1.IPAMHostLocal
	c.conflict(hostLocal && c.IPAMConfig != nil, "spec.ipamConfig", "spec.ipam", "it tunes calico-ipam", "set ipamConfig to null")
	if config := c.IPAMConfig; config != nil {
		c.conflict(!config.StrictAffinity && !config.AutoAllocateBlocks,
			"spec.ipamConfig.autoAllocateBlocks", "spec.ipamConfig.strictAffinity", "", "turn one of them on")
		c.conflict(!config.StrictAffinity && config.MaxBlocksPerHost > 0,
			"spec.ipamConfig.maxBlocksPerHost", "spec.ipamConfig.strictAffinity", "", "turn strictAffinity on")
	}
	if c.Provider == v1alpha1.ProviderCanal || c.unknown("spec.provider") {
		return
	}
	for i, pool := range c.IPPools {
		field := poolField(i, "encapsulation")
		others := "IPIP or None"
		if calico.IsIPv6(pool.CIDR) {
			others = "None"
		}
		c.conflict(hostLocal && calico.IsVXLAN(pool.Encapsulation), field, "spec.ipam",
			"no node would get a VXLAN tunnel address", "use calico-ipam, or the encapsulation "+others)
		c.conflict(c.Backend == v1alpha1.BackendNone && pool.Encapsulation != v1alpha1.EncapsulationNone, field, "spec.backend",
			"Calico would program no tunnel routes", "set the encapsulation to None, or choose another backend")
		if c.Backend != v1alpha1.BackendVXLAN || calico.IsVXLAN(pool.Encapsulation) || calico.IsForLoadBalancers(pool) {
			continue
		}
		// Clouds route IPv6 ranges themselves, and a disabled pool may only be there to exempt its range from NAT.
		plain := pool.Encapsulation == v1alpha1.EncapsulationNone
		c.conflict(!plain || !pool.Disabled && !calico.IsIPv6(pool.CIDR), field, "spec.backend",
			"only BIRD routes a pool without VXLAN", "use the backend bird, or the encapsulation VXLAN")
		if plain && !pool.Disabled {
			c.warn(field, "Calico does not route this pool under "+c.describeField("spec.backend"),
				"make sure that the nodes' network does")
		}
	}
	if c.Backend == v1alpha1.BackendNone && !hostLocal && !c.hasWarning("spec.ipam") {
		c.warn("spec.backend", "cloud routes follow each node's podCIDR, which "+c.describeField("spec.ipam")+" ignores",
			"use host-local, unless something else routes Calico's blocks")
	}
}

func (c *checker) checkUnderlay() {
	const noSNAT = "spec.underlay.noSNATToNodes"
	if c.Underlay.NoSNATToNodes && len(c.Cluster.NodeCIDRs) == 0 && !c.unknown("spec.cluster.nodeCIDRs") {
		c.fail(noSNAT, "needs spec.cluster.nodeCIDRs", "list the nodes' ranges there")
	}
	c.conflict(c.Underlay.SNATToUpstreamDNS && c.Felix.ChainInsertMode == "Insert",
		"spec.underlay.snatToUpstreamDNS", "spec.felix.chainInsertMode",
		"Felix's rules would come before the SNAT rule", "use Append, or leave chainInsertMode out")
	for i, pool := range c.IPPools {
		c.conflict(c.Underlay.NoSNATToNodes && strings.HasPrefix(pool.Name, calico.NoSNATPoolName(0)),
			poolField(i, "name"), noSNAT, "that adds a pool of this name", "rename this pool")
		if c.Underlay.CleanupRoutes && calico.IsIPIP(pool.Encapsulation) {
			c.warn("spec.underlay.cleanupRoutes",
				"deletes the routes of "+c.describeField(poolField(i, "encapsulation"))+" at every start of calico-node", "turn it off")
		}
	}
}

func (c *checker) checkAutodetection() {
	for family, method := range map[string]string{"ipv4": c.IPAutodetection.IPv4, "ipv6": c.IPAutodetection.IPv6} {
		name, argument, _ := strings.Cut(method, "=")
		takesAddresses := name == "cidr" || name == "can-reach"
		for part := range strings.SplitSeq(argument, ",") {
			addr, err := netip.ParseAddr(strings.Split(part, "/")[0])
			if takesAddresses && err == nil && addr.Is6() != (family == "ipv6") {
				c.fail("spec.ipAutodetection."+family, diag.Quote(part)+" is of the other IP family", "move it to that family's field")
			}
		}
	}
}

func (c *checker) checkDataplane() {
	const dataplane, kubeProxy, endpoint = "spec.dataplane", "spec.cluster.kubeProxy", "spec.cluster.apiEndpoint"
	ebpf, proxy := c.Dataplane == v1alpha1.DataplaneEBPF, c.Cluster.KubeProxy
	c.conflict(!ebpf && proxy == v1alpha1.KubeProxyNone, kubeProxy, dataplane,
		"nothing would implement Services", "use the ebpf data plane, or keep kube-proxy")
	c.conflict(ebpf && proxy == v1alpha1.KubeProxyIPVS, dataplane, kubeProxy, "", "move kube-proxy out of IPVS mode first")
	c.conflict(!ebpf && c.Felix.BPFExternalServiceMode != "",
		"spec.felix.bpfExternalServiceMode", dataplane, "it needs ebpf", "set it to null")
	c.conflict(!ebpf && c.Felix.BPFLogLevel != "", "spec.felix.bpfLogLevel", dataplane, "it needs ebpf", "set it to null")
	if !ebpf && c.isSet(kubeProxy) && (c.Dataplane == v1alpha1.DataplaneNftables) != (proxy == v1alpha1.KubeProxyNftables) {
		c.warn(kubeProxy, "differs from "+c.describeField(dataplane)+", which Calico does not support",
			"use nftables for both or for neither")
	}
	if c.Cluster.APIEndpoint == nil {
		if ebpf && proxy == v1alpha1.KubeProxyNone && !c.unknown(endpoint) {
			c.fail(kubeProxy, "without kube-proxy, Calico needs "+endpoint,
				"set its host and port to the API server's own address (for a Gardener file, in a NetworkConfig that extends it)")
		}
		return
	}
	host := c.Cluster.APIEndpoint.Host
	addr, _ := netip.ParseAddr(host)
	isServiceName := host == "kubernetes" || strings.HasPrefix(host+".", "kubernetes.default.")
	isClusterIP := slices.ContainsFunc(c.Cluster.ServiceCIDRs, func(cidr string) bool { return parsePrefix(cidr).Contains(addr) })
	if isServiceName || isClusterIP {
		c.fail(endpoint+".host", host+" is a Service's address, which may not work before Calico does",
			"use the API server's own address or its load balancer's")
	}
}

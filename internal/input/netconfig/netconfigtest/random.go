// Package netconfigtest makes NetworkConfig files for property tests.
package netconfigtest

import (
	"fmt"
	"math/rand/v2"

	"go.yaml.in/yaml/v3"

	"github.com/calico-gitops/calico-gitops/internal/calico"
)

// block is a YAML map, so that a file can leave a field out.
type block map[string]any

// generator makes the choices that others depend on first.
type generator struct {
	*rand.Rand
	release                calico.Release
	etcd, canal, hostLocal bool
	ipv4, ipv6             bool
	backend, dataplane     string
	typha, privileged      bool
}

// Random returns a valid file that stands alone. Across seeds it uses every
// setting but the paths (extends, base, crds, components and traffic.workloads) and approvals.
func Random(r *rand.Rand) []byte {
	g := newGenerator(r)
	spec := block{"version": g.release.Version, "backend": g.backend, "dataplane": g.dataplane, "ipPools": g.pools()}
	if g.hostLocal {
		spec["ipam"] = "host-local"
	}
	g.addMode(spec)
	g.addCluster(spec)
	g.addNetwork(spec)
	g.addFelix(spec)
	g.addWorkloads(spec)
	g.addScaling(spec)
	g.addTraffic(spec)
	if !g.etcd && spec["apiServer"] == nil && calico.HasNativeCRDs(g.release.Version) && g.oneIn(3) {
		spec["datastore"] = block{"api": "projectcalico.org/v3"}
	}
	data, err := yaml.Marshal(block{"apiVersion": "calico-gitops.io/v1alpha1", "kind": "NetworkConfig", "spec": spec})
	if err != nil {
		panic(err)
	}
	return data
}

func newGenerator(r *rand.Rand) *generator {
	g := &generator{Rand: r, release: pick(r, calico.Releases()...)}
	mode := r.IntN(10)
	g.etcd, g.canal = mode == 0, mode == 1
	families := r.IntN(5)
	g.ipv4, g.ipv6 = families != 0 || g.canal, families < 2 && !g.canal
	g.backend, g.dataplane = pick(r, "vxlan", "vxlan", "bird", "bird", "none"), pick(r, "iptables", "iptables", "nftables", "ebpf")
	if g.canal {
		g.backend = "none"
	}
	if g.dataplane == "ebpf" && (g.etcd || g.canal) {
		g.dataplane = "iptables"
	}
	eitherIPAM := g.backend == "bird" && !g.etcd
	g.hostLocal = g.backend == "none" || (eitherIPAM && g.oneIn(3))
	g.typha = !g.etcd && !g.oneIn(3)
	g.privileged = g.dataplane == "ebpf" || !g.oneIn(5)
	return g
}

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

func (g *generator) oneIn(n int) bool { return g.IntN(n) == 0 }

// maybe sets a field to one of the choices, one time in three.
func (g *generator) maybe(b block, key string, choices ...any) {
	if g.oneIn(3) {
		b[key] = pick(g.Rand, choices...)
	}
}

// at returns the block under a key, which it adds if need be.
func (b block) at(key string) block {
	if b[key] == nil {
		b[key] = block{}
	}
	return b[key].(block)
}

func (g *generator) pools() []block {
	var pools []block
	if g.ipv4 {
		pools = append(pools, g.pool("default-ipv4-ippool", "10.244.0.0/16", false))
	}
	if g.ipv6 {
		pools = append(pools, g.pool("default-ipv6-ippool", "fd00:10:244::/48", true))
	}
	if g.etcd || g.canal {
		return pools
	}
	for i := range g.IntN(3) {
		cidr := fmt.Sprintf("10.%d.0.0/18", 32+i)
		if !g.ipv4 {
			cidr = fmt.Sprintf("fd00:10:%d::/48", 32+i)
		}
		pool := g.pool(fmt.Sprintf("zone-%d", i), cidr, !g.ipv4)
		g.maybe(pool, "nodeSelector", "zone == 'a'", `has(rack) && rack in {"1", "2"}`)
		g.maybe(pool, "namespaceSelector", "team != 'core'")
		g.maybe(pool, "assignmentMode", "Automatic", "Manual")
		g.maybe(pool, "disabled", true, false)
		pools = append(pools, pool)
	}
	if g.oneIn(6) {
		pools = append(pools, block{"name": "load-balancers", "cidr": "192.0.2.0/24", "allowedUses": []string{"LoadBalancer"}})
	}
	return pools
}

func (g *generator) pool(name, cidr string, ipv6 bool) block {
	var encapsulations []string
	if g.backend != "vxlan" {
		encapsulations = append(encapsulations, "None")
	}
	if !g.hostLocal {
		encapsulations = append(encapsulations, "VXLAN", "VXLANCrossSubnet")
	}
	if g.backend == "bird" && !ipv6 {
		encapsulations = append(encapsulations, "IPIP", "IPIPCrossSubnet")
	}
	pool := block{"name": name, "cidr": cidr, "encapsulation": pick(g.Rand, encapsulations...)}
	g.maybe(pool, "blockSize", calico.DefaultBlockSize(ipv6)-2, calico.DefaultBlockSize(ipv6)+2)
	g.maybe(pool, "natOutgoing", true, false)
	g.maybe(pool, "disableBGPExport", true, false)
	return pool
}

func (g *generator) addMode(spec block) {
	if g.canal {
		spec["provider"] = "canal"
		g.maybe(spec.at("canal"), "interface", "eth1")
	}
	if g.etcd {
		spec["datastore"] = block{"type": "etcd", "endpoints": []string{"https://10.250.0.2:2379", "https://10.250.0.3:2379"}}
		g.maybe(spec.at("datastore"), "secretName", "calico-etcd-secrets", "etcd-client")
	}
}

func (g *generator) addCluster(spec block) {
	cluster := spec.at("cluster")
	g.maybe(cluster, "serviceCIDRs", []string{"10.96.0.0/12"}, []string{"10.96.0.0/12", "fd00:96::/108"})
	g.maybe(cluster, "nodeCIDRs", []string{"10.250.0.0/16"}, []string{"10.250.0.0/17", "10.251.0.0/16"})
	g.maybe(cluster, "podCIDRs", []string{"10.240.0.0/13", "fd00::/16"})
	g.maybe(cluster, "nodeMTU", 1500, 9001)
	g.maybe(cluster, "maxNodes", 10, 200)
	g.maybe(cluster, "kubernetesVersion", g.release.MinKubernetes, g.release.MaxKubernetes)
	g.maybe(cluster, "routingDomain", "corp")
	g.maybe(cluster, "apiEndpoint", block{"host": "api.example.com"})
	switch g.dataplane {
	case "ebpf":
		if g.oneIn(2) {
			cluster["kubeProxy"], cluster["apiEndpoint"] = "none", block{"host": "10.250.0.1", "port": 443}
		}
	case "nftables":
		cluster["kubeProxy"] = "nftables"
	default:
		g.maybe(cluster, "kubeProxy", "iptables", "ipvs")
	}
}

func (g *generator) addNetwork(spec block) {
	g.maybe(spec, "mtu", 1380, 1400)
	underlay := spec.at("underlay")
	g.maybe(underlay, "clearNetworkUnavailable", true, false)
	if g.canal {
		return
	}
	g.maybe(spec.at("wireguard"), "enabled", true, false)
	if g.ipv4 {
		g.maybe(spec.at("ipAutodetection"), "ipv4", "kubernetes-internal-ip",
			"can-reach=10.250.0.1", "interface=eth.*,bond0", "cidr=10.250.0.0/16")
	}
	if g.ipv6 {
		g.maybe(spec.at("ipAutodetection"), "ipv6", "skip-interface=docker.*", "cidr=fd00:250::/64")
	}
	if g.backend != "vxlan" {
		g.maybe(underlay, "snatToUpstreamDNS", true)
		g.maybe(underlay, "cleanupRoutes", true)
	}
	if g.etcd {
		return
	}
	if g.backend != "vxlan" && g.ipv4 && spec.at("cluster")["nodeCIDRs"] != nil {
		g.maybe(underlay, "noSNATToNodes", true)
	}
	if !g.hostLocal {
		g.maybe(spec, "ipamConfig", block{}, block{"strictAffinity": true, "maxBlocksPerHost": 4},
			block{"strictAffinity": true, "autoAllocateBlocks": false})
	}
	if g.backend == "bird" && !g.oneIn(3) {
		spec["bgp"] = g.bgp()
	}
}

func (g *generator) addTraffic(spec block) {
	expect := []block{{"name": "web-reaches-db", "from": "shop/app=web", "to": "shop/app=db", "port": 5432, "verdict": "Allow"}}
	g.maybe(spec, "traffic", block{"holdCuts": "All"}, block{"holdCuts": "Shared", "expect": expect})
}

func (g *generator) bgp() block {
	bgp := block{}
	g.maybe(bgp, "asNumber", 64513, int64(4200000001))
	g.maybe(bgp, "nodeToNodeMeshEnabled", true, false)
	g.maybe(bgp, "listenPort", 1179)
	g.maybe(bgp, "serviceClusterIPs", []string{"10.96.0.0/12"})
	g.maybe(bgp, "serviceExternalIPs", []string{"198.51.100.0/24"})
	g.maybe(bgp, "serviceLoadBalancerIPs", []string{"192.0.2.0/24"})
	g.maybe(bgp, "routeReflectors", block{"nodeSelector": "has(route-reflector)"})
	if g.oneIn(3) {
		bgp["communities"] = []block{{"name": "pods", "value": "64513:100"}}
		bgp["prefixAdvertisements"] = []block{{"cidr": "10.0.0.0/8", "communities": []string{"pods", "64513:1:2"}}}
	}
	g.maybe(bgp, "filters", []block{{
		"name":     "export-pods",
		"exportV4": []block{{"action": "Accept", "matchOperator": "In", "cidr": "10.0.0.0/8", "prefixLength": block{"min": 24, "max": 26}}, {"action": "Reject"}},
		"importV4": []block{{"action": "Reject", "matchOperator": "Equal", "cidr": "0.0.0.0/0"}},
		"exportV6": []block{{"action": "Accept"}},
		"importV6": []block{{"action": "Reject", "source": "RemotePeers", "interface": "eth*"}},
	}})
	var peers []block
	for i := range g.IntN(3) {
		peer := pick(g.Rand,
			block{"peerIP": fmt.Sprintf("10.250.255.%d", i+1), "asNumber": 64600 + i},
			block{"peerSelector": "rack == '1'"})
		peer["name"] = fmt.Sprintf("peer-%d", i)
		if g.maybe(peer, "node", "worker-1"); peer["node"] == nil {
			g.maybe(peer, "nodeSelector", "rack == '2'")
		}
		g.maybe(peer, "sourceAddress", "UseNodeIP", "None")
		g.maybe(peer, "password", block{"secretKeyRef": block{"name": "bgp-passwords", "key": "tor"}})
		g.maybe(peer, "filters", []string{"export-pods"})
		g.maybe(peer, "numAllowedLocalASNumbers", 2)
		g.maybe(peer, "localASNumber", 64700)
		if g.maybe(peer, "keepOriginalNextHop", true); peer["keepOriginalNextHop"] == nil {
			g.maybe(peer, "nextHopMode", "Self", "Keep")
		}
		g.maybe(peer, "maxRestartTime", "120s")
		g.maybe(peer, "ttlSecurity", 1)
		peers = append(peers, peer)
	}
	bgp["peers"] = peers
	return bgp
}

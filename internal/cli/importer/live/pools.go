package live

import (
	"cmp"
	"encoding/json"
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/calico"
	"github.com/calico-gitops/calico-gitops/internal/cli/importer"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

type pool struct {
	name string
	calico.PoolSpec
	from importer.Origin
}

func (c *cluster) readPools() {
	var pools []pool
	for _, object := range c.objects.OfKind(manifest.IPPool) {
		p := pool{name: object.ID.Name, from: origin(object.ID, "")}
		c.calicoSpec(object.ID.Kind, p.name, &p.PoolSpec)
		pools = append(pools, p)
	}
	pools = c.takeNodeRanges(pools)
	switch {
	case c.isCanal():
		pools = []pool{c.readFlannel(pools)}
	case len(pools) == 0:
		pools = c.poolsFromEnv()
	}
	for _, p := range pools {
		setting, ok := p.Setting(p.name)
		if !ok {
			c.Fail(p.from, "has both ipipMode and vxlanMode on", "set one of them to Never in the cluster")
		}
		c.Append("ipPools", setting, p.from)
	}
	c.readServiceRanges()
}

// takeNodeRanges returns the pools without those that only exempt the nodes from NAT.
func (c *cluster) takeNodeRanges(pools []pool) []pool {
	for n := 0; ; n++ {
		name := calico.NoSNATPoolName(n)
		i := slices.IndexFunc(pools, func(p pool) bool { return p.name == name && p.Disabled && p.DisableBGPExport })
		if i < 0 {
			return pools
		}
		c.Set("underlay.noSNATToNodes", true, pools[i].from)
		c.Append("cluster.nodeCIDRs", pools[i].CIDR, pools[i].from)
		pools = slices.Delete(pools, i, i+1)
	}
}

// poolsFromEnv returns the pools that calico-node is told to create.
func (c *cluster) poolsFromEnv() []pool {
	var pools []pool
	for _, prefix := range []string{"CALICO_IPV4POOL_", "CALICO_IPV6POOL_"} {
		cidr := c.env.get(prefix + "CIDR")
		if cidr == "" || cidr == "none" {
			continue
		}
		ipv6 := calico.IsIPv6(cidr)
		size, _ := strconv.ParseInt(c.env.get(prefix+"BLOCK_SIZE"), 10, 32)
		pools = append(pools, pool{name: calico.DefaultPoolName(ipv6), from: c.agent.at(prefix + "CIDR"), PoolSpec: calico.PoolSpec{
			CIDR: cidr, BlockSize: int32(size), IPIPMode: c.env.get(prefix + "IPIP"), VXLANMode: c.env.get(prefix + "VXLAN"),
			NATOutgoing:  c.env.isTrue(prefix+"NAT_OUTGOING") || !ipv6 && c.env.get(prefix+"NAT_OUTGOING") == "",
			NodeSelector: c.env.get(prefix + "NODE_SELECTOR"), DisableBGPExport: c.env.isTrue(prefix + "DISABLE_BGP_EXPORT"),
		}})
	}
	switch {
	case len(pools) == 0 && c.usesEtcd():
		c.Fail(c.agent.at(""), "keeps its pools in etcd, which is not read, and a pod range is never guessed",
			"use import kubespray, or write the file from what calicoctl get ippool -o yaml shows")
	case len(pools) == 0 && c.env.isTrue("NO_DEFAULT_POOLS"):
		c.Fail(c.agent.at("NO_DEFAULT_POOLS"), "keeps calico-node from creating an IPPool, the cluster has none, and a pod range is never guessed",
			"create the pool and import again, or write the file with init --pod-cidr")
	case len(pools) == 0:
		c.Fail(c.agent.at(""), "has no IPPool, and a pod range is never guessed", "wait until calico-node has started, or use init")
	case c.usesEtcd() && !c.isOurs():
		c.Note(c.agent.at("ETCD_ENDPOINTS"), "the pools and the Felix and BGP settings in etcd are not read, and stay as they are",
			"compare spec.ipPools with calicoctl get ippool -o yaml")
	}
	return pools
}

// readFlannel returns the pool of flannel's range, since the render takes that range from the pool.
func (c *cluster) readFlannel(pools []pool) pool {
	from := origin(idOf(manifest.ConfigMap, namespace, "canal-config"), "net-conf.json")
	c.Set("provider", v1alpha1.ProviderCanal, c.agent.at(""))
	if name := environmentOf(c.objects, c.agent.container("kube-flannel")).get("FLANNELD_IFACE"); name != "" {
		c.Set("canal.interface", name, c.agent.at("FLANNELD_IFACE"))
	}
	var config map[string]json.RawMessage
	var network string
	netConf := configMap(c.objects, "canal-config")["net-conf.json"]
	if json.Unmarshal([]byte(netConf), &config) != nil || json.Unmarshal(config["Network"], &network) != nil {
		c.Fail(from, "does not give flannel's Network", "write the file by hand")
	}
	if len(config) > 2 || !sameJSON(string(config["Backend"]), `{"Type": "vxlan"}`) {
		c.Note(from, "sets more than a Network and the plain vxlan backend, which are all that is rendered", importer.FixWithPatch)
	}
	found := pool{name: "flannel", from: from, PoolSpec: calico.PoolSpec{CIDR: network}}
	if i := slices.IndexFunc(pools, func(p pool) bool { return p.CIDR == network }); i >= 0 {
		found = pools[i]
	}
	found.NATOutgoing = found.NATOutgoing || c.flannelMasquerades()
	return found
}

// flannelMasquerades follows flanneld, whose flag wins over its variable.
func (c *cluster) flannelMasquerades() bool {
	flannel := c.agent.container("kube-flannel")
	if flannel == nil {
		return false
	}
	bareFlag := slices.Contains(slices.Concat(flannel.Command, flannel.Args), "--ip-masq")
	return bareFlag || cmp.Or(flag(flannel, "ip-masq"), environmentOf(c.objects, flannel).get("FLANNELD_IP_MASQ")) == "true"
}

func (c *cluster) readServiceRanges() {
	var cidrs []string
	var from importer.Origin
	for _, object := range c.objects.OfKind(schema.GroupKind{Group: "networking.k8s.io", Kind: "ServiceCIDR"}) {
		var ranges struct {
			Spec struct {
				CIDRs []string `json:"cidrs"`
			} `json:"spec"`
		}
		if object.Decode(&ranges) == nil {
			cidrs, from = append(cidrs, ranges.Spec.CIDRs...), cmp.Or(from, origin(object.ID, "cidrs"))
		}
	}
	if len(cidrs) > 0 {
		c.SetOptional("cluster.serviceCIDRs", cidrs, from)
	}
}

package kubespray

import (
	"cmp"
	"net"
	"strings"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/calico"
	"github.com/calico-gitops/calico-gitops/internal/cli/importer"
)

// family is an IP family, as the ending of its variables' names.
type family string

const (
	ipv4 family = ""
	ipv6 family = "_ipv6"
)

func (c *cluster) families() []family {
	var families []family
	if c.get("ipv4_stack").bool() {
		families = append(families, ipv4)
	}
	if c.get("ipv6_stack").bool() {
		families = append(families, ipv6)
	}
	return families
}

func (c *cluster) of(f family, name string) value { return c.get(name + string(f)) }

func (c *cluster) backend() v1alpha1.Backend {
	return v1alpha1.Backend(c.get("calico_network_backend").oneOf("vxlan", "bird", "none"))
}

func (c *cluster) usesEtcd() bool { return c.get("calico_datastore").oneOf("kdd", "etcd") == "etcd" }

func (c *cluster) network() {
	version := c.get("calico_version")
	c.SetVersion(version.text(), version.Origin)
	c.Set("backend", c.backend(), c.get("calico_network_backend").Origin)
	if len(c.families()) == 0 {
		c.Fail(c.get("ipv4_stack").Origin, "is false, and so is ipv6_stack", "turn one of them on")
	}
	for _, f := range c.families() {
		c.pool(f)
		c.autodetection(f)
		if services := c.of(f, "kube_service_addresses"); !services.unknown {
			c.Append("cluster.serviceCIDRs", services.cidr(), services.Origin)
		}
	}
	if c.usesEtcd() {
		c.etcd()
	}
	c.ipam()
	c.mtu()
	c.kubeProxy()
}

func (c *cluster) pool(f family) {
	name, cidr, size := c.get("calico_pool_name"), c.of(f, "calico_pool_cidr"), c.of(f, "calico_pool_blocksize")
	if cidr.unknown {
		c.Fail(cidr.Origin, "cannot be read, and a pod range is never guessed", "give it as --extra-vars "+cidr.Name+"=CIDR")
	}
	pool := v1alpha1.IPPool{
		Name:        name.text(),
		CIDR:        cidr.cidr(),
		BlockSize:   size.smallNumber(),
		NATOutgoing: c.of(f, "nat_outgoing").bool(),
	}
	if pool.Name == "" {
		c.Fail(name.Origin, "is empty", "name the pool, or remove the variable")
	}
	if f == ipv6 {
		pool.Name += "-ipv6"
	}
	ipip, vxlan := c.of(f, "calico_ipip_mode"), c.of(f, "calico_vxlan_mode")
	modes, mode := []string{"Always", "CrossSubnet", "Never"}, vxlan
	ipipModes := modes
	if f == ipv6 {
		// IPIP cannot carry IPv6.
		ipipModes = []string{"Never"}
	}
	var ok bool
	if pool.Encapsulation, ok = calico.EncapsulationOf(ipip.oneOf(ipipModes...), vxlan.oneOf(modes...)); !ok {
		c.Fail(ipip.Origin, "turns IPIP on while "+vxlan.Name+" is "+vxlan.text(), "set one of them to Never, as Kubespray demands")
	}
	if ipip.changed() {
		mode = ipip
	}
	field := c.Append("ipPools", pool, cidr.Origin)
	c.SetOrigin(field+".name", name.Origin)
	c.SetOrigin(field+".blockSize", size.Origin)
	c.SetOrigin(field+".encapsulation", mode.Origin)
}

func (c *cluster) autodetection(f family) {
	if f == ipv6 {
		c.copyChanged("calico_ip6_auto_method", "ipAutodetection.ipv6")
		return
	}
	method := c.get("calico_ip_auto_method")
	c.SetAutodetection("ipv4", cmp.Or(method.text(), importer.OwnAddress), method.Origin)
}

// copyChanged sets a field whose default is the same as Kubespray's.
func (c *cluster) copyChanged(name, field string) {
	if v := c.get(name); v.changed() {
		c.Set(field, v.text(), v.Origin)
	}
}

func (c *cluster) ipam() {
	if hostLocal := c.get("calico_ipam_host_local"); hostLocal.bool() {
		c.Set("ipam", v1alpha1.IPAMHostLocal, hostLocal.Origin)
		return
	}
	if c.usesEtcd() {
		return
	}
	if strict := c.get("calico_ipam_strictaffinity"); strict.bool() {
		c.Set("ipamConfig.strictAffinity", true, strict.Origin)
	}
	if auto := c.get("calico_ipam_autoallocateblocks"); !auto.bool() {
		c.Set("ipamConfig.autoAllocateBlocks", false, auto.Origin)
	}
	if limit := c.get("calico_ipam_maxblocksperhost"); limit.number() != 0 {
		c.Set("ipamConfig.maxBlocksPerHost", limit.number(), limit.Origin)
	}
}

func (c *cluster) mtu() {
	pods, tunnels := c.get("calico_mtu"), c.get("calico_veth_mtu")
	switch {
	case tunnels.number() == 0:
		c.Set("mtu", pods.number(), pods.Origin)
	case !pods.defined() && !pods.unknown:
		c.Note(tunnels.Origin, "has no effect in Kubespray without calico_mtu, so the MTU is detected", "set spec.mtu to make it apply")
	case pods.number() == 0 || pods.number() == tunnels.number():
		c.Set("mtu", tunnels.number(), tunnels.Origin)
	default:
		c.Set("mtu", min(pods.number(), tunnels.number()), tunnels.Origin)
		c.Note(tunnels.Origin, "differs from calico_mtu", "spec.mtu serves both pods and tunnels, and has the smaller of the two")
	}
}

func (c *cluster) kubeProxy() {
	bpf, removed := c.get("calico_bpf_enabled"), c.get("kube_proxy_remove")
	switch {
	case bpf.bool():
		c.Set("cluster.kubeProxy", v1alpha1.KubeProxyNone, bpf.Origin)
		c.apiEndpoint()
	case removed.bool():
		c.Note(removed.Origin, "is true while calico_bpf_enabled is not", "spec.cluster.kubeProxy is left at its default")
	default:
		mode := c.get("kube_proxy_mode")
		c.SetOptional("cluster.kubeProxy", mode.oneOf("ipvs", "iptables", "nftables"), mode.Origin)
	}
}

// apiEndpoint works out the address that Kubespray gives Calico where no kube-proxy runs.
func (c *cluster) apiEndpoint() {
	address, port := "localhost", c.get("loadbalancer_apiserver_port")
	balancer, domain := c.get("loadbalancer_apiserver"), c.get("apiserver_loadbalancer_domain_name")
	if balancer.defined() || balancer.unknown {
		fields := balancer.fields()
		if address, port = cmp.Or(domain.text(), fields["address"].text()), fields["port"]; !port.defined() {
			port = c.get("kube_apiserver_port")
		}
		_, localhostSet := c.vars["loadbalancer_apiserver_localhost"]
		if localhostSet && !domain.defined() && c.get("loadbalancer_apiserver_localhost").bool() {
			address = "localhost"
		}
	} else if !c.get("loadbalancer_apiserver_localhost").bool() {
		address, port = c.address(), c.get("kube_apiserver_port")
	}
	if address == "" {
		c.Fail(c.get("calico_bpf_enabled").Origin, "needs the API server's address, which the inventory does not give",
			`pass --extra-vars '{loadbalancer_apiserver: {address: HOST}}'`)
	}
	c.Set("cluster.apiEndpoint.host", address, balancer.Origin)
	c.Set("cluster.apiEndpoint.port", port.number(), port.Origin)
}

// address is where other hosts reach this one, as far as the inventory tells.
func (h host) address() string {
	for _, name := range []string{"access_ip", "ip", "access_ip6", "ip6"} {
		if address := h.get(name).text(); address != "" {
			return address
		}
	}
	login := h.get("ansible_host")
	if login.text() != "" {
		h.Note(login.Origin, "stands in for the address of "+h.name+", which Kubespray finds on the host itself", "check it, or set ip")
	}
	return login.text()
}

func (c *cluster) etcd() {
	datastore, given := c.get("calico_datastore"), c.get("etcd_access_addresses")
	endpoints := strings.FieldsFunc(given.text(), func(r rune) bool { return r == ',' || r == ' ' })
	if len(endpoints) == 0 {
		servers := c.inventory.Hosts("etcd")
		if len(servers) == 0 {
			servers = c.inventory.Hosts(controlPlane)
		}
		for _, name := range servers {
			address := c.on(name).address()
			if address == "" {
				c.Fail(datastore.Origin, "is etcd, but the inventory does not give the address of every etcd host",
					"pass --extra-vars etcd_access_addresses=URL,URL")
			}
			endpoints = append(endpoints, "https://"+net.JoinHostPort(address, "2379"))
		}
	}
	c.Set("datastore.type", v1alpha1.DatastoreEtcd, datastore.Origin)
	c.Set("datastore.endpoints", endpoints, datastore.Origin)
	c.NeedEtcdSecret(datastore.Origin)
}

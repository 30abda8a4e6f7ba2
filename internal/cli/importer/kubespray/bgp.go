package kubespray

import (
	"cmp"
	"slices"
	"strings"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/calico"
)

const isReflector = "has(i-am-a-route-reflector)"

func (c *cluster) bgp() {
	if c.backend() != v1alpha1.BackendBIRD {
		return
	}
	if c.usesEtcd() {
		c.listEtcdBGP()
		return
	}
	if !c.get("calico_no_global_as_num").bool() {
		c.copyChanged("global_as_num", "bgp.asNumber")
	}
	c.copyChanged("calico_bgp_listen_port", "bgp.listenPort")
	if advertise := c.get("calico_advertise_cluster_ips"); advertise.bool() {
		for _, f := range c.families() {
			if services := c.of(f, "kube_service_addresses"); !services.unknown {
				c.Append("bgp.serviceClusterIPs", services.cidr(), services.Origin)
			}
		}
		if len(c.families()) > 1 {
			c.Note(advertise.Origin, "now advertises both Service ranges, where Kubespray advertises only the IPv6 one", "")
		}
	}
	for _, cidr := range c.get("calico_advertise_service_external_ips").items() {
		c.Append("bgp.serviceExternalIPs", cidr.cidr(), cidr.Origin)
	}
	for _, cidr := range c.get("calico_advertise_service_loadbalancer_ips").items() {
		c.Append("bgp.serviceLoadBalancerIPs", cidr.cidr(), cidr.Origin)
	}
	c.routers()
	c.reflectors()
}

// listEtcdBGP lists the BGP variables, whose objects Kubespray put into etcd.
func (c *cluster) listEtcdBGP() {
	names := slices.Concat(perHostVariables, []string{
		"global_as_num", "calico_no_global_as_num", "calico_bgp_listen_port", "peer_with_calico_rr",
		"calico_advertise_cluster_ips", "calico_advertise_service_external_ips", "calico_advertise_service_loadbalancer_ips",
	})
	for _, h := range append([]host{c.host}, c.hosts...) {
		for _, name := range names {
			if _, set := h.vars[name]; set {
				c.Note(h.get(name).Origin, "stays in etcd as Kubespray wrote it", "change it with calicoctl")
			}
		}
	}
}

func (c *cluster) routers() {
	on := c.get("peer_with_router")
	if on.bool() {
		c.Set("bgp.nodeToNodeMeshEnabled", false, on.Origin)
		c.peers(c.host, true)
	}
	for _, h := range c.hosts {
		if !h.get("peer_with_router").bool() {
			continue
		}
		c.peers(h, false)
		if as := h.get("local_as"); as.defined() {
			c.Note(as.Origin, "is kept in each Node's annotation projectcalico.org/ASNumber, which stays as it is",
				"annotate new nodes yourself")
		}
	}
}

// peers adds those of a host's peers that have the global scope, or the others.
func (c *cluster) peers(h host, global bool) {
	for _, item := range h.get("peers").items() {
		f := item.fields()
		isGlobal := f["scope"].defined() && f["scope"].oneOf("global", "node") == "global"
		switch {
		case f.anyUnknown("router_id", "as", "scope", "name"):
			c.Note(item.Origin, "is left out, as a part of it cannot be read", "the BGPPeer in the cluster stays as it is")
		case !f["router_id"].defined() || !f["as"].defined():
			c.Fail(item.Origin, "needs router_id and as", "")
		case isGlobal == global:
			c.Append("bgp.peers", h.peer(f, global), item.Origin)
		case global && len(c.hosts) == 0:
			c.Note(item.Origin, "is left out, as it is made for each host and the inventory lists none", "")
		case isGlobal && h.vars["peers"] != c.vars["peers"] && !equal(h.find("peers"), c.find("peers")):
			c.Note(item.Origin, "has the global scope, and Kubespray takes such peers from "+c.name+" alone", "")
		}
	}
}

func (h host) peer(f fields, global bool) v1alpha1.BGPPeer {
	name := cmp.Or(f["name"].text(), strings.ReplaceAll(f["router_id"].text(), ":", "-"))
	peer := v1alpha1.BGPPeer{Name: "global-" + name, PeerIP: f["router_id"].text(), ASNumber: f["as"].number()}
	read := []string{"name", "router_id", "as", "scope"}
	if !global {
		read = append(read, "sourceaddress", "filters", "numallowedlocalasnumbers")
		peer.Name, peer.Node = h.name+"-"+name, h.name
		peer.SourceAddress = cmp.Or(f["sourceaddress"].text(), "UseNodeIP")
		peer.NumAllowedLocalASNumbers = f["numallowedlocalasnumbers"].smallNumber()
		for _, filter := range f["filters"].items() {
			peer.Filters = append(peer.Filters, filter.text())
		}
	}
	for key, v := range f {
		if !slices.Contains(read, key) && !v.unknown {
			h.Note(v.Origin, "is not read by Kubespray for a peer of this scope", "")
		}
	}
	return peer
}

func (c *cluster) reflectors() {
	names, on := c.inventory.Hosts(reflectors), c.get("peer_with_calico_rr")
	enabled := len(names) > 0
	if on.defined() {
		enabled = on.bool()
	}
	if !enabled {
		return
	}
	c.Set("bgp.nodeToNodeMeshEnabled", false, on.Origin)
	if len(names) == 0 {
		return
	}
	c.Append("bgp.peers", v1alpha1.BGPPeer{Name: calico.ReflectorMesh, NodeSelector: isReflector, PeerSelector: isReflector}, on.Origin)
	if !c.get("calico_rr_id").defined() || !c.get("calico_group_id").defined() {
		c.Append("bgp.peers", v1alpha1.BGPPeer{
			Name:         calico.PeerToReflectors,
			NodeSelector: "!" + isReflector,
			PeerSelector: isReflector,
		}, on.Origin)
	}
	seen := map[string]bool{}
	for _, name := range names {
		h := c.on(name)
		id, group := h.get("calico_rr_id"), h.get("calico_group_id")
		if id.defined() && group.defined() && !seen[id.text()] {
			seen[id.text()] = true
			c.Append("bgp.peers", v1alpha1.BGPPeer{Name: id.text() + "-to-node",
				NodeSelector: "calico-group-id == '" + group.text() + "'", PeerSelector: "calico-rr-id == '" + id.text() + "'"}, id.Origin)
			c.Note(group.Origin, "is kept in the node labels calico-group-id and calico-rr-id, which stay as they are",
				"label new nodes yourself")
		}
		if clusterID := h.get("cluster_id"); clusterID.defined() {
			c.Note(clusterID.Origin,
				"is kept in each reflector's annotation projectcalico.org/RouteReflectorClusterID, which stays as it is",
				"give a new reflector that annotation and the label i-am-a-route-reflector")
		}
	}
}

package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

const (
	needBGP     = "Allow TCP 179 (BGP) between nodes."
	needRoutes  = "The network must route each node's pod range to it: cloud routes, which need host-local IPAM, or the bird backend on one layer-2 network. Ready pods do not prove that it does."
	needSources = "The network must pass packets with pod source addresses: turn off the cloud's source/destination check."
	needNewPods = "Running pods keep their MTU until they are recreated."
)

// prerequisites lists what people must see to, because no stage can.
func (d *difference) prerequisites() []string {
	var needs []string
	need := func(applies bool, sentences ...string) {
		if applies {
			needs = append(needs, sentences...)
		}
	}
	_, ofPool := poolFields[d.topic]
	need(ofPool && etcd(d) && !d.installs(), "With etcd no pool is written for you: make this change with calicoctl, at the time of the rollout.")
	switch d.topic {
	case "pool":
		need(d.removed() && d.Facts == nil && !exemptsFromNAT(d), "No pod may still have an address in it; the controller refuses the commit until none has.")
		isUnchecked := len(d.Cluster.PodCIDRs) == 0 && d.pool().mayHoldPods() && !onlyStopsNAT(d) && !exemptsFromNAT(d)
		need(isUnchecked, "Pods must use nothing outside the cluster in this range. Set spec.cluster.podCIDRs to have that checked.")
		need(!d.removed() && d.pool().ServesPods(), "It must lie inside kube-proxy's cluster CIDR, or its pods' traffic to Services is masqueraded.")
		need(!d.removed() && d.pool().tunnel() != v1alpha1.EncapsulationNone && !d.old.tunnels(d.pool().tunnel()), d.openTunnel(d.pool().tunnel()))
	case "encapsulation":
		need(d.to != "None" && !sameTunnel(d), d.openTunnel(tunnelOf(d.to)))
		need(d.to == "None", needRoutes)
		need(d.to == "None" || strings.HasSuffix(d.to, "CrossSubnet"), needSources)
		need(d.overheadGrows(), d.shrinkPods())
		need(d.from == "None", "Keep the network's own routes to the pods until the migration has finished.")
	case "backend":
		need(d.to == "bird", needBGP)
		need(d.to == none, needRoutes, "Something else must clear the nodes' NetworkUnavailable condition: a cloud route controller, or spec.underlay.clearNetworkUnavailable.")
	case "mtu":
		need(true, needNewPods, "Raise the MTU of the nodes' network before this change, and lower it only after it.")
	case "wireguard":
		need(d.to == "on", "Allow UDP 51820 (51821 for IPv6) between nodes, whose kernels must support WireGuard.")
		need(d.overheadGrows(), d.shrinkPods())
	case "ipam":
		need(true, "The pools must cover every node's podCIDR.")
		need(!d.old.runsBIRD(), "New pods get addresses outside their node's podCIDR, which cloud routes do not reach.")
	case "dataplane":
		need(d.to == "ebpf", "Nodes need Linux 5.10 or later; on an older one Felix stays on iptables.", d.openTunnel(v1alpha1.EncapsulationVXLAN))
		need(d.to == "ebpf" && d.new.felix.cleansUpKubeProxy, "Remove kube-proxy only once eBPF is on.")
		need(d.to == "ebpf" && d.Cluster.KubeProxy == v1alpha1.KubeProxyIPVS, "Take kube-proxy out of IPVS mode first.")
		need(d.from == "ebpf", "kube-proxy must run on every node first.")
		need(d.to == "nftables", "kube-proxy must run in nftables mode.")
	case "bgpMesh":
		need(d.to == "off" && d.new.runsBIRD(), "Every node needs an established session with a route reflector or a router; check with calicoctl node status.",
			"A node leaves the mesh as soon as it has a route reflector's cluster ID, so make reflectors only of nodes without workloads.")
	case "version":
		needs = d.upgradeNotes()
		need(d.upgrading() && d.old.NeedsBIRD(), "Pull the new images onto the nodes first, if that is slow: a node's routes go two minutes after its BIRD, and this upgrade is not rolled back.")
	case "handover":
		needs = d.handoverPrerequisites()
	case "adoption":
		followsKubeProxy := d.old.felix.nftablesMode == "Auto" && d.Cluster.KubeProxy != v1alpha1.KubeProxyNftables
		need(followsKubeProxy, "If kube-proxy runs in nftables mode, so does Felix: set spec.cluster.kubeProxy and spec.dataplane to nftables.")
	case "cni":
		need(d.name == "bandwidth" && !d.removed(), "Every node needs the bandwidth plugin in /opt/cni/bin.")
	}
	return needs
}

func (c *comparison) openTunnel(tunnel v1alpha1.Encapsulation) string {
	if tunnel == v1alpha1.EncapsulationIPIP {
		return "Allow IP protocol 4 (IPIP) between nodes."
	}
	return "Allow UDP " + cmp.Or(c.new.felix.vxlanPort, "4789") + " (VXLAN) between nodes."
}

func (c *comparison) overheadGrows() bool {
	before, _ := c.old.Overhead()
	after, _ := c.new.Overhead()
	return after > before
}

func (c *comparison) shrinkPods() string {
	overhead, tunnel := c.new.Overhead()
	return fmt.Sprintf("%s takes %d bytes of each packet. %s To lose no long packets, lower spec.mtu and recreate them first.", tunnel, overhead, needNewPods)
}

func (d *difference) verb() string {
	switch {
	case d.from == none:
		return "Adds"
	case d.removed() && d.id.Is(manifest.Namespace):
		// It is never deleted.
		return "Stops managing"
	case d.removed():
		return "Removes"
	}
	return "Changes"
}

func (c *comparison) restartSentence() string {
	var names []string
	for _, id := range c.restarted() {
		names = append(names, id.Name)
	}
	if len(names) == 0 {
		return "Nothing restarts."
	}
	return "It restarts " + diag.Enumerate(names, 6) + "."
}

// templateDetail says why a workload's pods are replaced.
func (d *difference) templateDetail() string {
	before, after := workloadOf(d.before), workloadOf(d.after)
	var parts []string
	for _, c := range after.containers() {
		was := before.container(c.Name)
		switch {
		case was.Name == "":
			parts = append(parts, "new container "+c.Name)
		case was.Image != c.Image:
			parts = append(parts, "image "+c.Image)
		}
		if was.Name != "" && digest(was.Resources) != digest(c.Resources) {
			parts = append(parts, "resources of "+c.Name)
		}
	}
	if slices.ContainsFunc(before.containers(), func(c corev1.Container) bool { return after.container(c.Name).Name == "" }) {
		parts = append(parts, "fewer containers")
	}
	if before.reads(d.old.set) != before.reads(d.new.set) {
		parts = append(parts, "new configuration")
	}
	slices.Sort(parts)
	return cmp.Or(diag.Enumerate(slices.Compact(parts), 4), "its pod template changes")
}

package plan_test

import (
	"strings"

	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	. "github.com/calico-gitops/calico-gitops/internal/plan"
)

var _ = Describe("risk", func() {
	DescribeTable("of a change and of its reverse",
		func(before, after string, there, back Risk, ids ...string) {
			p := between(before, after)
			Expect(p.Risk()).To(Equal(there), said(p))
			Expect(between(after, before).Risk()).To(Equal(back), said(between(after, before)))
			if len(ids) > 0 {
				Expect(held(p)).To(ConsistOf(ids))
			}
		},
		Entry("a new pool", "", twoPools, Safe, Forbidden),
		Entry("disabling a pool that holds the tunnels' addresses", twoPools, draining, Disruptive, Safe),
		Entry("disabling a pool that has no tunnel", strings.Replace(draining, "disabled: true", "encapsulation: None", 1),
			strings.Replace(draining, "disabled: true", "encapsulation: None, disabled: true", 1), Safe, Disruptive),
		Entry("removing a disabled pool", draining, drained, Safe, Disruptive),
		Entry("removing a pool before it was disabled", twoPools, drained, Forbidden, Safe, "pool/pods:10.244.0.0/16->none"),
		Entry("a BGP-only field where no BGP runs", "", "ipPools: [{name: pods, disableBGPExport: true}]", Safe, Safe),
		Entry("the same field where BGP runs", ipip, "ipPools: [{name: pods, encapsulation: IPIP, disableBGPExport: true}]", Disruptive, Disruptive),
		Entry("Felix's log level", "", "felix: {logSeverityScreen: Debug}", Safe, Safe),
		Entry("a Felix setting spelt out at its default", "", "felix: {vxlanPort: 4789}", Safe, Safe),
		Entry("how many nodes restart at once", "", "node: {maxUnavailable: 3}", Safe, Safe),
		Entry("typha", "", noTypha, Rolling, Rolling),
		Entry("resources", "autoScaling: {mode: static}", "autoScaling: {mode: static, resources: {node: {cpu: 500m}}}", Rolling, Rolling),
		Entry("images", "", "images: {mirrors: {quay.io: mirror.example.com}}", Rolling, Rolling),
		Entry("a patch release", "", imageTag("node", "v3.31.8"), Rolling, Rolling),
		Entry("a tag that names no release", "", imageTag("node", "broken"), Rolling, Rolling),
		Entry("IPIP and VXLAN", ipip, "", Disruptive, Disruptive, "encapsulation/pods:IPIP->VXLAN", "backend:bird->vxlan"),
		Entry("CrossSubnet", ipip, "ipPools: [{name: pods, encapsulation: IPIPCrossSubnet}]", Disruptive, Disruptive, "encapsulation/pods:IPIP->IPIPCrossSubnet"),
		Entry("the overlay", routed, ipip+", ipam: host-local", Disruptive, Disruptive, "encapsulation/pods:None->IPIP", "backend:none->bird"),
		Entry("the backend", "", "backend: bird", Disruptive, Disruptive, "backend:vxlan->bird"),
		Entry("eBPF", "", ebpf, Disruptive, Disruptive, "dataplane:iptables->ebpf"),
		Entry("nftables", "", "dataplane: nftables", Disruptive, Disruptive, "dataplane:iptables->nftables"),
		Entry("WireGuard", "", "wireguard: {enabled: true}", Disruptive, Disruptive, "wireguard:off->on"),
		Entry("IPAM", ipip+", ipam: host-local", ipip, Disruptive, Forbidden, "ipam:host-local->calico-ipam"),
		Entry("the MTU", "", "mtu: 1400", Disruptive, Disruptive, "mtu:auto->1400"),
		Entry("NAT", "", "ipPools: [{name: pods, natOutgoing: false}]", Disruptive, Disruptive, "natOutgoing/pods:true->false"),
		Entry("a pool that exempts the nodes from NAT", routed+", cluster: {nodeCIDRs: [10.250.0.0/16]}",
			routed+", cluster: {nodeCIDRs: [10.250.0.0/16]}, underlay: {noSNATToNodes: true}", Disruptive, Disruptive),
		Entry("a second address family", "", dualStack, Disruptive, Forbidden, "ipFamilies:IPv4->IPv4+IPv6"),
		Entry("a BGP peer", ipip, ipip+", bgp: {"+peer+"}", Disruptive, Disruptive),
		Entry("the BGP mesh", ipip+", bgp: {"+peer+"}", meshOff, Disruptive, Disruptive, "bgpMesh:on->off"),
		Entry("the AS number", ipip, ipip+", bgp: {asNumber: 65000}", Disruptive, Disruptive, "bgp/asNumber:64512->65000"),
		Entry("a Felix setting that is not listed as safe", "", "felix: {vxlanPort: 8472}", Disruptive, Disruptive, "felix/vxlanPort:4789->8472"),
		Entry("a minor version", "", v332, Disruptive, Forbidden, "version:v3.31.7->v3.32.1"),
		Entry("a minor version that is too far", "", imageTag("node", "v3.34.0"), Forbidden, Forbidden),
		Entry("one image of another minor version", "", imageTag("typha", "v3.29.0"), Disruptive, Rolling, "skew/typha:none->v3.29.0"),
		Entry("a pool's range", "", "ipPools: [{name: pods, cidr: 10.245.0.0/16}]", Forbidden, Forbidden, "cidr/pods:10.244.0.0/16->10.245.0.0/16"),
		Entry("a pool's block size", "ipPools: [{name: pods, blockSize: 24}]", "", Forbidden, Forbidden, "blockSize/pods:24->26"),
		Entry("the datastore", "", etcd, Forbidden, Forbidden),
		Entry("the provider", "", canal, Forbidden, Forbidden),
		Entry("flannel's NAT", canal, canal+", ipPools: [{name: pods, natOutgoing: false}]", Disruptive, Disruptive, "natOutgoing/pods:true->false"),
		Entry("flannel's range", canal, canal+", ipPools: [{name: pods, cidr: 10.245.0.0/16}]", Forbidden, Forbidden),
		Entry("the name of the CNI network", "", "cni: {networkName: other}", Forbidden, Forbidden),
		Entry("a pool's encapsulation under etcd", etcd+", "+ipip, etcd+", backend: bird", Disruptive, Disruptive, "encapsulation/default-ipv4-ippool:IPIP->VXLAN"),
		Entry("Felix's log level under etcd, where it is a variable", etcd, etcd+", felix: {logSeverityScreen: Debug}", Rolling, Rolling),
		Entry("a raw patch of NAT", "", patch("IPPool", "pods", "replace", "/spec/natOutgoing", "false"), Disruptive, Disruptive, "natOutgoing/pods:true->false"),
		Entry("a raw patch of the MTU", "", patch("ConfigMap", "calico-config", "replace", "/data/veth_mtu", `"1300"`), Disruptive, Disruptive, "mtu:auto->1300"),
		Entry("a variable that masks Felix's object", "",
			patch("DaemonSet", "calico-node", "add", "/spec/template/spec/containers/0/env/-", `{name: FELIX_BPFENABLED, value: "True"}`),
			Disruptive, Disruptive, "dataplane:iptables->ebpf"),
		Entry("Felix's health server where the probes do not look", "", patch("FelixConfiguration", "default", "add", "/spec/healthHost", "10.0.0.1"), Disruptive, Safe),
		Entry("Felix's health server on every address", "", patch("FelixConfiguration", "default", "add", "/spec/healthHost", "0.0.0.0"), Safe, Safe),
		Entry("a variable that is not known", "", "node: {env: {SOMETHING: new}}", Disruptive, Disruptive),
		Entry("the nodes that run calico-node", "", "node: {nodeSelector: {zone: a}}", Disruptive, Disruptive),
		Entry("a host path", "", patch("DaemonSet", "calico-node", "replace", "/spec/template/spec/volumes/0/hostPath/path", "/opt/bin"), Disruptive, Disruptive),
		Entry("a permission of calico-node", "", patch("ClusterRole", "calico-node", "remove", "/rules/0", "0"), Disruptive, Safe),
		Entry("typha scaled to nothing", "typha: {replicas: 2}", "typha: {replicas: 2}"+patch("Deployment", "calico-typha", "replace", "/spec/replicas", "0"), Disruptive, Safe),
		Entry("labels on everything", "", "\nlabels: [{pairs: {team: network}}]", Safe, Safe),
	)

	other := func(apiVersion, kind, metadata string) func() manifest.Object {
		return func() manifest.Object { return own(apiVersion, kind, metadata, "spec: {}") }
	}
	DescribeTable("of adding and of removing the user's object",
		func(o func() manifest.Object, want Risk) {
			without := objects("")
			with := without.With(o())
			Expect(Make(Input{Old: without, New: with}).Risk()).To(Equal(want))
			Expect(Make(Input{Old: with, New: without}).Risk()).To(Equal(want))
		},
		Entry("a staged policy", other(calicoV1, "StagedGlobalNetworkPolicy", "name: p"), Safe),
		Entry("a BGP peer where no BGP runs", other(calicoV1, "BGPPeer", "name: p"), Safe),
		Entry("one node's Felix settings", other(calicoV1, "FelixConfiguration", "name: node.a"), Disruptive),
		Entry("a kind that is not known", other("example.com/v1", "Widget", "name: p"), Disruptive),
	)

	It("holds the pruning of more than 20 of the user's objects, until one of them returns", func() {
		var policies manifest.Set
		for i := range 21 {
			policies = append(policies, own("networking.k8s.io/v1", "NetworkPolicy", fmt.Sprintf("name: p%02d, namespace: shop", i), "spec: {}"))
		}
		few, all := objects("").With(policies[0]), objects("").With(policies...)
		Expect(Make(Input{Old: all, New: few}).Risk()).To(Equal(Safe))
		ids := held(Make(Input{Old: all, New: objects("")}))
		Expect(ids).To(ConsistOf(HavePrefix("prune/")))
		Expect(Make(Input{Old: all, New: objects(""), Approvals: ids}).Held()).To(BeEmpty())
		Expect(Make(Input{Old: objects(""), New: all, Approvals: ids}).Outdated).To(Equal(ids))
	})

	It("installs in one rolling stage, and never uninstalls", func() {
		p := Make(Input{New: objects(ipip + ", " + ebpf)})
		Expect(p.Risk()).To(Equal(Rolling))
		Expect(p.Stages).To(HaveLen(1))
		Expect(Make(Input{Old: objects("")}).Risk()).To(Equal(Forbidden))
	})

	It("refuses without stages, and names the safe way", func() {
		p := between("", "ipPools: [{name: pods, cidr: 10.245.0.0/16}]")
		Expect(p.Stages).To(BeEmpty())
		Expect(said(p)).To(ContainSubstring("add a pool with another name and range, disable this one"))
	})

	It("never shows the value of a variable that it does not know", func() {
		p := between("", "node: {env: {TOKEN: hunter2}}")
		Expect(fmt.Sprint(p.Changes)).To(And(ContainSubstring("TOKEN"), Not(ContainSubstring("hunter2"))))
	})

	DescribeTable("names what people must see to",
		func(before, after, need string) { Expect(said(between(before, after))).To(ContainSubstring(need)) },
		Entry("VXLAN's port", ipip, "", "Allow UDP 4789"),
		Entry("VXLAN's port where it is not the usual one", ipip, "felix: {vxlanPort: 8472}", "Allow UDP 8472"),
		Entry("IPIP's protocol", "", ipip, "IP protocol 4"),
		Entry("cloud routes", ipip+", ipam: host-local", routed, "cloud routes"),
		Entry("the source check", "", "ipPools: [{name: pods, encapsulation: VXLANCrossSubnet}]", "source/destination check"),
		Entry("the MTU of running pods", "", "mtu: 1400", "keep their MTU until they are recreated"),
		Entry("kube-proxy, before eBPF goes", ebpf, "", "kube-proxy must run"),
		Entry("kube-proxy, after eBPF comes", "", ebpf+", cluster: {kubeProxy: none, apiEndpoint: {host: 10.0.0.1}}", "Remove kube-proxy only once"),
		Entry("admin policies", "", v332, "AdminNetworkPolicy"),
		Entry("an empty pool, which only the cluster knows", draining, drained, "No pod may still have an address in it"),
		Entry("an empty pool, where the nodes lose their VXLAN addresses", added("IPIP"),
			"ipPools: [{name: pods, disabled: true}, {name: x, cidr: 10.245.0.0/16, encapsulation: IPIP}]", "Its pods lose their routes"),
		Entry("calicoctl under etcd", etcd+", "+ipip, etcd, "calicoctl"),
	)
})

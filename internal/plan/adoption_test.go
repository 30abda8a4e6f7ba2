package plan_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/plan"
)

var _ = Describe("An adoption", func() {
	const adoption = "adoption:unmanaged->managed"
	adopt := func(theirs, ours string, kubeProxy v1alpha1.KubeProxy) plan.Plan {
		return plan.Make(plan.Input{Old: objects(theirs), New: objects(ours), Adopting: true, Cluster: v1alpha1.Cluster{KubeProxy: kubeProxy}})
	}
	agentWith := func(path, value string) string {
		return patch("DaemonSet", "calico-node", "add", "/spec/template/spec/"+path, value)
	}

	DescribeTable("names what it drops",
		func(theirs, want string) {
			p := adopt(theirs, "", "")
			Expect(p.Warnings).To(ConsistOf(HaveField("Message", "the adoption drops "+want)))
			Expect(held(p)).To(ConsistOf(adoption))
		},
		EntryDescription("%[2]s"),
		Entry(nil, "node: {env: {TOKEN: secret}}", "the variable TOKEN in the container calico-node of DaemonSet/kube-system/calico-node"),
		Entry(nil, agentWith("containers/-", "{name: sidecar, image: sidecar}"), "the container sidecar of DaemonSet/kube-system/calico-node"),
		Entry(nil, "node: {nodeSelector: {zone: a}}", "nodeSelector: zone of DaemonSet/kube-system/calico-node"),
		Entry(nil, "typha: {maxConnectionsLowerLimit: 5}", "the variable TYPHA_MAXCONNECTIONSLOWERLIMIT in the container calico-typha of Deployment/kube-system/calico-typha"),
		Entry(nil, "cni: {allowIPForwarding: true}", "the value of container_settings in the CNI configuration"),
		Entry(nil, "cni: {version: 1.0.0}", "the value of cniVersion in the CNI configuration"),
		Entry(nil, agentWith("containers/0/env/-", "{name: FELIX_LOGSEVERITYSCREEN, value: debug}"), "the value Debug of Felix's logSeverityScreen"),
	)

	It("drops nothing of the same settings", func() {
		Expect(adopt(ipip+", "+nodeEnv, ipip+", "+nodeEnv, "").Warnings).To(BeEmpty())
	})

	It("holds the move of a directory on the nodes, unless the settings keep it", func() {
		const moved = "node: {hostPaths: {cniConf: /srv/conf}}"
		Expect(held(adopt(moved, "", ""))).To(ConsistOf(adoption, HavePrefix("hostPath/cniConf:")))
		Expect(said(adopt(moved, "", ""))).To(ContainSubstring("from /srv/conf to /etc/cni/net.d"))
		Expect(held(adopt(moved, moved, ""))).To(ConsistOf(adoption))
	})

	It("takes Felix's nftablesMode Auto for what it does beside kube-proxy", func() {
		auto := v332 + patch("FelixConfiguration", "default", "replace", "/spec/nftablesMode", "Auto")
		const nftables = v332 + ", dataplane: nftables"
		Expect(held(adopt(auto, v332, v1alpha1.KubeProxyIptables))).To(ConsistOf(adoption))
		Expect(said(adopt(auto, v332, v1alpha1.KubeProxyIptables))).To(ContainSubstring("If kube-proxy runs in nftables mode"))
		Expect(held(adopt(auto, nftables, v1alpha1.KubeProxyNftables))).To(ConsistOf(adoption))
		Expect(held(adopt(auto, v332, v1alpha1.KubeProxyNftables))).To(ConsistOf(adoption, "dataplane:nftables->iptables"))
	})
})

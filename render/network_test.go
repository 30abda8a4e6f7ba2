package render_test

import (
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest/manifesttest"
)

const hostLocal = "ipam: host-local, backend: none, ipPools: [{name: pods, encapsulation: None}]"

var _ = Describe("pools", func() {
	DescribeTable("declare every field",
		func(encapsulation, ipip, vxlan string) {
			r := cluster("ipPools: [{name: pods, encapsulation: " + encapsulation + "}]").render()
			Expect(r.field(pool, "spec")).To(MatchJSON(fmt.Sprintf(`{
				"cidr": "10.244.0.0/16", "blockSize": 26, "ipipMode": %q, "vxlanMode": %q, "natOutgoing": true,
				"nodeSelector": "all()", "namespaceSelector": "", "allowedUses": ["Workload", "Tunnel"],
				"assignmentMode": "Automatic", "disabled": false, "disableBGPExport": false}`, ipip, vxlan)))
		},
		Entry(nil, "None", "Never", "Never"),
		Entry(nil, "VXLAN", "Never", "Always"),
		Entry(nil, "VXLANCrossSubnet", "Never", "CrossSubnet"),
		Entry(nil, "IPIP", "Always", "Never"),
		Entry(nil, "IPIPCrossSubnet", "CrossSubnet", "Never"),
	)

	It("are objects that calico-node does not create, so a new mode reaches the live pool", func() {
		always := cluster("ipPools: [{name: pods, encapsulation: IPIP}]").render()
		across := cluster("ipPools: [{name: pods, encapsulation: IPIPCrossSubnet}]").render()
		Expect(across.nodeEnv()).To(HaveKeyWithValue("NO_DEFAULT_POOLS", "true"))
		Expect(across.nodeEnv()).NotTo(HaveKey(ContainSubstring("POOL_")))
		Expect(across.object(pool).Hash).NotTo(Equal(always.object(pool).Hash))
		Expect(always.restarted(across)).To(BeEmpty())
	})

	It("exempt each node range from NAT with a disabled pool", func() {
		r := cluster(hostLocal + ", cluster: {nodeCIDRs: [10.250.0.0/16, 10.251.0.0/28]}, underlay: {noSNATToNodes: true}").render()
		Expect(r.field("IPPool/no-snat-for-node-cidr", "spec")).To(And(
			ContainSubstring(`"cidr":"10.250.0.0/16"`), ContainSubstring(`"disableBGPExport":true,"disabled":true`)))
		Expect(r.field("IPPool/no-snat-for-node-cidr-2", "spec.cidr")).To(Equal(`"10.251.0.0/28"`))
	})
})

var _ = Describe("calico-node", func() {
	DescribeTable("probes BIRD only where it runs",
		func(settings, backend string, flags ...string) {
			r := cluster(settings).render()
			Expect(r.nodeEnv()).To(HaveKeyWithValue("CALICO_NETWORKING_BACKEND", backend))
			Expect(r.node().ReadinessProbe.Exec.Command[1:]).To(Equal(flags))
			Expect(r.node().LivenessProbe.Exec.Command[1:]).To(HaveLen(len(flags)))
		},
		Entry("VXLAN", "", "vxlan", "-felix-ready"),
		Entry("no backend", hostLocal, "none", "-felix-ready"),
		Entry("BGP", "backend: bird", "bird", "-felix-ready", "-bird-ready"),
		Entry("BGP in both families", "backend: bird, "+dualStack, "bird", "-felix-ready", "-bird-ready", "-bird6-ready"),
	)

	DescribeTable("can restart several nodes at once, so that the first to start BIRD has a peer",
		func(setting, want string) {
			r := cluster("backend: bird, node: {maxUnavailable: " + setting + "}").render()
			Expect(r.field(node, "spec.updateStrategy.rollingUpdate.maxUnavailable")).To(Equal(want))
			Expect(cluster("backend: bird").render().restarted(r)).To(BeEmpty())
		},
		Entry(nil, "2", "2"), Entry(nil, "10%", `"10%"`),
	)

	It("takes one MTU for the pods and every tunnel, and restarts for it", func() {
		r := cluster("mtu: 1400").render()
		for _, tunnel := range []string{"IPINIPMTU", "VXLANMTU", "VXLANMTUV6", "WIREGUARDMTU", "WIREGUARDMTUV6"} {
			Expect(r.nodeEnv()).To(HaveKeyWithValue("FELIX_"+tunnel, "1400"))
		}
		Expect(r.calicoPlugin()).To(HaveKeyWithValue("mtu", 1400.0))
		Expect(cluster("").render().restarted(r)).To(ConsistOf(node))
	})

	It("runs without IPv4", func() {
		r := cluster(`backend: bird, ipPools: [{name: pods, cidr: "fd00:10::/48"}], ipAutodetection: {ipv6: interface=eth0}`).render()
		Expect(r.nodeEnv()).To(And(
			HaveKeyWithValue("IP", "none"), HaveKeyWithValue("IP6", "autodetect"), HaveKeyWithValue("FELIX_IPV6SUPPORT", "true"),
			HaveKeyWithValue("CALICO_ROUTER_ID", "hash"), HaveKeyWithValue("IP6_AUTODETECTION_METHOD", "interface=eth0")))
		Expect(r.node().ReadinessProbe.Exec.Command[1:]).To(ConsistOf("-felix-ready", "-bird6-ready"))
	})

	DescribeTable("configures the CNI plugin's IPAM",
		func(settings, want string) {
			Expect(manifest.EncodeYAML(cluster(settings).render().calicoPlugin()["ipam"])).To(MatchYAML(want))
		},
		Entry("IPv4", "", "{type: calico-ipam}"),
		Entry("dual stack", dualStack, `{type: calico-ipam, assign_ipv4: "true", assign_ipv6: "true"}`),
		Entry("IPv6", `ipPools: [{name: pods, cidr: "fd00:10::/48"}]`, `{type: calico-ipam, assign_ipv4: "false", assign_ipv6: "true"}`),
		Entry("an IPv6 pool for load balancers only", `ipPools: [{name: lb, cidr: "fd00:10::/48", allowedUses: [LoadBalancer]}]`, "{type: calico-ipam}"),
		Entry("host-local", hostLocal, "{type: host-local, subnet: usePodCidr}"),
		Entry("host-local in both families",
			`ipam: host-local, ipPools: [{name: pods, encapsulation: None}, {name: v6, cidr: "fd00:10::/48", encapsulation: None}]`,
			"{type: host-local, ranges: [[{subnet: usePodCidrIPv6}], [{subnet: usePodCidr}]]}"),
	)

	It("never erases host-local's state, and tells typha of it too", func() {
		r := cluster(hostLocal).render()
		Expect(r.pod(node).InitContainers).To(HaveExactElements(HaveField("Name", "install-cni")))
		Expect(r.nodeEnv()).To(HaveKeyWithValue("USE_POD_CIDR", "true"))
		Expect(r.env(typha, "calico-typha")).To(HaveKeyWithValue("USE_POD_CIDR", "true"))
		Expect(cluster("").render().pod(node).InitContainers[0].Name).To(Equal("upgrade-ipam"))
	})

	It("writes the CNI settings", func() {
		r := cluster("cni: {bandwidth: true, allowIPForwarding: true, logLevel: error, featureControl: {floating_ips: true}}").render()
		Expect(r.cniPlugins()).To(HaveExactElements(
			And(HaveKeyWithValue("log_level", "error"),
				HaveKeyWithValue("container_settings", HaveKeyWithValue("allow_ip_forwarding", true)),
				HaveKeyWithValue("feature_control", HaveKeyWithValue("floating_ips", true))),
			HaveKeyWithValue("type", "portmap"), HaveKeyWithValue("type", "bandwidth")))
	})

	It("gets the underlay's helpers", func() {
		r := cluster(hostLocal + ", underlay: {snatToUpstreamDNS: true, cleanupRoutes: true, clearNetworkUnavailable: true}").render()
		Expect(r.env(node, "add-snat-rule-to-upstream-dns")).To(HaveKeyWithValue("POD_CIDRS", "10.244.0.0/16"))
		Expect(r.field(felix, "spec.chainInsertMode")).To(Equal(`"Append"`))
		Expect(r.container(node, "cleanup-routes").Command).To(ContainElement("flush"))
		Expect(r.object(node).Unstructured().GetAnnotations()).To(HaveKeyWithValue(manifest.ClearNetworkUnavailableAnnotation, "true"))
		Expect(cluster(hostLocal).render().object(node).Unstructured().GetAnnotations()).To(BeEmpty())
	})

	It("can run without privilege", func() {
		r := cluster("node: {privileged: false}").render()
		Expect(r.node().SecurityContext.Privileged).To(HaveValue(BeFalse()))
		Expect(r.node().SecurityContext.Capabilities.Add).To(ContainElement(corev1.Capability("NET_ADMIN")))
		Expect(r.node().SecurityContext.RunAsUser).To(BeNil(), "the image starts only as root")
	})
})

var _ = Describe("the data plane", func() {
	bidirectional := ContainElement(HaveField("VolumeMounts", ContainElement(HaveField("MountPropagation", Equal(new(corev1.MountPropagationBidirectional))))))

	DescribeTable("pins nftablesMode, whose default differs between releases",
		func(settings, want string) {
			Expect(cluster(settings).render().field(felix, "spec.nftablesMode")).To(Equal(want))
		},
		Entry(nil, "version: v3.31.7", `"Disabled"`),
		Entry(nil, "version: v3.32.1", `"Disabled"`),
		Entry(nil, "dataplane: nftables, cluster: {kubeProxy: nftables}", `"Enabled"`),
	)

	It("mounts /sys/fs only for eBPF", func() {
		Expect(manifesttest.Containers(cluster("").render().pod(node))).NotTo(bidirectional)
		Expect(string(cluster("").render().object(node).JSON)).NotTo(ContainSubstring("/sys/"))
		Expect(manifesttest.Containers(cluster("dataplane: ebpf").render().pod(node))).To(bidirectional)
	})

	It("leaves a running kube-proxy its rules and its port", func() {
		r := cluster("dataplane: ebpf").render()
		Expect(r.field(felix, "spec.bpfEnabled")).To(Equal("true"))
		Expect(r.field(felix, "spec.bpfKubeProxyIptablesCleanupEnabled")).To(Equal("false"))
		Expect(r.field(felix, "spec.bpfKubeProxyHealthzPort")).NotTo(BeElementOf("null", "10256", "10257"))
	})

	It("needs the API server's own address without kube-proxy, and restarts the pods that read it", func() {
		Expect(cluster("dataplane: ebpf, cluster: {kubeProxy: none}").refusal()).To(ContainSubstring("apiEndpoint"))
		r := cluster("dataplane: ebpf, cluster: {kubeProxy: none, apiEndpoint: {host: api.example.com}}").render()
		Expect(r.field(felix, "spec.bpfKubeProxyIptablesCleanupEnabled")).To(Equal("true"))
		Expect(r.field("ConfigMap/kubernetes-services-endpoint", "data")).To(
			MatchJSON(`{"KUBERNETES_SERVICE_HOST": "api.example.com", "KUBERNETES_SERVICE_PORT": "6443"}`))
		moved := cluster("dataplane: ebpf, cluster: {kubeProxy: none, apiEndpoint: {host: 10.0.0.1}}").render()
		Expect(r.restarted(moved)).To(ConsistOf(node, typha))
	})

	It("encrypts the families that the cluster has", func() {
		Expect(cluster("wireguard: {enabled: true}").render().field(felix, "spec")).To(ContainSubstring(`"wireguardEnabled":true,"wireguardEnabledV6":false`))
		Expect(cluster("wireguard: {enabled: true}, "+dualStack).render().field(felix, "spec.wireguardEnabledV6")).To(Equal("true"))
	})

	DescribeTable("restarts no pod for a setting that no pod reads",
		func(settings string) {
			before, after := cluster("backend: bird").render(), cluster("backend: bird, "+settings).render()
			Expect(after.Objects.Equal(before.Objects)).To(BeFalse())
			Expect(before.restarted(after)).To(BeEmpty())
		},
		Entry(nil, "ipPools: [{name: pods, natOutgoing: false, nodeSelector: has(a)}, {name: more, cidr: 10.1.0.0/16}]"),
		Entry(nil, "felix: {logSeverityScreen: Debug, extra: {iptablesRefreshInterval: 1m}}"),
		Entry(nil, "bgp: {asNumber: 65000, peers: [{name: tor, peerIP: 10.0.0.1, asNumber: 65001, password: {secretKeyRef: {name: bgp, key: tor}}}]}"),
		Entry(nil, "wireguard: {enabled: true}"),
		Entry(nil, "metrics: {felix: {enabled: true}}"),
		Entry(nil, "ipamConfig: {strictAffinity: true}"),
		Entry(nil, "kubeControllers: {autoHostEndpoints: true}"),
	)
})

var _ = Describe("BGP", func() {
	It("renders the configuration, peers and route reflectors", func() {
		r := cluster(`bgp: {asNumber: 65000, nodeToNodeMeshEnabled: false, serviceClusterIPs: [10.96.0.0/12],
			routeReflectors: {nodeSelector: has(rr)}, peers: [{name: tor, peerIP: 10.0.0.1, asNumber: 65001}]}`).render()
		Expect(r.field("BGPConfiguration/default", "spec")).To(
			MatchJSON(`{"asNumber": 65000, "nodeToNodeMeshEnabled": false, "serviceClusterIPs": [{"cidr": "10.96.0.0/12"}]}`))
		Expect(r.field("BGPPeer/tor", "spec")).To(MatchJSON(`{"peerIP": "10.0.0.1", "asNumber": 65001}`))
		Expect(r.field("BGPPeer/peer-to-rrs", "spec")).To(MatchJSON(`{"nodeSelector": "!(has(rr))", "peerSelector": "has(rr)"}`))
		Expect(r.field("BGPPeer/rr-mesh", "spec")).To(MatchJSON(`{"nodeSelector": "has(rr)", "peerSelector": "has(rr)"}`))
	})

	It("lets calico-node read the passwords, and no other Secret", func() {
		r := cluster("bgp: {peers: [{name: tor, peerIP: 10.0.0.1, asNumber: 65001, password: {secretKeyRef: {name: bgp, key: tor}}}]}").render()
		rules := manifesttest.RulesOf(r.Objects, "kube-system", "calico-node")
		Expect(manifesttest.Allows(rules, manifesttest.Right{Verb: "watch", Resource: "secrets", Name: "bgp"})).To(BeTrue())
		Expect(manifesttest.Allows(rules, manifesttest.Right{Verb: "get", Resource: "secrets", Name: "other"})).To(BeFalse())
	})
})

var _ = Describe("the etcd datastore", func() {
	It("renders no CRD and no Calico object, and passes pools and Felix's settings as variables", func() {
		r := cluster(etcd + ", felix: {reportingInterval: 1m, extra: {iptablesRefreshInterval: 90s}}").render()
		Expect(r.Objects).NotTo(ContainElement(HaveField("ID.Group", BeElementOf(manifest.CalicoGroup, manifest.CRD.Group))))
		Expect(r.nodeEnv()).To(And(
			HaveKeyWithValue("ETCD_ENDPOINTS", "https://10.0.0.1:2379,https://10.0.0.2:2379"),
			HaveKeyWithValue("ETCD_KEY_FILE", "/calico-secrets/etcd-key"),
			HaveKeyWithValue("CALICO_IPV4POOL_CIDR", "10.244.0.0/16"), HaveKeyWithValue("CALICO_IPV4POOL_VXLAN", "Always"),
			HaveKeyWithValue("FELIX_REPORTINGINTERVALSECS", "60"), HaveKeyWithValue("FELIX_IPTABLESREFRESHINTERVAL", "90"),
			HaveKeyWithValue("FELIX_DEFAULTENDPOINTTOHOSTACTION", "Accept"), HaveKeyWithValue("FELIX_NFTABLESMODE", "Disabled"),
			Not(HaveKey(BeElementOf("NO_DEFAULT_POOLS", "DATASTORE_TYPE", "NODENAME")))))
		Expect(r.calicoPlugin()).To(And(HaveKeyWithValue("etcd_endpoints", "__ETCD_ENDPOINTS__"), Not(HaveKey("datastore_type"))))
		Expect(r.env(kubeControllers, "calico-kube-controllers")["ENABLED_CONTROLLERS"]).To(ContainSubstring("policy"))
		Expect(r.pod(kubeControllers).Volumes).To(ConsistOf(HaveField("Secret.SecretName", "etcd-client")))
	})

	It("refuses by name what needs an object", func() {
		Expect(cluster(etcd + ", ipamConfig: {strictAffinity: true}").refusal()).To(ContainSubstring("spec.ipamConfig"))
		Expect(cluster(etcd).kustomized("resources: [set.yaml]").with(files{"prod/set.yaml": networkSet}).refusal()).To(
			ContainSubstring("prod/set.yaml:1: GlobalNetworkSet/office: cannot be written: with spec.datastore.type etcd"))
	})

	It("is the only case in which an IPAMConfig has no CRD ahead of it", func() {
		r := cluster("ipamConfig: {strictAffinity: true}").render()
		Expect(r.field("IPAMConfig/default", "spec")).To(MatchJSON(`{"strictAffinity": true, "autoAllocateBlocks": true}`))
		Expect(r.names()[:22]).To(ContainElement("CustomResourceDefinition/ipamconfigs.crd.projectcalico.org"))
	})
})

var _ = Describe("Canal", func() {
	It("keeps upstream's names, and gives flannel the pool", func() {
		r := cluster("provider: canal, mtu: 1450, canal: {interface: eth1}").render()
		Expect(r.names()).To(ContainElements("DaemonSet/canal", "ServiceAccount/canal", "ConfigMap/canal-config",
			"ClusterRoleBinding/canal-calico", "ClusterRoleBinding/canal-flannel"))
		Expect(r.names()).NotTo(ContainElement(node))
		Expect(r.field("DaemonSet/canal", "spec.selector")).To(MatchJSON(`{"matchLabels": {"k8s-app": "canal"}}`))
		Expect(r.env("DaemonSet/canal", "kube-flannel")).To(HaveKeyWithValue("FLANNELD_IFACE", "eth1"))
		config, _ := r.Objects.ConfigMapData("kube-system", "canal-config")
		Expect(config["net-conf.json"]).To(MatchJSON(`{"Network": "10.244.0.0/16", "Backend": {"Type": "vxlan"}}`))
		Expect(r.Objects).NotTo(ContainElement(HaveField("Own", true)))
	})

	It("stops flannel's masquerading with the pool's", func() {
		r := cluster("provider: canal, version: v3.32.1, ipPools: [{name: pods, natOutgoing: false}]").render()
		Expect(r.container("DaemonSet/canal", "kube-flannel").Command).To(And(ContainElement("--ip-masq=false"), Not(ContainElement("--ip-masq"))))
		Expect(r.container("DaemonSet/canal", "stop-masquerading").Image).To(Equal("quay.io/calico/node:v3.32.1"))
	})

	It("turns off the renaming of policies, which would wait for calico-node", func() {
		r := cluster("provider: canal, version: v3.32.1, kubeControllers: {enabled: true}").render()
		Expect(r.field("KubeControllersConfiguration/default", "spec.controllers.policyMigration")).To(MatchJSON(`{"enabled": "Disabled"}`))
		Expect(cluster("provider: canal, kubeControllers: {enabled: true}").render().names()).NotTo(ContainElement("KubeControllersConfiguration/default"))
	})

	It("gives flannel the range of a disabled pool too", func() {
		r := cluster("provider: canal, ipPools: [{name: pods, cidr: 10.48.0.0/16, disabled: true}]").render()
		config, _ := r.Objects.ConfigMapData("kube-system", "canal-config")
		Expect(config["net-conf.json"]).To(MatchJSON(`{"Network": "10.48.0.0/16", "Backend": {"Type": "vxlan"}}`))
	})
})

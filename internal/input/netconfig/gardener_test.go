package netconfig_test

import (
	"fmt"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
)

// network returns an IPv4 Network, with the providerConfig's entries on line 7.
func network(config string) string {
	return networkWith("podCIDR: 100.96.0.0/11\n  serviceCIDR: 100.64.0.0/13\n  providerConfig: {" + config + "}")
}

func networkWith(spec string) string {
	return "apiVersion: extensions.gardener.cloud/v1alpha1\nkind: Network\nspec:\n  type: calico\n  " + spec + "\n"
}

type shoot struct{ families, networking, config, kubernetes, status string }

func (s shoot) String() string {
	pods := "100.96.0.0/11"
	if s.families == "IPv6" {
		pods = "2001:db8:1::/48"
	}
	if s.families == "IPv4, IPv6" && s.status == "" {
		s.status = "networking: {pods: [100.96.0.0/11, '2001:db8:1::/48']}"
	}
	return fmt.Sprintf(`apiVersion: core.gardener.cloud/v1beta1
kind: Shoot
metadata: {name: a, namespace: garden-a, generation: 4}
spec:
  provider: {type: aws, workers: [{name: a, minimum: 1}]}
  kubernetes: {version: 1.34.2, %s}
  networking:
    type: calico
    ipFamilies: [%s]
    pods: %s
    providerConfig: {%s}
    %s
status: {hibernated: false, %s}
`, s.kubernetes, s.families, pods, s.config, s.networking, s.status)
}

func alone(file any) files { return files{clusterFile: fmt.Sprint(file)} }

// routing sums a spec up as "backend ipam encapsulation...".
func routing(spec v1alpha1.NetworkConfigSpec) string {
	parts := []string{string(spec.Backend), string(spec.IPAM)}
	for _, pool := range spec.IPPools {
		parts = append(parts, string(pool.Encapsulation))
	}
	return strings.Join(parts, " ")
}

func containAll(parts ...string) types.GomegaMatcher {
	matchers := make([]types.GomegaMatcher, len(parts))
	for i, part := range parts {
		matchers[i] = ContainSubstring(part)
	}
	return And(matchers...)
}

var _ = Describe("a Gardener file", func() {
	const dual, on, off, vxlan = "IPv4, IPv6", "overlay: {enabled: true}, ", "overlay: {enabled: false}, ", "vxlan: {enabled: true}"

	DescribeTable("resolves routing as Gardener does",
		func(families, config, want string) {
			Expect(routing(alone(shoot{families: families, config: config}).mustLoad().Spec)).To(Equal(want))
		},
		EntryDescription("[%s] {%s} gives %s"),
		Entry(nil, "", "", "bird host-local IPIP"),
		Entry(nil, "IPv4", "ipv4: {mode: CrossSubnet}", "bird host-local IPIPCrossSubnet"),
		Entry(nil, "IPv4", "ipv4: {mode: Off}", "bird host-local None"),
		Entry(nil, "IPv4", "backend: none", "none host-local None"),
		Entry(nil, "IPv4", "backend: none, ipv4: {mode: Always}", "none host-local None"),
		Entry(nil, "IPv4", "ipam: {type: calico-ipam}", "bird calico-ipam IPIP"),
		Entry(nil, "IPv4", vxlan, "bird calico-ipam VXLAN"),
		Entry(nil, "IPv4", "backend: vxlan, "+vxlan, "vxlan calico-ipam VXLAN"),
		Entry(nil, "IPv4", "ipv4: {pool: ipip}, "+vxlan, "bird calico-ipam IPIP"),
		Entry(nil, "IPv4", "ipv4: {pool: vxlan}, ipam: {type: calico-ipam}", "bird calico-ipam VXLAN"),
		Entry(nil, "IPv4", on, "bird host-local IPIP"),
		Entry(nil, "IPv4", on+"backend: none, ipv4: {pool: vxlan, mode: Never}", "bird host-local IPIP"),
		Entry(nil, "IPv4", on+vxlan, "vxlan calico-ipam VXLAN"),
		Entry(nil, "IPv4", off, "none host-local None"),
		Entry(nil, "IPv4", "overlay: {}", "none host-local None"),
		Entry(nil, "IPv4", "overlay: null", "bird host-local IPIP"),
		Entry(nil, "IPv4", off+vxlan, "none calico-ipam None"),
		Entry(nil, "IPv4", "overlay: {enabled: false, createPodRoutes: true}", "bird host-local None"),
		Entry(nil, dual, "backend: bird", "none host-local None None"),
		Entry(nil, dual, vxlan, "vxlan calico-ipam VXLAN None"),
		Entry(nil, dual, on, "bird host-local IPIP None"),
		Entry(nil, dual, on+vxlan, "vxlan calico-ipam VXLAN None"),
		Entry(nil, dual, off, "none host-local None None"),
		Entry(nil, "IPv6", "", "none host-local None"),
		Entry(nil, "IPv6", vxlan, "none host-local None"),
		Entry(nil, "IPv6", on, "bird host-local None"),
		Entry(nil, "IPv6", on+vxlan, "vxlan host-local None"),
		Entry(nil, "IPv6", "overlay: {enabled: false, createPodRoutes: true}", "bird host-local None"),
	)

	DescribeTable("gives the same settings",
		func(a, b string) {
			first, second := alone(a).mustLoad(), alone(b).mustLoad()
			Expect(first.Spec).To(Equal(second.Spec))
			Expect(first.Warnings).To(BeEmpty())
		},
		Entry("for vethMTU with or without quotes", network("vethMTU: 1440"), network(`vethMTU: "1440"`)),
		Entry("for a vethMTU of 0 and none", network(`vethMTU: "0"`), network("")),
		Entry("for usePodCIDR in any case", network("ipam: {type: host-local, cidr: usePodCidr}"), network("ipam: {type: host-local, cidr: usePodCIDR}")),
		Entry("for ipam without a cidr", network("ipam: {type: host-local}"), network("ipam: {type: '', cidr: usePodCIDR}")),
		Entry("with or without the providerConfig's header", network("apiVersion: calico.networking.extensions.gardener.cloud/v1alpha1, kind: NetworkConfig"), network("")),
		Entry("with or without a providerConfig", networkWith("podCIDR: 100.96.0.0/11\n  serviceCIDR: 100.64.0.0/13"), network("")),
		Entry("as kubectl prints it", network("")+"metadata: {name: a, managedFields: [{manager: g}]}\nstatus: {observedGeneration: 2}\n", network("")),
		Entry("for fields that agree with the overlay", network(on+"backend: bird, ipv4: {pool: ipip, mode: Always}"), network(on)),
		Entry("for clusterCIDR and podCIDR", network(""), strings.Replace(network(""), "podCIDR", "clusterCIDR", 1)),
	)

	It("warns once of vxlan with the overlay off, and never says that a true field is false", func() {
		Expect(alone(network(off + vxlan)).mustLoad().Warnings).To(HaveExactElements(MatchError(ContainSubstring("makes no tunnel"))))
		Expect(alone(network(off + "ipam: {type: calico-ipam}")).mustLoad().Warnings.Error()).To(And(
			ContainSubstring("ipam.type: leaves calico-kube-controllers out"), Not(ContainSubstring("is false"))))
	})

	DescribeTable("warns where a field does not do what it says",
		func(file any, want ...string) {
			Expect(alone(file).mustLoad().Warnings.Error()).To(containAll(want...))
		},
		Entry("clusterCIDR", networkWith("clusterCIDR: 100.96.0.0/11"), ":5: spec.clusterCIDR: is read as podCIDR"),
		Entry("the deprecated ipip", network("ipip: CrossSubnet"), ":7: spec.providerConfig.ipip: is ignored", "use ipv4.mode"),
		Entry("the deprecated detection method", network("ipAutodetectionMethod: interface=eth0"), "ipAutodetectionMethod: is ignored"),
		Entry("a detection method beside nodes", shoot{networking: "nodes: 10.250.0.0/16", config: "ipv4: {autoDetectionMethod: interface=eth0}"},
			`ipv4.autoDetectionMethod: is ignored since spec.networking.nodes makes it "cidr=10.250.0.0/16"`),
		Entry("backend beside overlay", network(on+"backend: none"), "backend: none is overridden: spec.providerConfig.overlay.enabled makes the backend bird"),
		Entry("ipv4.mode beside overlay", network(on+"ipv4: {mode: CrossSubnet}"), "ipv4.mode: CrossSubnet is overridden", "encapsulation IPIP"),
		Entry("ipv4.pool beside overlay", network(on+"ipv4: {pool: vxlan}"), "ipv4.pool: vxlan is overridden"),
		Entry("backend in dual stack", shoot{families: dual, config: "backend: bird"}, "spec.networking.ipFamilies makes the backend none"),
		Entry("ipv6.mode", shoot{families: "IPv6", config: "ipv6: {mode: Always}"}, "ipv6.mode: is ignored"),
		Entry("vxlan with the overlay off", network(off+vxlan), "vxlan.enabled: makes no tunnel", "calico-ipam"),
		Entry("host-local beside vxlan", network("ipam: {type: host-local}, "+vxlan), "ipam.type: is ignored"),
		Entry("a literal ipam.cidr", network("ipam: {cidr: 100.96.0.0/24}"), "ipam.cidr: is ignored"),
		Entry("an empty typha", network("typha: {}"), "turns typha off"),
		Entry("an empty overlay", network("overlay: {}"), "turns the overlay off"),
		Entry("DNS SNAT with an overlay", network("snatToUpstreamDNS: {enabled: true}"), "snatToUpstreamDNS.enabled: is ignored"),
		Entry("pod routes with an overlay", network("overlay: {enabled: true, createPodRoutes: true}"), "createPodRoutes: is ignored"),
		Entry("the exporter without BIRD", network(off+"birdExporter: {enabled: true}"), "BIRD does not run"),
		Entry("Multus's plugins", network("multus: {enabled: true, installCNIPlugins: true}"), "spec.multus.cniPluginsImage"),
		Entry("resources that the autoscaler sets", network("autoScaling: {mode: cluster-proportional, resources: {node: {cpu: 1}}}"), "resources: is ignored"),
		Entry("vpa in a Shoot without it", shoot{config: "autoScaling: {mode: vpa}"}, "so the mode is cluster-proportional"),
		Entry("IPv6 services inside the pod range", shoot{families: "IPv6", networking: "services: 2001:db8:1::/108"}, "which Gardener allows for IPv6"),
	)

	DescribeTable("is refused, with one error",
		func(file any, want ...string) {
			_, err := alone(file).load()
			Expect(diag.From(err)).To(HaveExactElements(MatchError(containAll(want...))))
		},
		Entry("for an MTU that is too small", network(`vethMTU: "1"`), ":7: spec.providerConfig.vethMTU: 1 is too small"),
		Entry("for an MTU that is too large", network(`vethMTU: "14400"`), "vethMTU: 14400 is above 9216"),
		Entry("for the IPAM Calico", network("ipam: {type: Calico}"), "did you mean calico-ipam?"),
		Entry("for the wrong group", network("apiVersion: calico.extensions.gardener.cloud/v1alpha1"), "calico.networking.extensions.gardener.cloud/v1alpha1"),
		Entry("for a capital D", network("ipAutoDetectionMethod: first-found"), "did you mean ipAutodetectionMethod?"),
		Entry("for a newer field", network("quantumTunnel: {enabled: true}"), "spec.providerConfig.quantumTunnel: unknown field"),
		Entry("for usePodCidrIPv6", network("ipam: {cidr: usePodCidrIPv6}"), "write usePodCIDR"),
		Entry("without a pod range", networkWith("serviceCIDR: 100.64.0.0/13"), "is required, and is never guessed", "spec.podCIDR"),
		Entry("for a providerConfig alone", "apiVersion: calico.networking.extensions.gardener.cloud/v1alpha1\nkind: NetworkConfig\n", "never guessed"),
		Entry("without the second family's range", networkWith("podCIDR: 100.96.0.0/11\n  ipFamilies: [IPv4, IPv6]"), "pod CIDR of default-ipv6-ippool"),
		Entry("for host bits", networkWith("podCIDR: 100.96.0.1/11"), "spec.podCIDR: 100.96.0.1/11 has host bits set"),
		Entry("for a range of the wrong family", networkWith("podCIDR: 2001:db8::/48"), "spec.ipFamilies"),
		Entry("for pods over services", networkWith("podCIDR: 100.64.0.0/11\n  serviceCIDR: 100.64.0.0/13"), "spec.podCIDR: 100.64.0.0/11 overlaps", "spec.serviceCIDR"),
		Entry("for two different pod ranges", networkWith("podCIDR: 10.1.0.0/16\n  clusterCIDR: 10.2.0.0/16"), "differs from spec.podCIDR"),
		Entry("for another network type", strings.Replace(network(""), "calico", "cilium", 1), `spec.type: "cilium" is not allowed`),
		Entry("without a kind", strings.Replace(network(""), "kind: Network", "", 1), "add kind: Network"),
		Entry("without a type", strings.Replace(network(""), "type: calico", "", 1), "spec.type: is required"),
		Entry("for ipv6 without that family", network("ipv6: {sourceNATEnabled: true}"), "needs IPv6 in spec.ipFamilies"),
		Entry("for ipip without IPv4", shoot{families: "IPv6", config: "ipip: Always"}, "needs IPv4"),
		Entry("for IPIP over IPv6", shoot{families: "IPv6", config: "ipv6: {pool: ipip}"}, "ipv6.pool"),
		Entry("for calico-ipam with IPv6", shoot{families: dual, config: "ipam: {type: calico-ipam}"}, "cannot work with IPv6"),
		Entry("for VXLAN with host-local", network("ipv4: {pool: vxlan}"), "ipv4.pool: gives spec.ipPools[0].encapsulation VXLAN, which cannot work with spec.ipam host-local"),
		Entry("for autoScaling without a mode", network("autoScaling: {}"), "autoScaling.mode: is required"),
		Entry("without kube-proxy or eBPF", shoot{kubernetes: "kubeProxy: {enabled: false}"}, "kubeProxy.enabled: false needs", "ebpfDataplane.enabled"),
		Entry("for a mode of a disabled kube-proxy", shoot{kubernetes: "kubeProxy: {enabled: false, mode: IPVS}", config: "ebpfDataplane: {enabled: true}"}, "kubeProxy.mode"),
		Entry("without kube-proxy or an API address", shoot{kubernetes: "kubeProxy: {enabled: false}", config: "ebpfDataplane: {enabled: true}"}, "spec.cluster.apiEndpoint"),
		Entry("for a Shoot's field in the wrong case", shoot{kubernetes: "kubeproxy: {enabled: false}"}, "did you mean kubeProxy?"),
	)

	It("falls back to IPIP when the providerConfig is dropped, so that a review sees the change", func() {
		Expect(routing(alone(network(off)).mustLoad().Spec)).To(Equal("none host-local None"))
		Expect(routing(alone(network("")).mustLoad().Spec)).To(Equal("bird host-local IPIP"))
	})

	It("turns the underlay's helpers on for overlay.enabled false, and not for its older spelling", func() {
		const nodes = "nodes: 10.250.0.0/16"
		current := alone(shoot{networking: nodes, config: off}).mustLoad().Spec
		older := alone(shoot{networking: nodes, config: "backend: none, ipv4: {mode: Never}"}).mustLoad().Spec
		Expect(current.Underlay).To(Equal(v1alpha1.Underlay{SNATToUpstreamDNS: true, NoSNATToNodes: true, CleanupRoutes: true}))
		Expect(current.KubeControllers.Enabled).To(BeFalse())
		current.Underlay = v1alpha1.Underlay{}
		Expect(older).To(Equal(current))
		Expect(alone(network(off + "snatToUpstreamDNS: {}")).mustLoad().Spec.Underlay.SNATToUpstreamDNS).To(BeFalse())
	})

	It("means the same as a native file with Gardener's choices", func() {
		file := shoot{
			families: dual, networking: "nodes: 10.250.0.0/16\n    services: 100.64.0.0/13",
			kubernetes: "kubeProxy: {mode: NFTables}, verticalPodAutoscaler: {enabled: true, evictionTolerance: 0.5}",
			config: on + `vethMTU: "1400", wireguardEncryption: true, serviceLoopPrevention: Reject, birdExporter: {enabled: true},` +
				"multus: {enabled: true}, autoScaling: {mode: vpa, resources: {node: {cpu: 100m}, typha: {memory: 300Mi}}}",
			status: "networking: {pods: [100.96.0.0/11, '2001:db8:9::/48', '2001:db8:1::/48'], nodes: [10.250.0.0/17, 10.250.128.0/17, '2001:db8:2::/64']}",
		}
		Expect(alone(file).mustLoad().Spec).To(Equal(alone(native(`version: v3.31.7
cluster: {serviceCIDRs: [100.64.0.0/13], nodeCIDRs: [10.250.0.0/16], kubernetesVersion: 1.34.2, kubeProxy: nftables}
ipam: host-local
mtu: 1400
dataplane: nftables
ipPools:
- {name: default-ipv4-ippool, cidr: 100.96.0.0/11, encapsulation: IPIP}
- {name: default-ipv6-ippool, cidr: "2001:db8:1::/48", encapsulation: None, natOutgoing: true}
ipAutodetection: {ipv4: "cidr=10.250.0.0/17,10.250.128.0/17", ipv6: "cidr=2001:db8:2::/64"}
wireguard: {enabled: true}
felix: {serviceLoopPrevention: Reject, natPortRange: "32768:65535"}
underlay: {clearNetworkUnavailable: true}
cni: {logLevel: error}
node: {maxUnavailable: 2, logMTUIssues: true}
typha: {name: calico-typha-deploy}
multus: {enabled: true}
metrics: {felix: {enabled: true}, typha: {enabled: true}, birdExporter: {enabled: true}}
autoScaling: {mode: vpa, vpaUpdateMode: InPlaceOrRecreate, resources: {node: {cpu: 100m}, typha: {memory: 300Mi}}}`)).mustLoad().Spec))
	})

	It("keeps to the first family until the nodes are ready for dual stack", func() {
		config := alone(shoot{
			families: dual, config: "ipv6: {sourceNATEnabled: true}",
			status: "constraints: [{type: DualStackNodesMigrationReady, status: Progressing, reason: x}]",
		}).mustLoad()
		Expect(config.Spec.IPPools).To(HaveExactElements(HaveField("Name", "default-ipv4-ippool")))
		Expect(config.Warnings.Error()).To(ContainSubstring("DualStackNodesMigrationReady"))
	})

	It("can be extended, to set a version, approve a change or add what it cannot say", func() {
		config := files{
			"overlays/a/network.yaml": networkWith("podCIDR: 100.96.0.0/11\n  ipFamilies: [IPv4, IPv6]"),
			clusterFile: native("extends: [network.yaml]", "version: v3.32.1", "approvals: ['version:v3.31.7->v3.32.1']",
				"ipPools: [{name: default-ipv6-ippool, cidr: 'fd00::/48'}]"),
		}.mustLoad()
		Expect(config.Spec.Version).To(Equal("v3.32.1"))
		Expect(config.Spec.Approvals).To(HaveLen(1))
		Expect(routing(config.Spec)).To(Equal("none host-local None None"))
		at, _ := config.Origin("spec.ipPools[0].cidr")
		Expect(at).To(Equal(diag.Position{File: "overlays/a/network.yaml", Line: 5}))
	})
})

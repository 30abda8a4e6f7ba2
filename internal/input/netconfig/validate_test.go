package netconfig_test

import (
	"encoding/base64"
	"fmt"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/calico-gitops/calico-gitops/internal/input/netconfig/netconfigtest"
	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
)

const (
	etcd         = "datastore: {type: etcd, endpoints: ['https://10.0.0.1:2379']}\n"
	canal        = "provider: canal\n"
	plain        = "ipPools: [{name: pods, encapsulation: None}]\n"
	ipip         = "ipPools: [{name: pods, encapsulation: IPIP}]\n"
	ebpf         = "dataplane: ebpf\n"
	unprivileged = "node: {privileged: false}\n"
)

func peer(fields string) string { return "bgp: {peers: [{name: p, " + fields + "}]}" }
func filterRule(fields string) string {
	return "bgp: {filters: [{name: f, importV4: [{" + fields + "}]}]}"
}
func extra(field string) string { return "felix: {extra: {" + field + "}}" }

// refused checks that a spec has exactly one problem, with a line, a field and a fix.
func refused(spec string, want ...string) {
	_, err := with(spec).load()
	Expect(diag.From(err)).To(HaveExactElements(And(
		MatchError(containAll(want...)), HaveField("Line", Not(BeZero())), HaveField("Field", Not(BeEmpty())), HaveField("Fix", Not(BeEmpty())))))
}

var _ = Describe("validation", func() {
	DescribeTable("refuses a bad value", refused,
		func(spec string, _ ...string) string { return spec },
		Entry(nil, "mut: 1400", clusterFile+":4: spec.mut: unknown field; did you mean mtu?"),
		Entry(nil, "encapsulation: IPIP", "did you mean spec.ipPools[].encapsulation?"),
		Entry(nil, "ipPools: [{name: b, cdir: 10.1.0.0/16}]", "spec.ipPools[0].cdir", "did you mean cidr?"),
		Entry(nil, "typha: {enabled: true, enabled: false}", "duplicate key"),
		Entry(nil, "\u00a0\u00a0mtu: 1400", "invisible character"),
		Entry(nil, "typha: false", "is a single value, not a map", "enabled"),
		Entry(nil, "version: v3.30.0", "not a supported Calico version", "v3.31.7, v3.32.1"),
		Entry(nil, "bgp: {communities: [{name: a, value: '70000:1'}]}", "is not a BGP community"),
		Entry(nil, "bgp: {communities: [{name: pods, value: '1:1'}], prefixAdvertisements: [{cidr: 10.0.0.0/8, communities: [pod]}]}", "did you mean pods?"),
		Entry(nil, "bgp: {prefixAdvertisements: [{cidr: 10.0.0.0/8}]}", "prefixAdvertisements[0].communities"),
		Entry(nil, peer("peerSelector: all(), keepOriginalNextHop: true, nextHopMode: self"), "keep nextHopMode"),
		Entry(nil, filterRule("source: RemotePeers"), "importV4[0].action"),
		Entry(nil, filterRule("action: Reject, cidr: 10.0.0.0/8"), "importV4[0].matchOperator", "is required with cidr"),
		Entry(nil, filterRule("action: Reject, matchOperator: In"), "importV4[0].cidr"),
		Entry(nil, filterRule("action: Reject, matchOperator: In, cidr: 'fd00::/8'"), "other family"),
		Entry(nil, filterRule("action: Reject, matchOperator: In, cidr: 10.0.0.0/16, prefixLength: {max: 8}"), "use lengths from 16 to 32"),
		Entry(nil, "mtu: 1.4k", "write a whole number"),
		Entry(nil, "mtu: 01440", "leading zero"),
		Entry(nil, "mtu: 4294968736", "from 576 to 9216"),
		Entry(nil, "mtu: 500", "500 is too small"),
		Entry(nil, "mtu: 14400", "spec.cluster.nodeMTU"),
		Entry(nil, "wireguard: {enabled: maybe}", "not a boolean"),
		Entry(nil, "backend: vxaln", "did you mean vxlan?"),
		Entry(nil, "backend: none\nipam: host-local\nipPools: [{name: pods, encapsulation: Nnoe}]", "did you mean None?"),
		Entry(nil, "ipPools: [{name: pods, remove: true}]", "spec.ipPools: is required"),
		Entry(nil, "ipPools: [{name: pods, remove: true, blockSize: 24}]", "both remove: true and settings"),
		Entry(nil, "ipPools: [{cidr: 10.1.0.0/16}]", "has no name"),
		Entry(nil, "ipPools: [null]", "is empty"),
		Entry(nil, "ipPools: [{name: b}]", ":4: spec.ipPools[0].cidr: is required"),
		Entry(nil, "ipPools: [{name: pods}, {name: pods}]", `duplicate name "pods"`),
		Entry(nil, "ipPools: [{name: My_Pool, cidr: 10.1.0.0/16}]", "not an object's name"),
		Entry(nil, "ipPools: [{name: pods, cidr: 192.167.0.0/12}]", "did you mean 192.160.0.0/12?"),
		Entry(nil, "ipPools: [{name: b, cidr: 10.1.0.0/27}]", "spec.ipPools[0].cidr", "blockSize 26"),
		Entry(nil, "ipPools: [{name: b, cidr: 'fd00::/48', encapsulation: IPIP}]", "spec.ipPools[0].encapsulation: IPIP cannot carry"),
		Entry(nil, "ipPools: [{name: pods, nodeSelector: zone=a}]", "not a valid Calico selector"),
		Entry(nil, "ipPools: [{name: pods, nodeSelector: !has(a) }]", "put the whole value in quotes"),
		Entry(nil, "ipPools: [{name: pods, allowedUses: [LoadBalancer]}]", "no pool for pods"),
		Entry(nil, "ipPools: [{name: pods, allowedUses: [Worklaod]}]", "did you mean Workload?"),
		Entry(nil, "cluster: {serviceCIDRs: 10.96.0.0/12}", "not a list"),
		Entry(nil, "cluster: {apiEndpoint: {host: 'https://api:6443'}}", "without a scheme"),
		Entry(nil, "cluster: {apiEndpoint: {port: 443}}", "apiEndpoint.host: is required"),
		Entry(nil, "base: https://example.com/base", "is remote"),
		Entry(nil, "components: [/etc]", "leaves the repository"),
		Entry(nil, `crds: ..\crds`, "backslash"),
		Entry(nil, "ipAutodetection: {ipv4: eth0}", "not a detection method"),
		Entry(nil, "ipAutodetection: {ipv4: 'interface=eth('}", "not a regular expression"),
		Entry(nil, "ipAutodetection: {ipv6: cidr=10.0.0.0/8}", "other IP family"),
		Entry(nil, "felix: {natPortRange: 32768-65535}", "32768:65535"),
		Entry(nil, "felix: {reportingInterval: 30}", "not a duration"),
		Entry(nil, "cni: {featureControl: {fast: true}}", "unknown switch"),
		Entry(nil, "node: {maxUnavailable: 0}", "1 or more"),
		Entry(nil, "node: {nodeSelector: {example.com/a: 'b c'}}", "spec.node.nodeSelector.example.com/a: is not a valid label"),
		Entry(nil, "node: {env: {'A B': c}}", "not a variable's name"),
		Entry(nil, "typha: {name: calico-kube-controllers}", "another Deployment"),
		Entry(nil, "typha: {tls: {serverSecretName: a}}", "spec.typha.tls.clientSecretName: is required"),
		Entry(nil, "version: v3.31.7\ndatastore: {api: projectcalico.org/v3}", "that release lacks those CRDs"),
		Entry(nil, "version: v3.32.1\ndatastore: {api: projectcalico.org/v3, type: etcd, endpoints: ['http://192.0.2.1:2379']}", "Calico then has no CRDs"),
		Entry(nil, "version: v3.32.1\ndatastore: {api: projectcalico.org/v3}\napiServer: {enabled: true, caBundle: "+base64.StdEncoding.EncodeToString([]byte(netconfigtest.CABundle()))+"}", "the CRDs serve that API themselves"),
		Entry(nil, "apiServer: {enabled: true}", "spec.apiServer.caBundle: is required"),
		Entry(nil, "apiServer: {enabled: true, caBundle: ca.crt}", "not a PEM certificate"),
		Entry(nil, "autoScaling: {resources: {node: {memory: 200MB}}}", "not a quantity"),
		Entry(nil, "autoScaling: {resources: {node: {memory: 1e999999999}}}", "not a quantity"),
		Entry(nil, "autoScaling: {resources: {node: {memory: 200m}}}", "less than a megabyte"),
		Entry(nil, "autoScaling: {resources: {typha: {cpu: 250M}}}", "more than 1024 cores"),
		Entry(nil, "images: {mirrors: {quay.io: 'https://mirror'}}", "without a scheme"),
		Entry(nil, "images: {digests: {quay.io/calico/node: 'sha256:"+strings.Repeat("0", 64)+"'}}", "not an image with a tag"),
		Entry(nil, "datastore: {type: etcd}", "spec.datastore.endpoints: is required"),
		Entry(nil, peer("peerIP: router, asNumber: 1"), "not an IP address"),
		Entry(nil, peer("peerIP: 10.0.0.1"), "asNumber: is required"),
		Entry(nil, peer("node: a"), "peerIP: is required"),
		Entry(nil, peer("peerSelector: all(), password: {secretKeyRef: {name: a}}"), "secretKeyRef.key: is required"),
		Entry(nil, extra("routeRefreshIntervall: 1s"), "did you mean routeRefreshInterval?"),
		Entry(nil, extra("bpfEnbled: true"), "did you mean spec.dataplane?"),
		Entry(nil, extra("healthport: 1"), "did you mean FELIX_HEALTHPORT in spec.node.env?"),
		Entry(nil, extra("healthEnbled: true"), "check its name"),
		Entry(nil, extra("FELIX_NETLINKTIMEOUTSECS: 1"), "did you mean netlinkTimeout?"),
		Entry(nil, extra("istioAmbientMode: Enabled"), "in Calico v3.31.7", "only v3.32.1 or v3.33.0 has it"),
		Entry(nil, "version: v3.32.1\n"+extra("bpfRedirectToPeer: L2Only"), "use one of Enabled, Disabled"),
		Entry(nil, extra("xdpEnabled: 1"), "not a boolean"),
		Entry(nil, extra("metadataPort: 70000"), "0 to 65535"),
		Entry(nil, extra("externalNodesList: 10.0.0.1/32"), "not a list"),
		Entry(nil, extra("failsafeInboundHostPorts: [{prot: tcp, port: 22}]"), `"prot" is an unknown key`),
		Entry(nil, extra("failsafeInboundHostPorts: [{protocol: tcp}]"), "lacks port"),
		Entry(nil, extra("logActionRateLimit: often"), "must match"),
	)

	DescribeTable("refuses a combination, and names both fields", refused,
		func(spec string, _ ...string) string { return spec },
		Entry(nil, "ipPools: [{name: b, cidr: 10.244.8.0/24}]", ":4: spec.ipPools[0].cidr: 10.244.8.0/24 overlaps pool pods", "base.yaml:5"),
		Entry(nil, "cluster: {serviceCIDRs: [10.0.0.0/8]}", "base.yaml:5: spec.ipPools[0].cidr", "spec.cluster.serviceCIDRs[0] 10.0.0.0/8"),
		Entry(nil, "cluster: {nodeCIDRs: [10.1.0.0/16, 10.244.1.0/24]}", "cidr", "spec.cluster.nodeCIDRs[1]"),
		Entry(nil, "ipam: host-local", "spec.ipam: host-local cannot work with spec.ipPools[0].encapsulation VXLAN (the default)"),
		Entry(nil, "ipam: host-local\nipPools: [{name: pods, cidr: 'fd00::/48'}]", "spec.ipam", "or the encapsulation None"),
		Entry(nil, "backend: none", "spec.backend", "encapsulation VXLAN"),
		Entry(nil, ipip+"backend: vxlan", "encapsulation: IPIP", "spec.backend vxlan ("+clusterFile+":5)"),
		Entry(nil, plain+"backend: vxlan", "encapsulation: None", "spec.backend"),
		Entry(nil, ipip+"ipam: host-local\nipamConfig: {}", "spec.ipamConfig", "spec.ipam host-local"),
		Entry(nil, "ipamConfig: {autoAllocateBlocks: false}", "autoAllocateBlocks", "strictAffinity false"),
		Entry(nil, "ipamConfig: {maxBlocksPerHost: 2}", "maxBlocksPerHost", "strictAffinity false"),
		Entry(nil, "mtu: 1200\nipPools: [{name: b, cidr: 'fd00::/48'}]", "spec.mtu", "spec.ipPools", "1280"),
		Entry(nil, "mtu: 9000\ncluster: {nodeMTU: 1500}", "spec.mtu", "spec.cluster.nodeMTU 1500"),
		Entry(nil, "underlay: {noSNATToNodes: true}", "noSNATToNodes", "spec.cluster.nodeCIDRs"),
		Entry(nil, "underlay: {snatToUpstreamDNS: true}\nfelix: {chainInsertMode: Insert}", "snatToUpstreamDNS", "chainInsertMode"),
		Entry(nil, "backend: vxlan\nbgp: {}", "spec.bgp", "spec.backend"),
		Entry(nil, "metrics: {birdExporter: {enabled: true}}", "birdExporter", "spec.backend vxlan (the default)"),
		Entry(nil, peer("peerSelector: all(), asNumber: 1"), "asNumber", "peerSelector"),
		Entry(nil, peer("peerSelector: all(), peerIP: 10.0.0.1"), "peerIP", "peerSelector"),
		Entry(nil, peer("peerSelector: all(), node: a, nodeSelector: all()"), ".node:", "nodeSelector"),
		Entry(nil, "cluster: {kubeProxy: none}", "spec.cluster.kubeProxy", "spec.dataplane iptables"),
		Entry(nil, ebpf+"cluster: {kubeProxy: none}", "spec.cluster.kubeProxy", "spec.cluster.apiEndpoint"),
		Entry(nil, ebpf+"cluster: {kubeProxy: ipvs}", "spec.dataplane", "spec.cluster.kubeProxy"),
		Entry(nil, "cluster: {serviceCIDRs: [10.96.0.0/12], apiEndpoint: {host: 10.96.0.1}}", "apiEndpoint.host", "a Service's address"),
		Entry(nil, "felix: {bpfExternalServiceMode: DSR}", "bpfExternalServiceMode", "spec.dataplane"),
		Entry(nil, unprivileged+ebpf, "spec.node.privileged", "spec.dataplane"),
		Entry(nil, "typha: {replicas: 3}\ncluster: {maxNodes: 2}", "spec.typha.replicas", "spec.cluster.maxNodes"),
		Entry(nil, "kubeControllers: {enabled: false, autoHostEndpoints: true}", "kubeControllers.enabled", "autoHostEndpoints"),
		Entry(nil, "autoScaling: {resources: {node: {memory: 1Gi}}, limits: {node: {memory: 500M}}}", "limits.node.memory", "resources.node.memory"),
		Entry(nil, "metrics: {felix: {enabled: true, port: 9093}, typha: {enabled: true}}", "metrics.felix.port", "metrics.typha.port"),
		Entry(nil, ipip+"metrics: {birdExporter: {enabled: true}}\nkubeControllers: {hostNetwork: true}", "birdExporter.port", "kubeControllers.port"),
		Entry(nil, "bgp: {listenPort: 5473}", "spec.bgp.listenPort", "taken by typha"),
		Entry(nil, "wireguard: {enabled: true}\nfelix: {vxlanPort: 51820}", "vxlanPort", "WireGuard"),
		Entry(nil, extra("bpfEnabled: true"), "extra.bpfEnabled", "spec.dataplane"),
		Entry(nil, extra("vxlanPort: 1"), "extra.vxlanPort", "spec.felix.vxlanPort"),
		Entry(nil, extra("healthPort: 1"), "extra.healthPort", "FELIX_HEALTHPORT in spec.node.env"),
		Entry(nil, "node: {env: {FELIX_IpInIpMtu: '1'}}", "FELIX_IpInIpMtu", "spec.mtu"),
		Entry(nil, "node: {env: {CALICO_IPV4POOL_CIDR: a}}", "CALICO_IPV4POOL_CIDR", "spec.ipPools"),
		Entry(nil, "node: {env: {CALICO_MANAGE_CNI: false}}", "CALICO_MANAGE_CNI", "cannot be set"),
		Entry(nil, "node: {env: {FELIX_XDPENABLED: true}}\n"+extra("xdpEnabled: false"), "FELIX_XDPENABLED", "spec.felix.extra.xdpEnabled"),
		Entry(nil, "datastore: {secretName: a}", "secretName", "spec.datastore.type kubernetes"),
	)

	DescribeTable("refuses by name what a mode cannot do",
		func(mode, spec, field string) {
			refused(mode+spec, field, map[string]string{etcd: "spec.datastore.type", canal: "spec.provider"}[mode])
		},
		EntryDescription("%s%s%.0s"),
		Entry(nil, etcd, "ipamConfig: {strictAffinity: true}", "spec.ipamConfig"),
		Entry(nil, etcd, "bgp: {asNumber: 1}", "spec.bgp"),
		Entry(nil, etcd, "typha: {enabled: true}", "spec.typha.enabled"),
		Entry(nil, etcd, ebpf, "spec.dataplane"),
		Entry(nil, etcd, canal, "spec.provider"),
		Entry(nil, etcd, ipip+"ipam: host-local", "spec.ipam"),
		Entry(nil, etcd, "ipPools: [{name: b, cidr: 10.1.0.0/16}]", "spec.ipPools[0].cidr"),
		Entry(nil, etcd, "ipPools: [{name: pods, assignmentMode: Manual}]", "assignmentMode"),
		Entry(nil, etcd, "metrics: {kubeControllers: {port: 1}}", "metrics.kubeControllers.port"),
		Entry(nil, etcd, "kubeControllers: {enabled: false}", "kubeControllers.enabled"),
		Entry(nil, etcd, extra("routeTableRange: {min: 1, max: 2}"), "routeTableRange"),
		Entry(nil, canal, "ipam: calico-ipam", "spec.ipam"),
		Entry(nil, canal, "backend: vxlan", "spec.backend"),
		Entry(nil, canal, "bgp: {}", "spec.bgp"),
		Entry(nil, canal, ipip, "encapsulation"),
		Entry(nil, canal, "wireguard: {enabled: true}", "spec.wireguard.enabled"),
		Entry(nil, canal, "ipPools: [{name: b, cidr: 'fd00::/48'}]", "cidr"),
	)

	DescribeTable("warns",
		func(spec, want string) {
			Expect(with(spec).mustLoad().Warnings).To(HaveExactElements(MatchError(ContainSubstring(want))))
		},
		EntryDescription("%[1]s"),
		Entry(nil, "autoScaling: {limits: {node: {cpu: 500m}}}", ":4: spec.autoScaling.limits.node.cpu: a CPU limit"),
		Entry(nil, "cluster: {kubernetesVersion: 1.36}", "tested on Kubernetes 1.32 to 1.35"),
		Entry(nil, "ipPools: [{name: pdos, remove: true}]", "no extended file has"),
		Entry(nil, "ipPools: [{name: pods, disabled: true}]", "every pool for pods is disabled"),
		Entry(nil, "backend: vxlan\nipPools: [{name: b, cidr: 'fd00::/48', encapsulation: None}]", "does not route this pool"),
		Entry(nil, plain+"backend: none", "cloud routes follow"),
		Entry(nil, ipip+"underlay: {cleanupRoutes: true}", "deletes the routes"),
		Entry(nil, "bgp: {nodeToNodeMeshEnabled: false}", "no peers"),
		Entry(nil, "felix: {extra: {failsafeOutboundHostPorts: [{protocol: udp, port: 53}, {port: 179}]}}", "can now close 2379/TCP, 2380/TCP, 5473/TCP, 6443/TCP, 6666/TCP, 6667/TCP, 67/UDP"),
		Entry(nil, "cluster: {kubeProxy: nftables}", "differs from spec.dataplane"),
		Entry(nil, "typha: {enabled: false}\nmetrics: {typha: {enabled: true}}", "has no effect"),
		Entry(nil, "canal: {interface: eth1}", "has no effect"),
		Entry(nil, "kubeControllers: {enabled: false}", "never freed"),
		Entry(nil, "images: {pullSecrets: [a, a]}", `repeats "a"`),
	)

	DescribeTable("accepts without a warning",
		func(spec string) { Expect(with(spec).mustLoad().Warnings).To(BeEmpty()) },
		Entry("eBPF beside kube-proxy", ebpf),
		Entry("eBPF without kube-proxy", ebpf+"cluster: {kubeProxy: none, apiEndpoint: {host: api.example.com}}"),
		Entry("calico-node without privilege", unprivileged),
		Entry("a disabled pool over the nodes", "backend: vxlan\ncluster: {nodeCIDRs: [10.1.0.0/28]}\nipPools: [{name: b, cidr: 10.1.0.0/28, disabled: true, encapsulation: None}]"),
		Entry("a large MTU on a network that has it", "mtu: 65000\ncluster: {nodeMTU: 65520}"),
		Entry("one port on the nodes and on the pod network", ipip+"metrics: {birdExporter: {enabled: true}}"),
		Entry("a variable that masks nothing", "node: {env: {FELIX_HEALTHHOST: 127.0.0.1}}"),
		Entry("a CA in base64", "apiServer: {enabled: true, caBundle: "+base64.StdEncoding.EncodeToString([]byte(netconfigtest.CABundle()))+"}"),
	)

	It("reports problems of every kind at once, in order", func() {
		_, err := with("mut: 1", "dataplane: fast", "cluster: {serviceCIDRs: [10.244.0.0/24]}", "apiServer: {enabled: true}").load()
		Expect(diag.From(err)).To(HaveExactElements(HaveField("Field", "spec.ipPools[0].cidr"), HaveField("Line", 4), HaveField("Line", 5), HaveField("Line", 7)))
	})

	DescribeTable("never repeats what may be a secret",
		func(spec string) {
			Expect(with(fmt.Sprintf(spec, "c2VjcmV0")).load()).Error().To(MatchError(Not(ContainSubstring("c2VjcmV0"))))
		},
		EntryDescription("%s"),
		Entry(nil, peer("peerSelector: all(), password: %s")),
		Entry(nil, "base: https://user:%s@example.com/base"),
		Entry(nil, "datastore: {type: etcd, endpoints: ['https://user:%s@10.0.0.1']}"),
		Entry(nil, "images: {mirrors: {quay.io: 'https://user:%s@mirror'}}"),
		Entry(nil, `apiServer: {caBundle: "-----BEGIN PRIVATE KEY-----\n%s\n-----END PRIVATE KEY-----"}`),
		Entry(nil, "node: {env: {ETCD_PASSWORD: %s}}"),
	)
})

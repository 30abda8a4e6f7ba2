package netconfig_test

import (
	"fmt"
	"io/fs"
	"strings"
	"testing"
	"testing/fstest"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/git/repo"
	"github.com/calico-gitops/calico-gitops/internal/input/netconfig"
	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
)

// and returns f with one more file, whose spec has these lines.
func (f files) and(name string, lines ...string) files {
	f[name] = native(lines...)
	return f
}

func extending(list string, lines ...string) files {
	return files{}.and("base.yaml", baseProfile).and(clusterFile, append([]string{"extends: [../../base.yaml, " + list + "]"}, lines...)...)
}

func linked(f files, links map[string]string) repo.Tree {
	fsys := f.fs()
	for name, target := range links {
		fsys[name] = &fstest.MapFile{Data: []byte(target), Mode: fs.ModeSymlink}
	}
	return repo.FS(fsys)
}

var _ = Describe("extends", func() {
	It("merges named lists by name, and knows where each value came from", func() {
		config := with("ipPools:", "- {name: six, cidr: 'FD00::/48'}", "- {name: pods, encapsulation: ipip}").mustLoad()
		Expect(config.Spec.IPPools).To(HaveExactElements(
			And(HaveField("CIDR", "10.244.0.0/16"), HaveField("Encapsulation", v1alpha1.EncapsulationIPIP), HaveField("NATOutgoing", true)),
			And(HaveField("CIDR", "fd00::/48"), HaveField("BlockSize", int32(122)), HaveField("NATOutgoing", false))))
		origin := func(field string) diag.Position { at, _ := config.Origin(field); return at }
		Expect(origin("spec.ipPools[0].cidr")).To(Equal(diag.Position{File: "base.yaml", Line: 5}))
		Expect(origin("spec.ipPools[0].encapsulation")).To(Equal(diag.Position{File: clusterFile, Line: 6}))
		Expect(origin("spec.backend")).To(BeZero())
	})

	DescribeTable("gives the same as one file",
		func(profile, own, want string) {
			config := extending("p.yaml", own).and("overlays/a/p.yaml", profile).mustLoad()
			Expect(config.Spec).To(Equal(with(want).mustLoad().Spec))
			Expect(config.Warnings).To(BeEmpty())
		},
		Entry("a value replaces", "mtu: 1400", "mtu: 1300", "mtu: 1300"),
		Entry("false replaces true", "wireguard: {enabled: true}", "wireguard: {enabled: false}", ""),
		Entry("blocks merge", "typha: {replicas: 2}", "typha: {name: t}", "typha: {replicas: 2, name: t}"),
		Entry("maps merge, and null drops a key", "node: {env: {A: a, B: b}}", "node: {env: {A: null, C: ''}}", "node: {env: {B: b, C: ''}}"),
		Entry("a Felix value is replaced whole", "felix: {extra: {bpfLogFilters: {a: x}}}", "felix: {extra: {bpfLogFilters: {b: y}}}", "felix: {extra: {bpfLogFilters: {b: y}}}"),
		Entry("plain lists replace", "images: {pullSecrets: [a, b]}", "images: {pullSecrets: [c]}", "images: {pullSecrets: [c]}"),
		Entry("an empty list clears", "images: {pullSecrets: [a]}", "images: {pullSecrets: []}", ""),
		Entry("null resets a value", "typha: {enabled: false}", "typha: {enabled: ~}", ""),
		Entry("null resets a block, and what follows from it", "bgp: {asNumber: 65000}", "bgp:", "backend: vxlan"),
		Entry("null resets an entry's field", "ipPools: [{name: pods, natOutgoing: false}]", "ipPools: [{name: pods, natOutgoing: null}]", ""),
		Entry("a profile's null resets an earlier profile", "ipPools: null", "ipPools: [{name: pods, cidr: 10.1.0.0/16}]", "ipPools: [{name: pods, cidr: 10.1.0.0/16}]"),
		Entry("remove drops an entry", "ipPools: [{name: b, cidr: 10.1.0.0/16}]", "ipPools: [{name: b, remove: true}]", ""),
		Entry("remove: false keeps it", "mtu: 0", "ipPools: [{name: pods, remove: false}]", ""),
		Entry("an overridden conflict is none", "backend: none", "backend: bird", "backend: bird"),
	)

	DescribeTable("orders files",
		func(list string, want int) {
			tree := extending(list).and("overlays/a/shared.yaml", "mtu: 1300").
				and("overlays/a/left.yaml", "extends: [shared.yaml]", "mtu: 1400").and("overlays/a/right.yaml", "extends: [shared.yaml]")
			Expect(tree.mustLoad().Spec.MTU).To(BeEquivalentTo(want))
		},
		Entry("so that later ones win", "shared.yaml, left.yaml", 1400),
		Entry("so that a later one wins even over its heir", "left.yaml, shared.yaml", 1300),
		Entry("so that a shared ancestor does not undo its first heir", "left.yaml, right.yaml", 1400),
	)

	It("resolves paths against the file that declares them, even behind a link", func() {
		tree := linked(extending("link.yaml", "crds: crds").and("shared/p.yaml", "base: ../base", "components: [quota]"),
			map[string]string{"overlays/a/link.yaml": "../../shared/p.yaml"})
		config, err := netconfig.Load(tree, "overlays/a")
		Expect(err).NotTo(HaveOccurred())
		Expect(config.Spec).To(And(HaveField("Base", "base"), HaveField("CRDs", "overlays/a/crds"),
			HaveField("Components", []string{"shared/quota"}), HaveField("Extends", BeNil())))
	})

	It("never inherits approvals", func() {
		config := extending("p.yaml").and("overlays/a/p.yaml", "approvals: ['mtu:0->1400']").mustLoad()
		Expect(config.Spec.Approvals).To(BeEmpty())
		Expect(config.Warnings.Error()).To(HavePrefix("overlays/a/p.yaml:4: spec.approvals: has no effect"))
		Expect(with("approvals: [a]").mustLoad().Spec.Approvals).To(ConsistOf("a"))
	})

	It("stops at the limit on files", func() {
		tree := extending("0.yaml")
		for i := range netconfig.MaxFiles + 1 {
			tree.and(fmt.Sprintf("overlays/a/%d.yaml", i), fmt.Sprintf("extends: [%d.yaml]", i+1))
		}
		Expect(tree.load()).Error().To(MatchError(ContainSubstring("more than 100 extended files")))
	})

	It("counts only the files that it read as inputs", func() {
		recording, inputs := with().tree().Recording()
		Expect(netconfig.Load(recording, "overlays/a")).Error().NotTo(HaveOccurred())
		Expect(inputs.Unchanged(with().and("overlays/a/notes.yaml", "").tree())).To(BeTrue())
		Expect(inputs.Unchanged(with().and("overlays/a/networkconfig.yml", "").tree())).To(BeFalse())
	})
})

var _ = Describe("defaults", func() {
	It("never change", func() {
		Expect(with().mustLoad().Spec).To(Equal(v1alpha1.NetworkConfigSpec{
			Version: "v3.31.7", Provider: "calico", IPAM: "calico-ipam", Backend: "vxlan", Dataplane: "iptables",
			Cluster: v1alpha1.Cluster{KubeProxy: "iptables"}, Datastore: v1alpha1.Datastore{Type: "kubernetes", API: "crd.projectcalico.org/v1"},
			IPPools: []v1alpha1.IPPool{{
				Name: "pods", CIDR: "10.244.0.0/16", Encapsulation: "VXLAN", BlockSize: 26, NATOutgoing: true, NodeSelector: "all()",
				AllowedUses: []v1alpha1.AllowedUse{"Workload", "Tunnel"}, AssignmentMode: "Automatic",
			}},
			IPAutodetection: v1alpha1.IPAutodetection{IPv4: "first-found", IPv6: "first-found"},
			Felix:           v1alpha1.Felix{LogSeverityScreen: "Info", ReportingInterval: "0s", DefaultEndpointToHostAction: "Accept"},
			CNI:             v1alpha1.CNI{NetworkName: "k8s-pod-network", Version: "0.3.1", LogLevel: "info", LogFilePath: "/var/log/calico/cni/cni.log"},
			Node: v1alpha1.Node{Privileged: true, MaxUnavailable: "1", HostPaths: v1alpha1.HostPaths{
				CNIBin: "/opt/cni/bin", CNIConf: "/etc/cni/net.d", CNILog: "/var/log/calico/cni", CalicoLib: "/var/lib/calico", CalicoRun: "/var/run/calico",
			}},
			Typha:           v1alpha1.Typha{Enabled: true, Name: "calico-typha"},
			KubeControllers: v1alpha1.KubeControllers{Enabled: true},
			APIServer:       v1alpha1.APIServer{SecretName: "calico-apiserver-certs"},
			AutoScaling:     v1alpha1.AutoScaling{Mode: "cluster-proportional", VPAUpdateMode: "Recreate"},
			Metrics: v1alpha1.Metrics{
				Felix: v1alpha1.MetricsEndpoint{Port: 9091}, Typha: v1alpha1.MetricsEndpoint{Port: 9093},
				KubeControllers: v1alpha1.MetricsEndpoint{Enabled: true, Port: 9094}, BIRDExporter: v1alpha1.MetricsEndpoint{Port: 9094},
			},
		}))
	})

	DescribeTable("follow other fields",
		func(spec string, want ...string) {
			settings, err := with(spec).mustLoad().Explain("")
			Expect(err).NotTo(HaveOccurred())
			var defaults []string
			for _, setting := range settings {
				if setting.Default {
					defaults = append(defaults, strings.TrimPrefix(setting.Field, "spec.")+"="+setting.Text())
				}
			}
			Expect(defaults).To(ContainElements(want))
		},
		Entry("with IPIP", "ipPools: [{name: pods, encapsulation: IPIP}]", "backend=bird"),
		Entry("with BGP", "bgp: {}", "backend=bird", "bgp.nodeToNodeMeshEnabled=true"),
		Entry("with a pool for load balancers", "ipPools: [{name: lb, cidr: 192.0.2.0/24, allowedUses: [LoadBalancer]}]", "backend=vxlan", "ipPools[1].encapsulation=None"),
		Entry("with a pool for some namespaces", "ipPools: [{name: b, cidr: 10.1.0.0/16, namespaceSelector: has(a)}]", "ipPools[1].allowedUses=[Workload]"),
		Entry("under canal", "provider: canal", "backend=none", "ipam=host-local", "ipPools[0].encapsulation=None", "underlay.clearNetworkUnavailable=true", "kubeControllers.enabled=false"),
		Entry("under canal with host endpoints", "provider: canal\nkubeControllers: {autoHostEndpoints: true}", "kubeControllers.enabled=true"),
		Entry("under etcd", etcd, "typha.enabled=false", "kubeControllers.hostNetwork=true"),
		Entry("inside optional blocks", "ipamConfig: {}\ncluster: {apiEndpoint: {host: api}}\ntypha: {tls: {serverSecretName: a, clientSecretName: b}}",
			"ipamConfig.autoAllocateBlocks=true", "cluster.apiEndpoint.port=6443", "typha.tls.serverCN=typha-server", "typha.tls.clientCN=typha-client"),
	)
})

var _ = Describe("a cluster's file", func() {
	clean := native(baseProfile, "mtu: 1440", "typha: {enabled: false}", "backend: bird", "cluster: {kubernetesVersion: '1.30'}",
		"felix: {extra: {xdpEnabled: false, maxIpsetSize: 9, netlinkTimeout: 1500ms, routeSource: CalicoIPAM}}")

	DescribeTable("reads the same",
		func(old, replacement string) {
			Expect(clean).To(ContainSubstring(old))
			Expect(alone(strings.ReplaceAll(clean, old, replacement)).mustLoad().Spec).To(Equal(alone(clean).mustLoad().Spec))
		},
		Entry("with CRLF", "\n", "\r\n"),
		Entry("with a byte order mark and a leading ---", "apiVersion", "\ufeff---\napiVersion"),
		Entry("with metadata", "spec:", "metadata: {name: a, labels: {b: c}}\nspec:"),
		Entry("with a quoted number", "1440", `"1440"`),
		Entry("with a bare version number", "'1.30'", "1.30"),
		Entry("with a quoted boolean", "false", `"False"`),
		Entry("with an older boolean", "false", "no"),
		Entry("with another letter case", "bird", "BIRD"),
		Entry("without the version's v", "v3.31.7", "3.31.7"),
		Entry("with a quoted Felix number", "9", "'9'"),
		Entry("with a Felix choice in another case", "CalicoIPAM", "calicoipam"),
		Entry("with another spelling of a duration", "1500ms", "1.5s"),
	)

	It("may end in .yml", func() {
		Expect(files{"overlays/a/networkconfig.yml": clean}.mustLoad().File).To(Equal("overlays/a/networkconfig.yml"))
	})

	DescribeTable("gets one clear error",
		func(f files, want string) {
			_, err := f.load()
			Expect(diag.From(err)).To(HaveExactElements(MatchError(ContainSubstring(want))))
		},
		Entry("when it has no bytes", alone(""), clusterFile+": is empty"),
		Entry("when it has only comments", alone("---\n# nothing\n"), "is empty"),
		Entry("when it is missing", files{"overlays/a/README.md": ""}, "overlays/a: has no networkconfig.yaml"),
		Entry("when it is misnamed", files{"overlays/a/NetworkConfig.yaml": clean}, "rename NetworkConfig.yaml"),
		Entry("when its directory was renamed", files{"overlays/a2/networkconfig.yaml": clean}, "overlays/a: does not exist; did you mean overlays/a2?"),
		Entry("when its directory is a file", files{"overlays/a": clean}, "overlays/a: is not a directory"),
		Entry("when both names exist", files{clusterFile: clean, "overlays/a/networkconfig.yml": clean}, "keep one of the two"),
		Entry("for bad YAML", alone(header+"spec: a: b"), clusterFile+":3: invalid YAML"),
		Entry("for a list", alone("- a"), ":1: is a list, not a map"),
		Entry("for two documents", alone(clean+"---\n"+clean), "a second YAML document"),
		Entry("for another kind", alone("apiVersion: v1\nkind: Secret\ndata: {}"), `:2: kind: "Secret" does not describe a network`),
		Entry("for another apiVersion", alone(strings.Replace(clean, "v1alpha1", "v1", 1)), "calico-gitops.io/v1alpha1"),
		Entry("without a kind", alone(strings.Replace(clean, "kind: NetworkConfig", "", 1)), "add kind: NetworkConfig"),
		Entry("without a version", alone(strings.Replace(clean, "version: v3.31.7", "", 1)), "spec.version: is required; set it to one of v3.31.7"),
		Entry("for a setting outside spec", alone(clean+"ipam: host-local"), "did you mean spec.ipam?"),
		Entry("when it is too large", alone(clean+strings.Repeat("#", netconfig.MaxFileSize)), clusterFile+": is larger than 1 MiB"),
		Entry("for a missing profile", extending("p.yaml"), ":4: spec.extends[1]: overlays/a/p.yaml does not exist"),
		Entry("for a directory as a profile", extending("."), "name the YAML file itself"),
		Entry("for a profile outside the repository", extending("../../../p.yaml"), "leaves the repository"),
		Entry("for extending itself", extending("networkconfig.yaml"), "makes a cycle"),
		Entry("for a longer cycle", extending("p.yaml").and("overlays/a/p.yaml", "extends: [q.yaml]").and("overlays/a/q.yaml", "extends: [p.yaml]"),
			"overlays/a/p.yaml -> overlays/a/q.yaml -> overlays/a/p.yaml"),
		Entry("for a bad value that it overrides", extending("p.yaml", "mtu: 1400").and("overlays/a/p.yaml", "mtu: big"), "p.yaml:4: spec.mtu"),
	)

	DescribeTable("is not read through a link",
		func(name, target, want string) {
			_, err := netconfig.Load(linked(files{"overlays/b/x": ""}, map[string]string{name: target}), "overlays/a")
			Expect(diag.From(err)).To(HaveExactElements(MatchError(ContainSubstring(want))))
		},
		Entry("to a file outside", clusterFile, "../../../x.yaml", "leaves the repository"),
		Entry("to a directory outside", "overlays/a", "../../x", "overlays/a: leaves the repository"),
		Entry("to nothing", clusterFile, "x.yaml", "is a link to nothing"),
		Entry("to itself", clusterFile, "networkconfig.yaml", "too many levels"),
	)
})

var _ = It("discovers clusters in order, through no hidden directory and no loop", func() {
	tree := linked(files{
		"x/b/networkconfig.yml": "", "x/b/c/networkconfig.yaml": "", "x/b-2/NetworkConfig.yaml": "", "x/.old/networkconfig.yaml": "",
		"x/profile.yaml": "", "y/networkconfig.yaml": "",
	}, map[string]string{"x/a": "../y", "x/loop": ".", "x/out": "../.."})
	Expect(netconfig.Discover(tree, "x")).To(Equal([]string{"x/a", "x/b", "x/b-2", "x/b/c"}))
	Expect(netconfig.Discover(tree, "z")).Error().To(MatchError(ContainSubstring("z: does not exist")))
})

func FuzzLoad(f *testing.F) {
	for seed := range uint64(8) {
		f.Add(random(seed))
	}
	f.Add(with("ipPools: [{name: pods, remove: true}, {name: b, cidr: 10.1.0.0/16}]")[clusterFile])
	f.Add(network("overlay: {enabled: false}, ipv4: {mode: Off}, autoScaling: {mode: vpa}"))
	f.Add(shoot{families: "IPv4, IPv6", networking: "nodes: 10.250.0.0/16", kubernetes: "kubeProxy: {mode: IPVS}"}.String())
	f.Fuzz(func(t *testing.T, text string) {
		config, err := files{clusterFile: text, "base.yaml": native(baseProfile)}.load()
		if err != nil || config.Spec.Base+config.Spec.CRDs != "" || len(config.Spec.Components) > 0 {
			return
		}
		g := NewWithT(t)
		g.Expect(config.Explain("")).NotTo(BeEmpty())
		data, err := netconfig.Minimal(config.Spec)
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(files{clusterFile: string(data)}.load()).To(HaveField("Spec", config.Spec))
	})
}

func BenchmarkLoad(b *testing.B) {
	tree := extending("p.yaml", "ipPools: [{name: pods, cidr: 10.48.0.0/16}]", "cluster: {nodeCIDRs: [10.250.0.0/16]}").
		and("overlays/a/p.yaml", "mtu: 1440", "cluster: {serviceCIDRs: [10.96.0.0/12]}", "metrics: {felix: {enabled: true}}",
			"autoScaling: {mode: static, resources: {node: {cpu: 250m}, typha: {memory: 200Mi}}}").tree()
	for b.Loop() {
		if _, err := netconfig.Load(tree, "overlays/a"); err != nil {
			b.Fatal(err)
		}
	}
}

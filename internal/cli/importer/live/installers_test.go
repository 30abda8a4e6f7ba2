package live_test

import (
	"os"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/cli/importer"
	"github.com/calico-gitops/calico-gitops/internal/cli/importer/kubespray"
	"github.com/calico-gitops/calico-gitops/internal/cli/importer/live"
	"github.com/calico-gitops/calico-gitops/internal/cli/localfile"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/lib/yamlfile"
)

// install is a cluster's objects, as YAML.
type install string

func fixture(name string) install {
	text, err := os.ReadFile("testdata/" + name + ".yaml")
	if err != nil {
		panic(err)
	}
	return install(text)
}

var fromKubespray = fixture("kubespray")

func (i install) replace(old, with string) install {
	return install(strings.ReplaceAll(string(i), old, with))
}

// withEnv adds a variable to calico-node.
func (i install) withEnv(entry string) install {
	const last = "- {name: FELIX_VXLANPORT, value: \"4789\"}\n"
	return i.replace(last, last+"            - "+entry+"\n")
}

// withCalico adds or replaces one of Calico's objects.
func (i install) withCalico(kind, name, spec string) install {
	return i + install("---\n{apiVersion: crd.projectcalico.org/v1, kind: "+kind+", metadata: {name: "+name+"}, spec: "+spec+"}\n")
}

func (i install) run() (*importer.Result, error) {
	GinkgoHelper()
	docs, err := yamlfile.Parse("fixture", []byte(i))
	Expect(err).NotTo(HaveOccurred())
	objects := make([]manifest.Object, len(docs))
	for n, doc := range docs {
		objects[n], err = manifest.FromNode(doc)
		Expect(err).NotTo(HaveOccurred())
	}
	return live.Import(manifest.NewSet(objects...))
}

func (i install) imported() *importer.Result {
	GinkgoHelper()
	result, err := i.run()
	Expect(err).NotTo(HaveOccurred())
	return result
}

var _ = Describe("a cluster from another installer", func() {
	It("renders as its Kubespray inventory does, with the environment masking FelixConfiguration", func() {
		dir := GinkgoT().TempDir()
		Expect(localfile.Write(dir, "group_vars/all.yml", []byte("calico_mtu: 1440"))).To(BeTrue())
		inventory, err := kubespray.Import(dir, nil)
		Expect(err).NotTo(HaveOccurred())
		cluster := fromKubespray.imported()
		Expect(cluster.Notes).To(BeEmpty())
		Expect(string(cluster.File)).To(Equal(strings.Replace(string(inventory.File), "1000m", `"1"`, 1)))
	})

	It("keeps Gardener's names, helpers and autoscalers, and says who still manages it", func() {
		result := fixture("gardener").imported()
		Expect(result.Notes).To(ContainElement(MatchError(ContainSubstring("Gardener still manages Calico"))))
		Expect(result.File).To(MatchYAML(`
apiVersion: calico-gitops.io/v1alpha1
kind: NetworkConfig
spec:
  version: v3.31.7
  cluster: {nodeCIDRs: [10.250.0.0/16]}
  ipam: host-local
  backend: none
  ipPools: [{name: default-ipv4-ippool, cidr: 100.96.0.0/11, encapsulation: None}]
  felix: {usageReportingEnabled: true, chainInsertMode: Append}
  underlay: {snatToUpstreamDNS: true, noSNATToNodes: true, cleanupRoutes: true}
  cni: {logLevel: error}
  node: {maxUnavailable: "2"}
  typha: {name: calico-typha-deploy}
  autoScaling: {mode: vpa, vpaUpdateMode: InPlaceOrRecreate, resources: {typha: {memory: 300Mi}}}
  metrics: {felix: {enabled: true}}
  images: {mirrors: {quay.io: mirror.example.com/quay_io}}
`))
	})

	It("takes Canal's range from flannel, not from a pool that calico-node made up", func() {
		canal := renderOf([]byte("{apiVersion: calico-gitops.io/v1alpha1, kind: NetworkConfig, spec: {version: v3.32.1, provider: canal, ipPools: [{name: p, cidr: 10.42.0.0/16}]}}")).
			Objects.Filter(func(o manifest.Object) bool { return !o.ID.Is(manifest.IPPool) && !o.ID.Is(manifest.CRD) }).YAML()
		result := install(canal).withCalico("IPPool", "default-ipv4-ippool", "{cidr: 192.168.0.0/16}").imported()
		Expect(result.Spec.IPPools).To(ConsistOf(And(HaveField("CIDR", "10.42.0.0/16"), HaveField("NATOutgoing", true))))
		Expect(result.Notes).To(MatchError(HavePrefix("IPPool/default-ipv4-ippool: has no place in the settings")))
	})

	It("follows kube-proxy into nftables where v3.32 does", func() {
		nftables := fromKubespray.replace("mode: ipvs", "mode: nftables")
		Expect(nftables.imported().Spec.Dataplane).To(Equal(v1alpha1.DataplaneIptables))
		Expect(nftables.replace("v3.31.7", "v3.32.1").imported().Spec.Dataplane).To(Equal(v1alpha1.DataplaneNftables))
	})

	It("learns the version of images that have only a digest from the datastore", func() {
		digest := "sha256:" + strings.Repeat("ab", 32)
		spec := fromKubespray.replace(":v3.31.7", "@"+digest).withCalico("ClusterInformation", "default", "{calicoVersion: v3.32.1}").imported().Spec
		Expect(spec.Version).To(Equal("v3.32.1"))
		Expect(spec.Images.Digests).To(HaveKeyWithValue("quay.io/calico/node:v3.32.1", digest))
	})

	It("carries plain variables and other Felix fields over", func() {
		spec := fromKubespray.withEnv("{name: GOGC, value: '50'}").withCalico("FelixConfiguration", "default", "{removeExternalRoutes: false}").imported().Spec
		Expect(spec.Node.Env).To(Equal(map[string]string{"GOGC": "50"}))
		Expect(spec.Felix.Extra).To(HaveKeyWithValue("removeExternalRoutes", HaveField("Raw", MatchJSON("false"))))
	})

	const node = "DaemonSet/kube-system/calico-node: "
	bird := fromKubespray.replace("value: vxlan", "value: bird")

	DescribeTable("has whatever cannot be carried over listed, without its value", func(objects install, want string) {
		result := objects.imported()
		Expect(result.Notes).To(ContainElement(MatchError(HavePrefix(want))))
		Expect(string(result.File)).To(And(ContainSubstring("# - "+want), Not(ContainSubstring("hunter2"))))
	},
		Entry("a container", fromKubespray.replace("mount-bpffs", "flexvol-driver"), node+"flexvol-driver: is a container"),
		Entry("a variable from a Secret", fromKubespray.withEnv("{name: X, valueFrom: {secretKeyRef: {name: s, key: k}}}"), node+"calico-node: X: is a variable that comes from the Secret s"),
		Entry("a password", fromKubespray.withEnv("{name: ETCD_PASSWORD, value: hunter2}"), node+"calico-node: ETCD_PASSWORD: is a variable"),
		Entry("a URL with a password", fromKubespray.withEnv("{name: HTTP_PROXY, value: 'http://u:hunter2@proxy'}"), node+"HTTP_PROXY: looks like a secret"),
		Entry("another container's variable", fromKubespray.replace("LOG_LEVEL, value: info", "X, value: hunter2"), "Deployment/kube-system/calico-kube-controllers: calico-kube-controllers: X: "),
		Entry("a host path", fromKubespray.replace("/opt/cni/bin", "/home/kubernetes/bin"), node+"volumes: cni-bin-dir: is not rendered"),
		Entry("an affinity", fromKubespray.replace("nodeSelector: {kubernetes.io/os: linux}", "affinity: {nodeAffinity: {}}"), node+"affinity: is not rendered"),
		Entry("a CNI plugin", fromKubespray.replace("portmap", "tuning"), node+"CNI configuration: tuning: "),
		Entry("a CNI key", fromKubespray.replace(`"assign_ipv4": "true"`, `"ipv4_pools": ["hunter2"]`), node+"CNI configuration: ipam.ipv4_pools: "),
		Entry("a tunnel's own MTU", fromKubespray.replace(`FELIX_VXLANMTU, value: "1440"`, `FELIX_VXLANMTU, value: "1450"`), node+"FELIX_VXLANMTU: sets Felix's vxlanMTU to 1450"),
		Entry("an older release", fromKubespray.replace("v3.31.7", "v3.30.4"), node+"image: Calico v3.30.4 is not supported, so the file has v3.31.7"),
		Entry("an owner", fromKubespray.replace("{name: calico-node, ", "{ownerReferences: [{kind: Addon, name: cni}], name: calico-node, "), node+"ownerReferences: says that Addon cni still manages"),
		Entry("a Felix field of another release", fromKubespray.withCalico("FelixConfiguration", "default", "{gone: 1}"), "FelixConfiguration/default: gone (as spec.felix.extra.gone): is not a field"),
		Entry("one node's Felix settings", fromKubespray.withCalico("FelixConfiguration", "node.a", "{logSeverityScreen: Debug}"), "FelixConfiguration/node.a: has no place"),
		Entry("a BGP field", bird.withCalico("BGPConfiguration", "default", "{asNumber: 65001, bindMode: NodeIP}"), "BGPConfiguration/default: bindMode: is not among the settings"),
		Entry("a peer's field", bird.withCalico("BGPPeer", "tor", "{peerIP: 10.0.0.1, asNumber: 1, reachableBy: 10.0.0.2}"), "BGPPeer/tor: reachableBy: "),
		Entry("a peer without BIRD", fromKubespray.withCalico("BGPPeer", "tor", "{peerIP: 10.0.0.1, asNumber: 1}"), "BGPPeer/tor: has no place"),
	)

	DescribeTable("is refused with the reason", func(objects install, want string) {
		Expect(objects.run()).Error().To(MatchError(ContainSubstring(want)))
	},
		Entry("under the Tigera operator", fromKubespray.replace("kube-system", "calico-system"), "the Tigera operator runs this cluster's Calico"),
		Entry("without Calico", install(""), "has no DaemonSet calico-node or canal"),
		Entry("without a pool", fromKubespray.replace("kind: IPPool", "kind: Other"), "a pod range is never guessed"),
		Entry("on a newer release", fromKubespray.replace("v3.31.7", "v3.40.0"), `Calico "v3.40.0" is not supported`),
		Entry("beside another network plugin", fromKubespray.replace(`"type": "calico",`, `"type": "aws-cni",`), "starts with the calico plugin"),
		Entry("with pools that overlap", fromKubespray.withCalico("IPPool", "second", "{cidr: 10.233.64.0/20, vxlanMode: Always}"), "IPPool/second: spec.ipPools[1].cidr: "),
	)
})

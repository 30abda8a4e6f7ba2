package operator_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/calico-gitops/calico-gitops/internal/cli/importer"
	"github.com/calico-gitops/calico-gitops/internal/cli/importer/operator"
	"github.com/calico-gitops/calico-gitops/internal/cli/localfile"
)

func TestOperator(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Import from the Tigera operator")
}

const (
	onePool = "ipPools: [{cidr: 10.244.0.0/16}]"
	// noDrivers spares the notes about them.
	noDrivers = "flexVolumePath: None\n  kubeletVolumePluginPath: None\n  "
)

func installation(name, spec string) string {
	return "apiVersion: operator.tigera.io/v1\nkind: Installation\nmetadata: {name: " + name + "}\nspec:\n  " + noDrivers + spec + "\n"
}

func network(fields string) string { return installation("default", "calicoNetwork: {"+fields+"}") }

func run(version string, files ...string) (*importer.Result, error) {
	GinkgoHelper()
	dir := GinkgoT().TempDir()
	var paths []string
	for i, content := range files {
		name := fmt.Sprintf("%d.yaml", i)
		Expect(localfile.Write(dir, name, []byte(content))).To(BeTrue())
		paths = append(paths, filepath.Join(dir, name))
	}
	return operator.Import(paths, version)
}

func imported(files ...string) *importer.Result {
	GinkgoHelper()
	result, err := run("v3.32.1", files...)
	Expect(err).NotTo(HaveOccurred())
	return result
}

// settings returns the file's spec.
func settings(result *importer.Result) string {
	_, spec, _ := strings.Cut(string(result.File), "\nspec:\n")
	return spec
}

const common = "version: v3.32.1, felix: {usageReportingEnabled: true}, autoScaling: {mode: static}"

var _ = Describe("import operator", func() {
	DescribeTable("has the operator's defaults, and drops nothing but typha's TLS",
		func(file, want string) {
			result := imported(file)
			Expect(settings(result)).To(MatchYAML("{" + common + ", " + want + "}"))
			Expect(result.Notes).To(ConsistOf(HaveField("Fix", ContainSubstring("spec.typha.tls"))))
		},
		Entry("IPIP and BGP", network(onePool), "ipPools: [{name: default-ipv4-ippool, cidr: 10.244.0.0/16, encapsulation: IPIP}]"),
		Entry("BIRD beside VXLAN, unless BGP is off", network("ipPools: [{cidr: 10.244.0.0/16, encapsulation: VXLANCrossSubnet}]"),
			"backend: bird, ipPools: [{name: default-ipv4-ippool, cidr: 10.244.0.0/16, encapsulation: VXLANCrossSubnet}]"),
		Entry("VXLAN alone, in any spelling", network("bgp: disabled, mtu: '1400', ipPools: [{name: pods, cidr: 10.244.0.0/16, encapsulation: vxlan, natOutgoing: Disabled, blockSize: 24}]"),
			"mtu: 1400, ipPools: [{name: pods, cidr: 10.244.0.0/16, natOutgoing: false, blockSize: 24}]"),
		Entry("no tunnel and no NAT for IPv6", network("ipPools: [{cidr: 10.244.0.0/16}, {cidr: 'fd00::/56'}], nodeAddressAutodetectionV6: {cidrs: ['2001:db8::/64']}"),
			"ipAutodetection: {ipv6: 'cidr=2001:db8::/64'}, ipPools: [{name: default-ipv4-ippool, cidr: 10.244.0.0/16, encapsulation: IPIP}, {name: default-ipv6-ippool, cidr: 'fd00::/56', encapsulation: None}]"),
		Entry("names from the ranges of several pools", network("ipPools: [{cidr: 10.244.0.0/16}, {cidr: 10.245.0.0/16, disableNewAllocations: true}]"),
			"ipPools: [{name: 10.244.0.0-16, cidr: 10.244.0.0/16, encapsulation: IPIP}, {name: 10.245.0.0-16, cidr: 10.245.0.0/16, encapsulation: IPIP, disabled: true}]"),
		Entry("the network's own routes", installation("default", "cni: {ipam: {type: HostLocal}}\n  calicoNetwork: {bgp: Disabled, ipPools: [{cidr: 10.244.0.0/16, encapsulation: None}]}"),
			"ipam: host-local, backend: none, ipPools: [{name: default-ipv4-ippool, cidr: 10.244.0.0/16, encapsulation: None}]"),
	)

	It("takes images, directories, metrics and resources", func() {
		spec := imported(installation("default", `calicoNetwork: {`+onePool+`}
  registry: mirror.example.com/
  imagePrefix: calico-
  cni: {binDir: /srv/bin}
  nodeMetricsPort: 9191
  componentResources: [{componentName: Typha, resourceRequirements: {limits: {memory: 1Gi}}}]`)).Spec
		Expect(spec.Images.Mirrors).To(HaveKeyWithValue("quay.io/calico/node", "mirror.example.com/calico/calico-node"))
		Expect(spec).To(And(HaveField("Node.HostPaths.CNIBin", "/srv/bin"), HaveField("Metrics.Felix.Port", int32(9191)), HaveField("AutoScaling.Limits.Typha.Memory", "1Gi")))
	})

	It("lays the overlay over the default, in whichever order they come, and prefers what the operator has computed", func() {
		overlay := installation("overlay", "calicoNetwork: {mtu: 1300}")
		Expect(imported(overlay, network(onePool+", mtu: 1400")).Spec.MTU).To(BeEquivalentTo(1300))
		result, err := run("", network("mtu: 1400")+"status: {calicoVersion: v3.31.4, computed: {calicoNetwork: {mtu: 1400, "+onePool+"}}}\n")
		Expect(err).NotTo(HaveOccurred())
		Expect(result.Spec).To(And(HaveField("Version", "v3.31.4"), HaveField("IPPools", HaveLen(1))))
	})

	It("reads a chart's values, of which later files win", func() {
		result, err := run("", "\ufeffinstallation:\r\n  enabled: true\r\n  calicoNetwork: {mtu: 1400, "+onePool+"}\r\ncalicoctl: {tag: v3.32.4}\r\nwhisker: {enabled: false}\r\n",
			"installation: {calicoNetwork: {mtu: 1300}}\ndefaultFelixConfiguration: {enabled: true, wireguardEnabled: true}\nkubernetesServiceEndpoint: {host: api.example.com}\n")
		Expect(err).NotTo(HaveOccurred())
		Expect(result.Spec).To(And(HaveField("Version", "v3.32.4"), HaveField("MTU", int32(1300)), HaveField("WireGuard.Enabled", true), HaveField("Cluster.APIEndpoint.Host", "api.example.com")))
		Expect(result.Notes.Error()).To(And(ContainSubstring("goldmane.enabled"), ContainSubstring("CSI driver"), Not(MatchRegexp("whisker|mtu|not among"))))
	})

	It("lists each field that it does not carry over, with its line", func() {
		Expect(imported(installation("default", "calicoNetwork:\n    "+onePool+"\n    hostPorts: Disabled\n    mut: 1400\n  typhaAffinity: {nodeAffinity: {}}")).Notes.Error()).To(And(
			ContainSubstring("0.yaml:9: spec.calicoNetwork.hostPorts: is not among"), ContainSubstring("0.yaml:10: spec.calicoNetwork.mut:"), ContainSubstring("0.yaml:11: spec.typhaAffinity:")))
	})

	DescribeTable("refuses",
		func(version, file, want string) {
			_, err := run(version, file)
			Expect(err).To(MatchError(ContainSubstring(want)))
		},
		Entry("a file without an Installation", "v3.32.1", "kind: ConfigMap", "has no Installation named default"),
		Entry("one without a version", "", network(onePool), "pass --version"),
		Entry("one without a pool", "v3.32.1", network("mtu: 1400"), "never guessed; use import cluster"),
		Entry("a range that is none", "v3.32.1", network("ipPools: [{cidr: 10.244.0/16}]"), "0.yaml:7: spec.calicoNetwork.ipPools[0]"),
		Entry("another CNI", "v3.32.1", installation("default", "cni: {type: AmazonVPC}"), "0.yaml:7: spec.cni.type: AmazonVPC is not supported"),
		Entry("a cloud's own CNI by default", "v3.32.1", installation("default", "kubernetesProvider: EKS"), "EKS makes the cloud's own CNI the default"),
		Entry("VPP", "v3.32.1", network(onePool+", linuxDataplane: VPP"), "VPP is not supported"),
		Entry("Windows", "v3.32.1", network(onePool+", windowsDataplane: HNS"), "HNS is not supported"),
	)
})

// Package importer_test runs import cluster against a real API server.
package importer_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/calico-gitops/calico-gitops/internal/calico"
	"github.com/calico-gitops/calico-gitops/internal/calico/crds"
	"github.com/calico-gitops/calico-gitops/internal/calico/stored"
	"github.com/calico-gitops/calico-gitops/internal/cli/localfile"
	"github.com/calico-gitops/calico-gitops/internal/git/repo"
	"github.com/calico-gitops/calico-gitops/internal/input/netconfig"
	"github.com/calico-gitops/calico-gitops/internal/input/netconfig/netconfigtest"
	"github.com/calico-gitops/calico-gitops/internal/kube/preflight"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/render"
	"github.com/calico-gitops/calico-gitops/test/testbed"
)

func TestImporter(t *testing.T) {
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(2 * time.Minute)
	SetDefaultEventuallyPollingInterval(50 * time.Millisecond)
	RunSpecs(t, "import cluster")
}

var (
	cluster *testbed.Cluster
	binary  string
)

var _ = BeforeSuite(func() {
	var err error
	binary, err = testbed.Binary()
	Expect(err).NotTo(HaveOccurred())
	cluster, err = testbed.Start(context.Background(), testbed.Options{Audit: true, Progress: GinkgoWriter})
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(cluster.Stop)
})

var _ = BeforeEach(func(ctx SpecContext) { Expect(cluster.Reset(ctx)).To(Succeed()) })

// importCluster returns the file, and what the binary said on standard error.
func importCluster(kubeconfig string) (file []byte, stderr string, err error) {
	var messages bytes.Buffer
	cmd := exec.Command(binary, "import", "cluster", "--kubeconfig", kubeconfig)
	cmd.Stderr = &messages
	file, err = cmd.Output()
	return file, messages.String(), err
}

func renderOf(file []byte) manifest.Set {
	GinkgoHelper()
	dir := GinkgoT().TempDir()
	Expect(localfile.Write(dir, netconfig.FileName, file)).To(BeTrue())
	rendered, err := render.Cluster(repo.FS(os.DirFS(dir)), ".")
	Expect(err).NotTo(HaveOccurred())
	return rendered.Objects
}

// apply retries, as a kind is served only a moment after its CRD is created.
func apply(ctx context.Context, objects manifest.Set) {
	GinkgoHelper()
	for _, object := range objects {
		Eventually(func() error {
			return cluster.Client.Apply(ctx, client.ApplyConfigurationFromUnstructured(object.Unstructured()), client.FieldOwner("calico-gitops"))
		}).Should(Succeed())
	}
}

// kubectl gives a verb the objects of a YAML text.
func kubectl(ctx context.Context, verb, objects string) {
	GinkgoHelper()
	dir := GinkgoT().TempDir()
	Expect(localfile.Write(dir, "objects.yaml", []byte(objects))).To(BeTrue())
	Eventually(func() (string, error) { return cluster.Kubectl(ctx, verb, "-f", dir) }).ShouldNot(BeEmpty())
}

const (
	vpaCRD = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: verticalpodautoscalers.autoscaling.k8s.io
  annotations: {api-approved.kubernetes.io: "unapproved, for a test"}
spec:
  group: autoscaling.k8s.io
  scope: Namespaced
  names: {kind: VerticalPodAutoscaler, plural: verticalpodautoscalers}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]
`
	livePolicies = `
{apiVersion: crd.projectcalico.org/v1, kind: Tier, metadata: {name: default}, spec: {order: 1000000}}
---
{apiVersion: crd.projectcalico.org/v1, kind: Tier, metadata: {name: security}, spec: {order: 100}}
---
{apiVersion: crd.projectcalico.org/v1, kind: GlobalNetworkSet, spec: {nets: [192.0.2.0/24]},
  metadata: {name: office, labels: {site: old}, annotations: {projectcalico.org/metadata: '{"labels":{"site":"office"}}'}}}
---
{apiVersion: crd.projectcalico.org/v1, kind: NetworkPolicy, spec: {selector: all(), ingress: [{action: Allow, source: {}}]},
  metadata: {name: default.web, namespace: default, annotations: {projectcalico.org/metadata: '{"name":"web"}'}}}
---
{apiVersion: crd.projectcalico.org/v1, kind: GlobalNetworkPolicy, metadata: {name: bare}, spec: {selector: has(bare)}}
---
{apiVersion: crd.projectcalico.org/v1, kind: GlobalNetworkPolicy, metadata: {name: default.broken}, spec: {ingress: [{action: Accept}]}}
---
{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: web, namespace: default}, spec: {podSelector: {}}}
---
{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, spec: {podSelector: {}},
  metadata: {name: charted, namespace: default, annotations: {meta.helm.sh/release-name: shop}}}
`
	plain = `{apiVersion: calico-gitops.io/v1alpha1, kind: NetworkConfig, spec: {version: v3.32.1, backend: bird, ipPools: [{name: pods, cidr: 10.244.0.0/16}]}}`
)

func expectRender(want manifest.Set) {
	GinkgoHelper()
	file, stderr, err := importCluster(cluster.Kubeconfig)
	Expect(err).NotTo(HaveOccurred(), stderr)
	Expect(stderr).NotTo(ContainSubstring("not carried over"))
	got := renderOf(file)
	for _, object := range want.With(got...) {
		before, _ := want.Get(object.ID)
		after, _ := got.Get(object.ID)
		Expect(string(after.JSON)).To(Equal(string(before.JSON)), "%s, imported as\n%s", object.ID, file)
	}
}

var _ = Describe("import cluster", func() {
	for _, version := range calico.Versions() {
		for seed := range uint64(4) {
			It(fmt.Sprintf("gives an applied render of %s back (seed %d)", version, seed), func(ctx SpecContext) {
				var file []byte
				for r := rand.New(rand.NewPCG(seed, 1)); !bytes.Contains(file, []byte(version)); {
					file = netconfigtest.Random(r)
				}
				want := renderOf(file)
				kubectl(ctx, "apply", vpaCRD)
				apply(ctx, want)
				expectRender(want)
			})
		}
	}

	It("does not mistake what Calico and the autoscalers write for settings", func(ctx SpecContext) {
		want := renderOf([]byte(plain))
		apply(ctx, want)
		kubectl(ctx, "create", `
{apiVersion: crd.projectcalico.org/v1, kind: BGPConfiguration, metadata: {name: default}, spec: {}}
---
{apiVersion: crd.projectcalico.org/v1, kind: IPAMConfig, metadata: {name: default}, spec: {strictAffinity: false, autoAllocateBlocks: true}}
`)
		for _, args := range [][]string{
			{"patch", "felixconfiguration", "default", "--type", "merge", "-p", `{"spec": {"floatingIPs": "Disabled", "bpfConnectTimeLoadBalancing": "TCP"}}`},
			{"-n", "kube-system", "scale", "deployment", "calico-typha", "--replicas", "3"},
			{"-n", "kube-system", "set", "resources", "daemonset", "calico-node", "-c", "calico-node", "--requests", "memory=350Mi"},
		} {
			Expect(cluster.Kubectl(ctx, args...)).NotTo(BeEmpty())
		}
		expectRender(want)
	})

	It("carries all of upstream's manifest over, so that only the adoption itself needs approval", func(ctx SpecContext) {
		upstream := os.Getenv("CALICO_UPSTREAM_DATA")
		if upstream == "" {
			Skip("CALICO_UPSTREAM_DATA is not set")
		}
		Expect(cluster.Kubectl(ctx, "apply", "-f", filepath.Join(upstream, "calico-v3.31.7", "calico-typha.yaml"))).NotTo(BeEmpty())
		kubectl(ctx, "create", `{apiVersion: crd.projectcalico.org/v1, kind: IPPool, metadata: {name: default-ipv4-ippool}, spec: {cidr: 192.168.0.0/16, ipipMode: Always, natOutgoing: true}}`)
		file, stderr, err := importCluster(cluster.Kubeconfig)
		Expect(err).NotTo(HaveOccurred(), stderr)
		Expect(stderr).To(BeEmpty())
		Expect(file).To(MatchYAML(`
apiVersion: calico-gitops.io/v1alpha1
kind: NetworkConfig
spec:
  version: v3.31.7
  cluster: {serviceCIDRs: [10.96.0.0/12]}
  ipPools: [{name: default-ipv4-ippool, cidr: 192.168.0.0/16, encapsulation: IPIP}]
  felix: {usageReportingEnabled: true}
  cni: {version: 1.0.0}
  typha: {replicas: 1}
  autoScaling: {mode: static}
`))

		dir := GinkgoT().TempDir()
		Expect(localfile.Write(dir, netconfig.FileName, file)).To(BeTrue())
		Expect(os.Mkdir(filepath.Join(dir, ".git"), 0o750)).To(Succeed())
		preview := exec.Command(binary, "plan", "--live", "--kubeconfig", cluster.Kubeconfig, "-o", "json", dir)
		preview.Stderr = GinkgoWriter
		out, _ := preview.Output()
		var plan struct {
			Clusters []struct{ Changes []struct{ ID, Risk string } }
		}
		Expect(json.Unmarshal(out, &plan)).To(Succeed())
		Expect(plan.Clusters).To(HaveLen(1))
		var held []string
		for _, change := range plan.Clusters[0].Changes {
			if change.Risk != "safe" && change.Risk != "rolling" {
				held = append(held, change.ID)
			}
		}
		Expect(held).To(ConsistOf(HavePrefix("adopt")), string(out))
	})

	It("writes policies in a form whose adoption changes nothing about them, or says how many there are", func(ctx SpecContext) {
		apply(ctx, renderOf([]byte(strings.Replace(plain, "v3.32.1", "v3.31.7", 1))))
		kubectl(ctx, "apply", livePolicies)
		_, stderr, err := importCluster(cluster.Kubeconfig)
		Expect(err).NotTo(HaveOccurred(), stderr)
		Expect(stderr).To(And(ContainSubstring("network sets (7)"), ContainSubstring("--policies")))

		top := GinkgoT().TempDir()
		Expect(os.Mkdir(filepath.Join(top, ".git"), 0o750)).To(Succeed())
		dir := filepath.Join(top, "overlays", "prod")
		out, err := exec.Command(binary, "import", "cluster", "--kubeconfig", cluster.Kubeconfig, "--policies", "--offline", "--out", dir).CombinedOutput()
		Expect(err).NotTo(HaveOccurred(), string(out))
		Expect(string(out)).To(And(
			MatchRegexp(`default/charted is not written.*Helm`), MatchRegexp(`default.broken is not written.*spec.ingress\[0\].action`)))
		Expect(os.ReadFile(filepath.Join(dir, "policies", "default", "networkpolicy-web.yaml"))).To(MatchYAML(`
apiVersion: projectcalico.org/v3
kind: NetworkPolicy
metadata: {name: web, namespace: default}
spec: {selector: all(), types: [Ingress, Egress], ingress: [{action: Allow}]}`))

		rendered, err := render.Cluster(repo.FS(os.DirFS(top)), "overlays/prod")
		Expect(err).NotTo(HaveOccurred())
		live, err := preflight.ReadPolicies(ctx, cluster.Config)
		Expect(err).NotTo(HaveOccurred())
		var names []string
		for _, written := range rendered.Objects.Filter(func(o manifest.Object) bool { return o.Own }) {
			found, exists := live.Get(written.ID)
			Expect(exists && stored.Same(written.Unstructured(), found.Unstructured())).To(BeTrue(), "%s\n%s", written.JSON, found.JSON)
			names = append(names, written.ID.Name)
		}
		Expect(names).To(ConsistOf("security", "office", "default.web", "bare", "web"))
	})

	It("only lists, never Secrets, and stops where it may not", func(ctx SpecContext) {
		apply(ctx, renderOf([]byte(plain)))
		kubectl(ctx, "create", `{apiVersion: v1, kind: ServiceAccount, metadata: {name: reader, namespace: default}}`)
		kubeconfig, err := cluster.ServiceAccountKubeconfig(ctx, "default", "reader")
		Expect(err).NotTo(HaveOccurred())
		_, stderr, err := importCluster(kubeconfig)
		Expect(err).To(HaveOccurred())
		Expect(stderr).To(ContainSubstring("use an account that may list it"))

		Expect(cluster.Kubectl(ctx, "create", "clusterrolebinding", "reader", "--clusterrole", "cluster-admin", "--serviceaccount", "default:reader")).NotTo(BeEmpty())
		Eventually(func() error {
			_, _, err := importCluster(kubeconfig)
			return err
		}).Should(Succeed())
		Eventually(cluster.Requests).WithArguments("system:serviceaccount:default:reader").Should(And(
			ContainElement(HaveField("Resource", "servicecidrs")),
			HaveEach(And(HaveField("Verb", "list"), Not(HaveField("Resource", "secrets"))))))
	})

	It("tells an empty cluster from one that the Tigera operator runs, and reads that one's Installation", func(ctx SpecContext) {
		_, stderr, err := importCluster(cluster.Kubeconfig)
		Expect(err).To(HaveOccurred())
		Expect(stderr).To(ContainSubstring("use init"))

		kubectl(ctx, "apply", `
{apiVersion: v1, kind: Namespace, metadata: {name: calico-system}}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: calico-node, namespace: calico-system}
spec:
  selector: {matchLabels: {k8s-app: calico-node}}
  template: {metadata: {labels: {k8s-app: calico-node}}, spec: {containers: [{name: calico-node, image: node, env: [
    {name: DATASTORE_TYPE, value: kubernetes}, {name: CALICO_NETWORKING_BACKEND, value: bird}, {name: FELIX_DEFAULTENDPOINTTOHOSTACTION, value: ACCEPT}]}]}}
`)
		_, stderr, err = importCluster(cluster.Kubeconfig)
		Expect(err).To(HaveOccurred())
		Expect(stderr).To(ContainSubstring("the Tigera operator runs this cluster's Calico"))

		apply(ctx, (crds.Variant{Version: "v3.32.1"}).Open())
		kubectl(ctx, "apply", strings.NewReplacer("verticalpodautoscalers", "installations", "VerticalPodAutoscaler", "Installation",
			"autoscaling.k8s.io", "operator.tigera.io", "Namespaced", "Cluster").Replace(vpaCRD))
		kubectl(ctx, "apply", `
{apiVersion: operator.tigera.io/v1, kind: Installation, metadata: {name: default}, spec: {},
  status: {calicoVersion: v3.32.1, computed: {variant: Calico, flexVolumePath: None, kubeletVolumePluginPath: None, controlPlaneReplicas: 3,
    calicoNetwork: {bgp: Enabled, mtu: 1400, nodeAddressAutodetectionV4: {interface: eth1}, ipPools: [{name: pods, cidr: 10.244.0.0/16}]}}}}
---
{apiVersion: crd.projectcalico.org/v1, kind: IPPool, metadata: {name: pods}, spec: {cidr: 10.244.0.0/16, vxlanMode: Always, natOutgoing: true}}
---
{apiVersion: crd.projectcalico.org/v1, kind: BGPPeer, metadata: {name: tor}, spec: {peerIP: 192.0.2.1, asNumber: 65001}}
---
{apiVersion: crd.projectcalico.org/v1, kind: FelixConfiguration, metadata: {name: default}, spec: {wireguardEnabled: true}}
`)
		file, stderr, err := importCluster(cluster.Kubeconfig)
		Expect(err).NotTo(HaveOccurred(), stderr)
		Expect(stderr).To(And(ContainSubstring("status.computed.controlPlaneReplicas"), ContainSubstring("is run by the Tigera operator")))
		Expect(file).To(MatchYAML(`
apiVersion: calico-gitops.io/v1alpha1
kind: NetworkConfig
spec:
  version: v3.32.1
  cluster: {serviceCIDRs: [10.96.0.0/12]}
  mtu: 1400
  ipPools: [{name: pods, cidr: 10.244.0.0/16}]
  ipAutodetection: {ipv4: interface=eth1}
  wireguard: {enabled: true}
  felix: {usageReportingEnabled: true}
  bgp: {peers: [{name: tor, peerIP: 192.0.2.1, asNumber: 65001}]}
  autoScaling: {mode: static}
`))
	})
})

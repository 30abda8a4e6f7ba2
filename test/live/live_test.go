// Package live_test runs plan --live against a real API server.
package live_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/calico/endpoints"
	"github.com/calico-gitops/calico-gitops/internal/kube/preflight"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/plan"
	"github.com/calico-gitops/calico-gitops/test/gitserver"
	"github.com/calico-gitops/calico-gitops/test/harness"
	"github.com/calico-gitops/calico-gitops/test/testbed"
)

func TestLive(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Live plans")
}

var cluster *testbed.Cluster

var _ = BeforeSuite(func() { cluster = harness.StartCluster() })

const (
	draining = "ipPools: [{name: pods, cidr: 10.244.0.0/16, disabled: true}, {name: next, cidr: 10.245.0.0/16}]"
	drained  = "ipPools: [{name: next, cidr: 10.245.0.0/16}]"
)

var _ = It("ReadTraffic finds the version, the labels that Calico sees and the pods' owners, and hides no forbidden list", func() {
	env := harness.New(cluster, 1, gitserver.Options{})
	env.Install()
	office := harness.Calico("GlobalNetworkSet", "office")
	env.Create(office, `{"nets": ["192.0.2.0/24"]}`)
	env.Patch(office, "calicoctl", `{"metadata": {"labels": {"site": "old", "floor": "2"},
		"annotations": {"projectcalico.org/metadata": "{\"labels\": {\"site\": \"office\"}}"}}}`)

	policies, workloads, err := preflight.ReadTraffic(env.Ctx, cluster.Config)
	Expect(err).NotTo(HaveOccurred())
	Expect(plan.TrafficOf(policies, endpoints.Known{})).To(And(HaveField("Version", "v3.31.7"), HaveField("PodRanges", HaveLen(1))))
	set, _ := policies.Get(manifest.IDOf(office.Object()))
	Expect(set.Unstructured().GetLabels()).To(Equal(map[string]string{"site": "office", "floor": "2"}))
	Expect(workloads).To(ContainElements(HaveField("ID.Kind", "Node"), HaveField("ID.Kind", "Pod"),
		And(HaveField("ID.Kind", "ReplicaSet"), HaveField("JSON", ContainSubstring(`"kind":"Deployment"`)))))
	Expect(workloads).To(HaveEach(HaveField("JSON", Not(ContainSubstring("managedFields")))))

	asController, err := clientcmd.BuildConfigFromFlags("", env.Kubeconfig)
	Expect(err).NotTo(HaveOccurred())
	asController.QPS = -1
	_, _, err = preflight.ReadTraffic(env.Ctx, asController)
	Expect(err).To(MatchError(ContainSubstring("use an account that may list endpointslices")))
})

var _ = Describe("plan --live", func() {
	var env *harness.Env
	BeforeEach(func() { env = harness.New(cluster, 2, gitserver.Options{}) })

	// edit changes the working tree only.
	edit := func(file string, lines ...string) {
		GinkgoHelper()
		path := filepath.Join(env.Repo.Dir, file)
		Expect(os.MkdirAll(filepath.Dir(path), 0o750)).To(Succeed())
		Expect(os.WriteFile(path, []byte(harness.Config(lines...)), 0o600)).To(Succeed())
	}
	live := func(code int, args ...string) string {
		GinkgoHelper()
		out, exit := env.CLI(append([]string{"plan", "--live"}, args...)...)
		Expect(exit).To(Equal(code), out)
		return out
	}

	It("plans a first install, refuses a pool over the nodes, and writes nothing", func() {
		edit(harness.File)
		since := time.Now()
		Expect(live(0, "--kubeconfig", env.Kubeconfig)).To(And(ContainSubstring("Installs Calico"), ContainSubstring("2 nodes")))
		Expect(env.RequestsSince(since)).To(HaveEach(Or(
			HaveField("Verb", BeElementOf("get", "list")), HaveField("URI", ContainSubstring("dryRun=All")))))

		outsideGit := GinkgoT().TempDir()
		Expect(os.WriteFile(filepath.Join(outsideGit, "networkconfig.yaml"), []byte(harness.Config()), 0o600)).To(Succeed())
		Expect(live(0, outsideGit)).To(ContainSubstring("Installs Calico"))

		edit(harness.File, "ipPools: [{name: pods, cidr: 10.250.0.0/16}]")
		Expect(live(2)).To(MatchRegexp(`address\s+of\s+node\s+node-1`))
	})

	It("asks for the approvals that the controller asks for, and shows drift", func() {
		env.Install()
		edit("overlays/other/networkconfig.yaml", "mtu: 1300")
		Expect(live(0)).To(HavePrefix(harness.Path+": no changes"), "it picks the cluster that the NetworkSync follows")
		Expect(live(2, "overlays/other", "--diff")).To(And(ContainSubstring("mtu:auto->1300"), ContainSubstring(`+  veth_mtu: "1300"`)))

		env.Configure("mtu: 1400")
		Eventually(env.Held).Should(ConsistOf("mtu:auto->1400"))
		Expect(live(2)).To(ContainSubstring("mtu:auto->1400 (needs approval)"))

		env.SetSpec(`{"suspend": true}`)
		env.Patch(harness.Pool, "someone", `{"spec": {"natOutgoing": false}}`)
		Eventually(func() string { return live(2) }).Should(ContainSubstring("drift in IPPool/pods: spec.natOutgoing is false, not true"))
	})

	It("forbids removing a pool that is in use, which a review without the cluster cannot know", func() {
		env.Install(draining)
		env.Create(harness.Calico("IPAMBlock", "10-244-0-0-26"),
			`{"cidr": "10.244.0.0/26", "allocations": [0, null], "unallocated": [1], "attributes": [{"handle_id": "h"}], "strictAffinity": false}`)
		edit(harness.File, drained)
		_, offline := env.CLI("plan", "--base", "HEAD")
		Expect(offline).To(BeZero())
		Expect(live(2)).To(And(ContainSubstring("while it is in use"), ContainSubstring("pool pods (10.244.0.0/16) is in use: 1 of 1024 blocks")))
	})

	It("refuses a range in which a removed pool has left blocks of another size, until they are gone", func() {
		env.Install()
		block := harness.Calico("IPAMBlock", "10-245-1-0-24")
		env.Create(block, `{"cidr": "10.245.1.0/24", "allocations": [null], "unallocated": [0], "attributes": [], "strictAffinity": false}`)
		const both = "ipPools: [{name: pods, cidr: 10.244.0.0/16}, {name: next, cidr: 10.245.0.0/16, blockSize: %d}]"
		edit(harness.File, fmt.Sprintf(both, 24))
		live(0)
		env.Configure(fmt.Sprintf(both, 26))
		Expect(live(2)).To(MatchRegexp(`set\s+blockSize:\s+24`))
		Expect(env.Await(v1alpha1.ReasonPreflightFailed)).To(ContainSubstring("10.245.1.0/24"))
		Expect(env.Exists(harness.Calico("IPPool", "next"))).To(BeFalse())

		env.Delete(block)
		env.AwaitReady()
	})

	It("forbids what the controller's dry run would refuse, and warns a user who may not try", func() {
		env.Install()
		write := func(name, content string) {
			GinkgoHelper()
			Expect(os.WriteFile(filepath.Join(env.Repo.Dir, harness.Path, name), []byte(content), 0o600)).To(Succeed())
		}
		write("kustomization.yaml", `patches:
- target: {kind: ClusterRoleBinding, name: calico-node}
  patch: '[{"op": "replace", "path": "/roleRef/name", "value": "calico-cni-plugin"}]'`)
		Expect(live(2)).To(And(HavePrefix("overlays/prod: forbidden"), MatchRegexp(`cannot\s+change\s+roleRef`)))

		By("asking for the controller's rights, which an administrator's dry run does not show")
		write("kustomization.yaml", "resources: [objects.yaml]")
		write("objects.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: notes, namespace: default}}")
		Expect(live(2)).To(MatchRegexp(`controller\s+may\s+not\s+patch\s+configmaps`))

		By("saying what a user could not try, and nothing of client-go's")
		write("objects.yaml", "{apiVersion: crd.projectcalico.org/v1, kind: GlobalNetworkSet, metadata: {name: office}, spec: {nets: [192.0.2.0/24]}}")
		Expect(live(0)).NotTo(ContainSubstring("may not"))
		Expect(env.Exists(harness.Calico("GlobalNetworkSet", "office"))).To(BeFalse())
		env.Controller.Stop()
		env.Revoke("", "globalnetworksets.crd.projectcalico.org", "patch")
		Expect(live(2, "--kubeconfig", env.Kubeconfig)).To(MatchRegexp(`you\s+may\s+not\s+dry-run\s+GlobalNetworkSet/office`))
		env.Revoke("", "tiers.crd.projectcalico.org", "list", "watch")
		Expect(live(1, "--kubeconfig", env.Kubeconfig)).To(And(
			ContainSubstring("policies that are not in Git"), Not(ContainSubstring("Failed to watch"))))
	})

	It("previews an adoption, and writes the approval that lets it through", func() {
		edit(harness.File)
		objects, _ := env.CLI("render", harness.Path)
		crds, _, _ := strings.Cut(objects, "\n---\napiVersion: v1\n")
		env.KubectlApply(crds)
		env.Kubectl("wait", "--for=condition=Established", "crd", "--all")
		env.KubectlApply(objects)

		Expect(live(2)).To(And(ContainSubstring(plan.AdoptionID), MatchRegexp(`Nothing\s+restarts`), Not(ContainSubstring("rolling"))))
		Expect(live(0, "--approve")).To(ContainSubstring("approved " + plan.AdoptionID))
	})
})

package e2e_test

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/test/harness"
)

func otherDaemonSet(namespace, metadata string) string {
	return `{apiVersion: apps/v1, kind: DaemonSet, metadata: {name: calico-node, namespace: ` + namespace + metadata + `}, spec: {selector: {matchLabels: {k8s-app: calico-node}},
  template: {metadata: {labels: {k8s-app: calico-node}}, spec: {containers: [{name: calico-node, image: "quay.io/calico/node:v3.31.7"}]}}}}`
}

var _ = Describe("Adoption", func() {
	It("takes over Calico's own manifest once, and keeps its pool, addresses and schemas", func() {
		manifest := upstream("calico-v3.31.7/calico-typha.yaml")
		e := newEnv(2)
		e.KubectlApply(manifest)
		e.Kubectl("wait", "--for=condition=Established", "crd/ippools.crd.projectcalico.org", "crd/ipamblocks.crd.projectcalico.org")
		e.KubectlApply("{apiVersion: crd.projectcalico.org/v1, kind: IPPool, metadata: {name: pods}, spec: {cidr: 10.244.0.0/16, blockSize: 24, ipipMode: Always, natOutgoing: true}}")
		block := addBlock(e, "10.244.0.0/24")
		e.Kubectl("-n", "kube-system", "set", "env", "daemonset/calico-node", "-c", "calico-node", "CALICO_IPV4POOL_CIDR=10.244.0.0/16")
		e.Kubectl("-n", "kube-system", "scale", "deployment/calico-typha", "--replicas=2")
		identity := func() []string {
			return []string{e.Field(harness.CalicoNode, ".metadata.uid"), e.Field(harness.Pool, ".metadata.uid"), e.Field(block, ".metadata.resourceVersion")}
		}
		before := identity()

		By("refusing a block size that differs from the live one")
		e.Commit(settings())
		e.Start()
		e.CreateSync("calico", nil)
		Expect(e.Await(v1alpha1.ReasonForbiddenChange)).To(ContainSubstring("from 24 to 26"))

		By("seeing that the default encapsulation is not the live one")
		e.Configure(pool("blockSize: 24"))
		Expect(e.Held()).To(ContainElement("encapsulation/pods:IPIP->VXLAN"))

		By("telling what will restart")
		same := pool("blockSize: 24, encapsulation: IPIP")
		e.Configure(same)
		ids := e.Held()
		Expect(ids).To(ConsistOf(HavePrefix("adoption")))
		Expect(e.Status().Plan.Restarts).To(ContainElement("DaemonSet/kube-system/calico-node"))
		Expect(e.WritesSince(time.Time{})).To(BeEmpty())

		e.Configure(same, approvals(ids))
		e.AwaitReady()
		Expect(identity()).To(Equal(before))
		Expect(e.Field(harness.CalicoNode, ".spec.template")).NotTo(ContainSubstring("CALICO_IPV4POOL"))
		Expect(e.Field(harness.CalicoNode, ".metadata.annotations")).NotTo(ContainSubstring("last-applied"))
		Expect(e.Field(harness.Typha, ".spec.replicas")).To(Equal("2"))
		Expect(e.WritesSince(time.Time{})).NotTo(ContainElement(Or(ContainSubstring("customresourcedefinitions"), HavePrefix("delete"))))
		e.Restart()
		e.Trigger()
		Expect(e.Status().Drift).To(BeEmpty())

		By("holding an upgrade that the cluster's own schemas are too old for")
		start := time.Now()
		lines := approve(e, same, "version: v3.32.1")
		Expect(e.Await(v1alpha1.ReasonPreflightFailed)).To(ContainSubstring("vendor-crds"))
		Expect(e.WritesSince(start)).To(BeEmpty())

		files := settings(append(lines, "crds: ../../crds")...)
		files["crds/v3.32.1/crds.yaml"] = upstream("calico-v3.32.1/crds.yaml")
		e.Push(files)
		e.AwaitReady()
		Expect(identity()).To(Equal(before))
		crd := harness.Ref{APIVersion: "apiextensions.k8s.io/v1", Kind: "CustomResourceDefinition", Name: "kubecontrollersconfigurations.crd.projectcalico.org"}
		Expect(e.Field(crd, ".spec.versions[0].subresources")).To(ContainSubstring("status"))

		By("keeping those schemas when the repository no longer holds them")
		start = time.Now()
		e.Push(settings(lines...), "crds")
		e.AwaitReady()
		Expect(e.WritesSince(start)).To(BeEmpty())
	})

	It("refuses a cluster that Gardener or the Tigera operator still manages", func() {
		e := newEnv(1)
		e.KubectlApply(otherDaemonSet("kube-system", ", annotations: {resources.gardener.cloud/origin: shoot/extension-networking-calico-config}"))
		e.Commit(settings())
		e.Start()
		e.CreateSync("calico", nil)
		Expect(e.Await(v1alpha1.ReasonPreflightFailed)).To(And(ContainSubstring("Gardener"), ContainSubstring("docs/adoption.md")))

		e.Controller.Stop()
		e.Delete(harness.CalicoNode)
		e.Kubectl("create", "namespace", "calico-system")
		e.KubectlApply(otherDaemonSet("calico-system", ""))
		e.Start()
		e.Trigger()
		Expect(e.Await(v1alpha1.ReasonPreflightFailed)).To(ContainSubstring("Tigera operator"))
		Expect(e.WritesSince(time.Time{})).To(BeEmpty())
	})

	It("never brings our CRDs to a cluster with Calico's native ones, by a commit or by a repair", func() {
		const nativeCRD = `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: ippools.projectcalico.org}, spec: {group: projectcalico.org,
  scope: Cluster, names: {kind: IPPool, plural: ippools}, versions: [{name: v3, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}}`
		const refusal = "native projectcalico.org/v3 CRDs"
		e := newEnv(1)
		e.KubectlApply(nativeCRD)
		e.Commit(settings())
		Expect(expectCLI(e, 1, "plan", "--live", harness.Path)).To(ContainSubstring(refusal))
		e.Start()
		e.CreateSync("calico", nil)
		Expect(e.Await(v1alpha1.ReasonPreflightFailed)).To(ContainSubstring(refusal))
		Expect(e.WritesSince(time.Time{})).To(BeEmpty())

		By("moving a cluster that we run to them")
		e.Kubectl("delete", "crd", "ippools.projectcalico.org")
		e.AwaitReady()
		e.KubectlApply(nativeCRD)
		since := e.AwaitIdle()
		e.Kubectl("delete", "crd", "bgpfilters.crd.projectcalico.org")
		Expect(e.Await(v1alpha1.ReasonApplyFailed)).To(ContainSubstring(refusal))
		Expect(e.WritesSince(since)).To(BeEmpty())
	})

	It("refuses a second typha beside one of another name, and takes that name when told", func() {
		e := newEnv(1)
		e.KubectlApply(`{apiVersion: apps/v1, kind: Deployment, metadata: {name: calico-typha-deploy, namespace: kube-system}, spec: {selector: {matchLabels: {k8s-app: calico-typha}},
  template: {metadata: {labels: {k8s-app: calico-typha}}, spec: {containers: [{name: calico-typha, image: "quay.io/calico/typha:v3.31.7"}]}}}}`,
			"--server-side", "--field-manager=gardener-resource-manager")
		e.Commit(settings())
		e.Start()
		e.CreateSync("calico", nil)
		Expect(e.Await(v1alpha1.ReasonPreflightFailed)).To(ContainSubstring("spec.typha.name: calico-typha-deploy"))
		e.Configure("typha: {name: calico-typha-deploy}")
		e.AwaitReady()
		Expect(e.Pods("calico-typha")).To(HaveExactElements(HaveField("Spec.HostNetwork", true)))
	})
})

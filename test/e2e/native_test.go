package e2e_test

import (
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest/manifesttest"
	"github.com/calico-gitops/calico-gitops/test/harness"
)

const (
	nativeVersion = "version: v3.32.1"
	nativeAPI     = "datastore: {api: projectcalico.org/v3}"
)

func native(kind, name string) harness.Ref {
	return harness.Ref{APIVersion: "projectcalico.org/v3", Kind: kind, Name: name}
}

var _ = Describe("Native CRDs", Ordered, ContinueOnFailure, func() {
	const second = "ipPools: [{name: pods, cidr: 10.244.0.0/16}, {name: second, cidr: 10.245.0.0/16, disabled: true, encapsulation: VXLAN}]"
	lines := []string{nativeVersion, nativeAPI, "ipamConfig: {strictAffinity: true}"}
	var e *harness.Env

	BeforeAll(func() {
		e = newEnv(1)
		e.Commit(map[string]string{
			kustomization: "resources: [policies.yaml]",
			harness.Path + "/policies.yaml": `{apiVersion: projectcalico.org/v3, kind: GlobalNetworkPolicy, metadata: {name: web}, spec: {selector: app == 'web', ingress: [{action: Allow}]}}
---
{apiVersion: crd.projectcalico.org/v1, kind: GlobalNetworkPolicy, metadata: {name: stored}, spec: {selector: app == 'old', ingress: [{action: Allow}]}}`,
		})
		e.Install(append(lines, second)...)
	})

	It("hold every object, and no CRD of the other group is made", func() {
		Expect(e.Field(native("IPPool", "pods"), ".spec.cidr")).To(Equal("10.244.0.0/16"))
		Expect(e.Field(native("IPAMConfiguration", "default"), ".spec.strictAffinity")).To(Equal("true"))
		Expect(e.Field(native("GlobalNetworkPolicy", "web"), ".spec.types")).To(Equal(`["Ingress"]`))
		Expect(e.Field(native("GlobalNetworkPolicy", "stored"), ".spec.types")).To(Equal(`["Ingress","Egress"]`))
		Expect(e.Kubectl("get", "crds", "--output=name")).NotTo(ContainSubstring("crd.projectcalico.org"))
	})

	It("have their drift repaired, and their other policies listed", func() {
		e.Patch(native("IPPool", "pods"), "kubectl-edit", `{"spec":{"natOutgoing":false}}`)
		e.Patch(native("GlobalNetworkPolicy", "web"), "kubectl-edit", `{"spec":{"order":1}}`)
		e.Delete(native("IPAMConfiguration", "default"))
		e.Create(native("GlobalNetworkSet", "by-hand"), `{"nets":["192.0.2.0/24"]}`)
		Eventually(e.Field).WithArguments(native("IPPool", "pods"), ".spec.natOutgoing").Should(Equal("true"))
		Eventually(e.Field).WithArguments(native("GlobalNetworkPolicy", "web"), ".spec.order").Should(BeEmpty())
		Eventually(e.Exists).WithArguments(native("IPAMConfiguration", "default")).Should(BeTrue())
		Eventually(e.Status).Should(HaveField("Unmanaged", ConsistOf("GlobalNetworkSet/by-hand")))
	})

	It("refuse a policy by hand that would deny all egress for want of types", func() {
		create := func() error {
			policy := native("GlobalNetworkPolicy", "untyped").Object()
			policy.Object["spec"] = map[string]any{"selector": "all()"}
			return e.Cluster.Client.Create(e.Ctx, policy, client.DryRunAll)
		}
		Eventually(create).Should(MatchError(ContainSubstring("spec.types is missing")))
	})

	It("are imported, planned and asked about from the command line", func() {
		Expect(expectCLI(e, 0, "import", "cluster")).To(And(ContainSubstring("api: projectcalico.org/v3"), ContainSubstring("strictAffinity: true")))
		Expect(expectCLI(e, 0, "plan", "--live", harness.Path)).To(ContainSubstring("No changes"))
		Expect(expectCLI(e, 0, "reach", "--live", "--from", "default/app=shop", "--to", "default/app=web", "--port", "80/TCP")).To(ContainSubstring("GlobalNetworkPolicy/web"))
	})

	It("keep a pool for as long as a block of theirs has an address", func() {
		block := native("IPAMBlock", "10-245-0-0-26")
		e.Create(block, `{"cidr":"10.245.0.0/26","allocations":[0,null],"unallocated":[1],"attributes":[{"handle_id":"pod"}]}`)
		Eventually(e.Pool("second")).Should(HaveField("Addresses", BeEquivalentTo(1)))
		e.Configure(lines...)
		Expect(e.Await(v1alpha1.ReasonForbiddenChange)).To(ContainSubstring("while it is in use"))
		e.Delete(block)
		e.AwaitReady()
		Expect(e.Exists(native("IPPool", "second"))).To(BeFalse())
	})

	It("are never left by a commit", func() {
		start := e.AwaitIdle()
		e.Configure(nativeVersion)
		Expect(e.Await(v1alpha1.ReasonForbiddenChange)).To(ContainSubstring("Calico has no way back"))
		Expect(e.WritesSince(start)).To(BeEmpty())
	})
})

var _ = Describe("Native CRDs", func() {
	It("are never moved to by a commit, nor by an adoption", func() {
		e := newEnv(1)
		e.Install(nativeVersion)
		start := e.AwaitIdle()
		e.Configure(nativeVersion, nativeAPI)
		Expect(e.Await(v1alpha1.ReasonForbiddenChange)).To(ContainSubstring("DatastoreMigration"))

		e.Controller.Stop()
		e.Delete(harness.StateSecret)
		Expect(expectCLI(e, 1, "plan", "--live", harness.Path)).To(ContainSubstring("DatastoreMigration"))
		Expect(e.WritesSince(start)).To(BeEmpty())
	})

	It("are adopted from Calico's own manifest, whose schemas stay", func() {
		manifest := upstream("calico-v3.32.1/calico-v3-crds.yaml")
		e := newEnv(1)
		e.KubectlApply(withoutAdmission(manifest), "--server-side")
		e.Kubectl("wait", "--for=condition=Established", "crd/ippools.projectcalico.org")
		e.Create(native("IPPool", "pods"), `{"cidr":"10.244.0.0/16","ipipMode":"Always","natOutgoing":true}`)
		uid := e.Field(native("IPPool", "pods"), ".metadata.uid")

		imported, _ := e.CLI("import", "cluster")
		file := onlyTheFile(imported)
		e.Commit(map[string]string{harness.Path + "/networkconfig.yaml": file})
		e.Start()
		e.CreateSync("calico", nil)
		ids := e.Held()
		Expect(ids).To(ConsistOf(HavePrefix("adoption")))
		e.Push(map[string]string{harness.Path + "/networkconfig.yaml": file + "  " + approvals(ids) + "\n"})
		e.AwaitReady()
		Expect(e.Field(native("IPPool", "pods"), ".metadata.uid")).To(Equal(uid))
		Expect(e.WritesSince(time.Time{})).NotTo(ContainElement(Or(ContainSubstring("customresourcedefinitions"), HavePrefix("delete"))))
	})
})

// withoutAdmission leaves out Calico's webhook, which no pod serves here, and its policies, which need a feature gate.
func withoutAdmission(text string) string {
	return string(manifesttest.Parse([]byte(text)).Filter(func(o manifest.Object) bool { return o.ID.Group != "admissionregistration.k8s.io" }).YAML())
}

// onlyTheFile cuts the notes off what import has printed.
func onlyTheFile(output string) string {
	_, file, _ := strings.Cut(output, "\napiVersion:")
	return "apiVersion:" + file
}

package e2e_test

import (
	"fmt"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/test/harness"
)

const (
	officeSet = `{apiVersion: crd.projectcalico.org/v1, kind: GlobalNetworkSet, metadata: {name: office, labels: {site: office}},
  spec: {nets: [192.0.2.0/24]}}`
	wholePolicies = officeSet + `
---
{apiVersion: crd.projectcalico.org/v1, kind: Tier, metadata: {name: security}, spec: {order: 100}}
---
{apiVersion: crd.projectcalico.org/v1, kind: NetworkPolicy, metadata: {name: default.deny, namespace: default, labels: {team: a}},
  spec: {selector: app == 'db', egress: [{action: Allow, protocol: UDP, destination: {ports: ["53"]}}]}}
---
{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: closed, namespace: default},
  spec: {podSelector: {matchLabels: {app: db}}, egress: [{ports: [{port: 53}]}]}}`
)

var (
	office      = harness.Calico("GlobalNetworkSet", "office")
	security    = harness.Calico("Tier", "security")
	defaultDeny = harness.Ref{APIVersion: "crd.projectcalico.org/v1", Kind: "NetworkPolicy", Namespace: "default", Name: "default.deny"}
	closed      = harness.Ref{APIVersion: "networking.k8s.io/v1", Kind: "NetworkPolicy", Namespace: "default", Name: "closed"}
)

func nameOf(ref harness.Ref) string { return manifest.IDOf(ref.Object()).String() }

func driftIn(ref harness.Ref, path string) OmegaMatcher {
	return And(HaveField("Object", nameOf(ref)), HaveField("Fields", ContainElement(HaveField("Path", path))))
}

func openDrift(ref harness.Ref, path string) OmegaMatcher {
	return And(driftIn(ref, path), HaveField("CorrectedAt", BeNil()))
}

// pushApproved pushes objects, with whatever approvals status asks for.
func pushApproved(e *harness.Env, objects string, lines ...string) {
	GinkgoHelper()
	e.Push(with(objects, lines...))
	if readyReason(e) == v1alpha1.ReasonApprovalRequired {
		e.Push(with(objects, append(lines, approvals(e.Held()))...))
	}
}

// throughAPI is the patch with which Calico's API would give an object these labels.
func throughAPI(labels string) string {
	return fmt.Sprintf(`{"metadata":{"labels":null,"annotations":{"projectcalico.org/metadata":%q}}}`, `{"labels":`+labels+`}`)
}

var _ = Describe("A policy is owned whole:", Ordered, ContinueOnFailure, func() {
	var e *harness.Env
	awaitRepair := func(ref harness.Ref, path, manager string) {
		GinkgoHelper()
		Eventually(e.Status).Should(HaveField("Drift", ContainElement(And(
			driftIn(ref, path), HaveField("Manager", manager), HaveField("CorrectedAt", Not(BeNil()))))))
	}

	BeforeAll(func() {
		e = newEnv(1)
		e.Install()
		pushApproved(e, wholePolicies)
		e.AwaitReady()
	})

	DescribeTable("an addition is removed", func(ref harness.Ref, manager, patch, path string) {
		spec, labels := e.Field(ref, ".spec"), e.Field(ref, ".metadata.labels")
		e.Patch(ref, manager, patch)
		awaitRepair(ref, path, manager)
		Expect(e.Field(ref, ".spec")).To(Equal(spec))
		Expect(e.Field(ref, ".metadata.labels")).To(Equal(labels))
		Expect(e.Field(ref, ".metadata.annotations")).NotTo(ContainSubstring("projectcalico.org/metadata"))
	},
		Entry("from a default deny", defaultDeny, "kubectl-patch", `{"spec":{"ingress":[{"action":"Allow"}]}}`, "spec.ingress"),
		Entry("from a Kubernetes policy", closed, "some-operator", `{"spec":{"ingress":[{}]}}`, "spec.ingress"),
		Entry("where it replaces a default", closed, "kubectl-edit", `{"spec":{"policyTypes":["Egress"]}}`, "spec.policyTypes"),
		Entry("from a tier", security, "kubectl-edit", `{"spec":{"defaultAction":"Pass"}}`, "spec.defaultAction"),
		Entry("from a set's labels", office, "kubectl-label", `{"metadata":{"labels":{"trusted":"yes"}}}`, "metadata.labels.trusted"),
		Entry("from the labels that Calico's API keeps", office, "calicoctl", throughAPI(`{"site":"office","admin":"yes"}`), "metadata.labels.admin"),
	)

	It("so is one that another manager applies, or that no manager owns", func() {
		e.KubectlApply(`{apiVersion: crd.projectcalico.org/v1, kind: NetworkPolicy, metadata: {name: default.deny, namespace: default},
			spec: {order: 1}}`, "--server-side", "--field-manager=other")
		awaitRepair(defaultDeny, "spec.order", "other")
		Expect(e.Field(defaultDeny, ".spec.order")).To(BeEmpty())

		e.Patch(defaultDeny, "kubectl-replace", `{"metadata":{"managedFields":[{}]},"spec":{"types":["Egress"]}}`)
		Eventually(e.Field).WithArguments(defaultDeny, ".spec.types").Should(BeEmpty())
	})

	It("a round trip through Calico's API that changes no verdict is no drift", func() {
		start := e.AwaitIdle()
		e.Patch(office, "calico-apiserver", throughAPI(`{"site":"office"}`))
		e.Patch(security, "calico-apiserver", `{"spec":{"defaultAction":"Deny"}}`)
		e.Patch(defaultDeny, "calico-apiserver", throughAPI(`{"team":"a","projectcalico.org/tier":"default"}`))
		e.Patch(defaultDeny, "calico-apiserver", `{"spec":{"tier":"default","types":["Ingress","Egress"],
			"egress":[{"action":"Allow","protocol":"UDP","source":{},"destination":{"ports":[53]}}]}}`)
		for _, ref := range []harness.Ref{office, security, defaultDeny} {
			e.AwaitDryRun(ref, start)
		}
		e.AwaitIdle()
		Expect(e.WritesSince(start)).To(BeEmpty())
		Expect(e.Condition(v1alpha1.ConditionDrifted)().Status).To(Equal(metav1.ConditionFalse))
	})

	It("what admission adds is not fought", func() {
		e.Mutate("tiers", `[{"op":"add","path":"/spec/defaultAction","value":"Pass"}]`)
		start := e.AwaitIdle()
		e.Patch(security, "kubectl-annotate", `{"metadata":{"annotations":{"note":"seen"}}}`)
		e.AwaitDryRun(security, start)
		e.AwaitIdle()
		Expect(e.WritesSince(start)).To(BeEmpty())
	})

	It("Report mode leaves an addition until a commit changes the policy, which then loses its defaults too", func() {
		e.SetSpec(`{"drift":{"mode":"Report"}}`)
		e.Patch(closed, "kubectl-patch", `{"spec":{"ingress":[{}]}}`)
		Eventually(e.Status).Should(HaveField("Drift", ContainElement(openDrift(closed, "spec.ingress"))))
		e.AwaitIdle()
		Expect(e.Field(closed, ".spec.ingress")).To(Equal("[{}]"))

		pushApproved(e, strings.Replace(wholePolicies, ", egress: [{ports: [{port: 53}]}]", "", 1))
		e.AwaitReady()
		Expect(e.Field(closed, ".spec")).To(MatchJSON(`{"podSelector":{"matchLabels":{"app":"db"}},"policyTypes":["Ingress"]}`))
	})
})

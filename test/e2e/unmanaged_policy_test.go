package e2e_test

import (
	"fmt"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/test/harness"
	"github.com/calico-gitops/calico-gitops/test/testbed"
)

// madeThroughAPI stores a policy in the namespace default as Calico's API did before v3.32.
func madeThroughAPI(e *harness.Env, name string) harness.Ref {
	GinkgoHelper()
	ref, _ := policyIn("default", "default."+name)
	e.KubectlApply(fmt.Sprintf(`{apiVersion: %s, kind: %s, metadata: {name: %s, namespace: default,
		annotations: {projectcalico.org/metadata: '{"name":%q}'}}, spec: {tier: default, selector: app == 'old', types: [Ingress], order: 7}}`,
		ref.APIVersion, ref.Kind, ref.Name, name))
	return ref
}

var _ = Describe("A policy that is not in Git", Ordered, ContinueOnFailure, func() {
	const byHand = 22
	var e *harness.Env
	readsOfSets := func(since time.Time) (reads []testbed.Request) {
		for _, r := range e.RequestsSince(since) {
			if r.Resource == "globalnetworksets" {
				reads = append(reads, r)
			}
		}
		return reads
	}

	BeforeAll(func() {
		e = newEnv(1)
		e.Install()
	})

	It("is counted and listed in status, unless it is a tier of Calico's own", func() {
		e.Create(harness.Calico("Tier", "default"), `{"order":1000000}`)
		e.Create(security, `{"order":100}`)
		for i := range byHand - 1 {
			e.Create(harness.Calico("GlobalNetworkSet", fmt.Sprintf("set-%02d", i)), `{"nets":["192.0.2.0/24"]}`)
		}
		Eventually(e.Status).Should(HaveField("UnmanagedCount", BeEquivalentTo(byHand)))
		Expect(e.Status().Unmanaged).To(And(HaveLen(20), ContainElements("Tier/security", "GlobalNetworkSet/set-00")))
		screen, _ := e.CLI("status")
		Expect(screen).To(And(ContainSubstring("Tier/security"), ContainSubstring("and 17 more")))
	})

	It("is read once for a commit that changes a policy, however long that is held, and for no other", func() {
		start := e.AwaitIdle()
		e.Configure("mtu: 1400")
		e.Held()
		Expect(readsOfSets(start)).To(BeEmpty())

		e.Push(with(policies(1), "mtu: 1400"))
		e.Held()
		e.AwaitIdle()
		Expect(readsOfSets(start)).To(ConsistOf(HaveField("Verb", "list")))

		start = time.Now()
		e.Patch(harness.Calico("GlobalNetworkSet", "set-03"), "kubectl-edit", `{"spec":{"nets":["198.51.100.0/24"]}}`)
		Eventually(readsOfSets).WithArguments(start).Should(ConsistOf(And(HaveField("Verb", "get"), HaveField("Name", "set-03"))))
	})

	It("holds such a commit while it cannot be read", func() {
		backToDefaults(e)
		restore := e.Revoke("", "hostendpoints.crd.projectcalico.org", "list", "watch")
		e.Push(with(policies(1)))
		Expect(e.Await(v1alpha1.ReasonPreflightFailed)).To(And(ContainSubstring("not in Git"), ContainSubstring("hostendpoints")))
		Expect(e.Exists(firstPolicy)).To(BeFalse())
		restore()
		e.AwaitReady()
		Expect(e.Status().UnmanagedCount).To(BeEquivalentTo(byHand), "none is ever deleted")
	})

	It("counts an automatic host endpoint, and a label that a commit would overwrite", func() {
		const allowPods = `{apiVersion: projectcalico.org/v3, kind: GlobalNetworkPolicy, metadata: {name: pods},
			spec: {order: 1, namespaceSelector: all(), ingress: [{action: Deny, source: {namespaceSelector: env == 'dev'}}, {action: Allow}]}}`
		const denyRest = "{apiVersion: projectcalico.org/v3, kind: GlobalNetworkPolicy, metadata: {name: rest}, spec: {order: 2}}"
		namespace := func(labels string) string {
			return "{apiVersion: v1, kind: Namespace, metadata: {name: labelled, labels: {" + labels + "}}}"
		}
		commit := func(objects ...string) { e.Push(with(strings.Join(objects, "\n---\n"))) }
		pushApproved(e, allowPods+"\n---\n"+namespace(""))
		e.AwaitReady()

		host := harness.Calico("HostEndpoint", "node-1-auto-hep")
		e.Create(host, `{"node":"node-1","interfaceName":"*","profiles":["projectcalico-default-allow"]}`)
		e.Patch(host, "calico", `{"metadata":{"labels":{"projectcalico.org/created-by":"calico-kube-controllers"}}}`)
		commit(allowPods, namespace(""), denyRest)
		Expect(e.Await(v1alpha1.ReasonApprovalRequired)).To(ContainSubstring("the API server to kubelets"))
		e.Delete(host)
		e.AwaitReady()

		e.Patch(harness.Ref{APIVersion: "v1", Kind: "Namespace", Name: "labelled"}, "kubectl-label", `{"metadata":{"labels":{"env":"dev"}}}`)
		commit(allowPods, namespace("env: dev"), denyRest)
		e.AwaitReady()
		pushApproved(e, policies(1))
		e.AwaitReady()
	})

	It("loses Calico's annotation, and what Git lacks, when a commit takes it over", func() {
		ref := madeThroughAPI(e, "same")
		_, policy := policyIn("default", ref.Name)
		pushApproved(e, policy)
		e.AwaitReady()
		Expect(e.Field(ref, ".spec")).To(MatchJSON(`{"selector":"all()"}`))
		Expect(e.Field(ref, ".metadata.annotations")).To(BeEmpty())
	})

	It("is deleted after the policy of which it is the twin is written, and comes back in a rollback", func() {
		twin := madeThroughAPI(e, "web")
		ref, policy := policyIn("default", "web")
		spec, start := e.Field(twin, ".spec"), time.Now()
		behave("calico-node", "666m", testbed.CrashLoop)
		pushApproved(e, policy, cpu("666m"))
		Eventually(e.WritesSince).WithArguments(start).Should(inOrder("patch networkpolicies/web", "delete networkpolicies/default.web"))

		start = time.Now()
		failNow(e, "CrashLoopBackOff")
		e.Await(v1alpha1.ReasonRolledBack)
		Eventually(e.Exists).WithArguments(ref).Should(BeFalse())
		Expect(e.WritesSince(start)).To(inOrder("patch networkpolicies/default.web", "delete networkpolicies/web"))
		Expect(e.Field(twin, ".spec")).To(Equal(spec))
	})

	It("stays if that write is rejected and the commit reverted", func() {
		backToDefaults(e)
		twin := madeThroughAPI(e, "api")
		_, policy := policyIn("default", "api")
		e.Validate("networkpolicies", func(write harness.Write) bool { return write.DryRun })
		pushApproved(e, policy)
		e.Await(v1alpha1.ReasonApplyFailed)
		backToDefaults(e)
		Eventually(e.Status).Should(HaveField("UnmanagedCount", BeEquivalentTo(byHand+1)))
		Expect(e.Exists(twin)).To(BeTrue())
	})

	It("holds nothing up if only newer RBAC than the first release's allows its kind", func() {
		const resource = "clusternetworkpolicies"
		e.Revoke("", resource+".policy.networking.k8s.io", "list", "watch", "get")
		e.KubectlApply(strings.NewReplacer("example.com", "policy.networking.k8s.io", "widgets", resource, "Widget", "ClusterNetworkPolicy",
			"name: v1,", "name: v1alpha2,", "}, spec: {group", ", annotations: {api-approved.kubernetes.io: unapproved}}, spec: {group",
		).Replace(widgetCRD("a test")))
		Eventually(e.Status).Should(HaveField("Warnings", ContainElement(ContainSubstring(resource))))
		start := e.AwaitIdle()
		e.Push(with(policies(1)))
		e.AwaitReady()
		Expect(append(e.RequestsSince(start), e.WatchesSince(start)...)).NotTo(ContainElement(HaveField("Resource", resource)))
	})
})

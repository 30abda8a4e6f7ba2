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

func policies(count int) string {
	var all []string
	for i := range count {
		all = append(all, fmt.Sprintf("{apiVersion: crd.projectcalico.org/v1, kind: NetworkPolicy, metadata: {name: p%d, namespace: default, labels: {team: a}}, spec: {selector: app == 'a'}}", i))
	}
	return strings.Join(all, "\n---\n")
}

var firstPolicy = harness.Ref{APIVersion: "crd.projectcalico.org/v1", Kind: "NetworkPolicy", Namespace: "default", Name: "p0"}

func widgetCRD(description string) string {
	return `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.example.com}, spec: {group: example.com, scope: Cluster,
  names: {kind: Widget, plural: widgets}, versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, description: ` + description + `}}}]}}`
}

func runPod(e *harness.Env, name, ip string) {
	GinkgoHelper()
	e.KubectlApply(fmt.Sprintf(`{apiVersion: apps/v1, kind: Deployment, metadata: {name: %[1]s, namespace: default}, spec: {selector: {matchLabels: {app: %[1]s}},
  template: {metadata: {labels: {app: %[1]s}, annotations: {%[2]s: %[3]s}}, spec: {containers: [{name: app, image: app}]}}}}`, name, testbed.PodIPAnnotation, ip))
	e.Kubectl("rollout", "status", "deployment/"+name, "-n", "default")
}

var _ = Describe("Pruning", Ordered, ContinueOnFailure, func() {
	var e *harness.Env
	kept := func() []v1alpha1.KeptObject { return e.Status().Kept }
	dropOwn := func() {
		GinkgoHelper()
		e.Push(settings(), "overlays")
	}

	BeforeAll(func() {
		e = newEnv(2)
		e.Install()
	})

	It("goes by the inventory, not by labels, and records the deletion with its commit", func() {
		e.Push(with(policies(1)))
		e.AwaitReady()
		start := e.AwaitIdle()
		e.Patch(firstPolicy, "calicoctl", `{"metadata":{"labels":null,"annotations":{"projectcalico.org/metadata":"{\"labels\":{\"team\":\"a\"}}"}}}`)
		e.AwaitDryRun(firstPolicy, start)
		e.KubectlApply(strings.Replace(policies(1), "p0", "theirs", 1))
		dropOwn()
		e.AwaitReady()
		Expect(e.WritesSince(start)).To(ConsistOf("delete networkpolicies/p0"))
		Expect(e.Status().History[0]).To(And(HaveField("Revision", HaveSuffix(e.Head)), HaveField("Deleted", ConsistOf("NetworkPolicy/default/p0"))))
		Eventually(e.Events).Should(ContainElement(HavePrefix("Pruned: deleted NetworkPolicy/default/p0")))
		e.Kubectl("delete", "--namespace=default", "networkpolicies.crd.projectcalico.org/theirs")
	})

	It("holds a large prune for approval", func() {
		e.Push(with(policies(21)))
		e.AwaitReady()
		dropOwn()
		ids := e.Held()
		Expect(e.Exists(firstPolicy)).To(BeTrue())
		e.Configure(approvals(ids))
		e.AwaitReady()
		Expect(e.Exists(firstPolicy)).To(BeFalse())
		e.Configure()
		e.AwaitReady()
	})

	It("keeps an entry until its object is gone, through a finalizer", func() {
		e.Push(with(policies(1)))
		e.AwaitReady()
		e.Patch(firstPolicy, "guard", `{"metadata":{"finalizers":["example.com/guard"]}}`)
		dropOwn()
		Eventually(kept).Should(ConsistOf(HaveField("Reason", ContainSubstring("finalizer"))))
		e.Patch(firstPolicy, "guard", `{"metadata":{"finalizers":null}}`)
		Eventually(kept).Should(BeEmpty())
	})

	It("tries a denied deletion again, even after a restart", func() {
		const verbs = `[{"op":"replace","path":"/rules/0/verbs","value":["get","list","watch","create","patch"%s]}]`
		service := harness.Ref{APIVersion: "v1", Kind: "Service", Namespace: "kube-system", Name: "calico-typha"}
		e.Kubectl("-n", "kube-system", "patch", "role", "calico-gitops", "--type=json", "-p", fmt.Sprintf(verbs, ""))
		e.Configure("typha: {enabled: false}")
		Expect(e.Await(v1alpha1.ReasonPruneFailed)).To(ContainSubstring("Service/kube-system/calico-typha"))
		e.Controller.Kill()
		e.Kubectl("-n", "kube-system", "patch", "role", "calico-gitops", "--type=json", "-p", fmt.Sprintf(verbs, `,"delete"`))
		e.Start()
		e.AwaitReady()
		Expect(e.Exists(service)).To(BeFalse())
		e.Configure()
		e.AwaitReady()
	})

	It("reports pools and peers that are not in Git, and leaves them", func() {
		extra, peer := harness.Calico("IPPool", "by-hand"), harness.Calico("BGPPeer", "by-hand")
		e.Create(extra, `{"cidr":"10.99.0.0/16"}`)
		e.Create(peer, `{"peerIP":"10.250.9.9","asNumber":65000}`)
		Eventually(e.Status).Should(HaveField("Unmanaged", ConsistOf("IPPool/by-hand", "BGPPeer/by-hand")))
		e.Trigger()
		e.Delete(extra)
		e.Delete(peer)
	})

	It("applies and upgrades a CRD above 256 KiB, and never deletes a CRD or a Namespace", func() {
		crd := harness.Ref{APIVersion: "apiextensions.k8s.io/v1", Kind: "CustomResourceDefinition", Name: "widgets.example.com"}
		for _, letter := range []string{"a", "b"} {
			e.Push(with(widgetCRD(strings.Repeat(letter, 300<<10)) + "\n---\n{apiVersion: v1, kind: Namespace, metadata: {name: team}}"))
			e.AwaitReady()
			Expect(e.Field(crd, ".spec.versions[0].schema.openAPIV3Schema.description")).To(HavePrefix(letter))
		}
		start := time.Now()
		dropOwn()
		e.AwaitReady()
		Expect(e.WritesSince(start)).To(BeEmpty())
		Expect(kept()).To(ConsistOf(HaveField("Object", "CustomResourceDefinition/widgets.example.com"), HaveField("Object", "Namespace/team")))
		e.Delete(crd)
		Eventually(kept).Should(HaveLen(1))
	})

	It("moves to a new pool, shows what holds the old one, and removes it once it is empty", func() {
		const next = "{name: next, cidr: 10.245.0.0/16}"
		block := addBlock(e, "10.244.0.0/26")
		runPod(e, "web", "10.244.0.9")
		e.Configure("ipPools: [{name: pods, cidr: 10.244.0.0/16, disabled: true}, "+next+"]", "approvals: ['disabled/pods:false->true']")
		e.AwaitReady()
		Eventually(e.Pool("pods")).Should(HaveField("Users", ContainElements(
			v1alpha1.PoolUser{Namespace: "default", Workload: "Deployment/web", Addresses: 1}, v1alpha1.PoolUser{Workload: "Node/node-1", Addresses: 1})))

		start := time.Now()
		e.Configure("ipPools: [" + next + "]")
		Expect(e.Await(v1alpha1.ReasonForbiddenChange)).To(ContainSubstring("in use"))

		By("still holding it for a pod alone")
		e.Patch(block, "calico-ipam", `{"spec":{"allocations":[null,null]}}`)
		Eventually(e.Pool("pods")).Should(And(HaveField("Name", "pods"), HaveField("Addresses", BeZero())))
		e.Await(v1alpha1.ReasonForbiddenChange)
		Expect(e.WritesSince(start)).To(BeEmpty())

		for _, node := range []string{"node-1", "node-2"} {
			Expect(cluster.RemoveNode(e.Ctx, node)).To(Succeed())
		}
		e.Kubectl("delete", "deployment", "web", "-n", "default")
		e.AddNode(testbed.Node{Name: "node-3", PodCIDR: "10.245.3.0/24"})
		e.AwaitReady()
		Expect(e.WritesSince(start)).To(ConsistOf("delete ippools/pods"))
		Expect(e.Exists(block)).To(BeTrue())
	})
})

var _ = It("A draining pool lists its largest users first, and pods without an owner by name", func() {
	e := newEnv(1)
	e.Install("ipPools: [{name: pods, cidr: 10.244.0.0/16, disabled: true}, {name: next, cidr: 10.245.0.0/16}]")
	runPod(e, "web", "10.244.0.9")
	e.Kubectl("scale", "deployment/web", "-n", "default", "--replicas=2")
	want := []v1alpha1.PoolUser{{Namespace: "default", Workload: "Deployment/web", Addresses: 2}}
	var pods strings.Builder
	for i := 10; i < 35; i++ {
		fmt.Fprintf(&pods, "---\n{apiVersion: v1, kind: Pod, metadata: {name: bare-%[1]d, namespace: default, annotations: {%[2]s: 10.244.0.%[1]d}}, spec: {containers: [{name: app, image: app}]}}\n",
			i, testbed.PodIPAnnotation)
		want = append(want, v1alpha1.PoolUser{Namespace: "default", Workload: fmt.Sprint("Pod/bare-", i), Addresses: 1})
	}
	e.KubectlApply(pods.String())
	Eventually(e.Pool("pods")).Should(HaveField("Users", want[:20]))
})

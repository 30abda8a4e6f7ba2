package e2e_test

import (
	"fmt"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/plan"
	"github.com/calico-gitops/calico-gitops/test/harness"
	"github.com/calico-gitops/calico-gitops/test/testbed"
)

// These specs stand a render of ours in for the operator's install. test/calico runs the real operator.

const (
	approvesHandover = "approvals: ['" + plan.HandoverID + "']"
	staticTypha      = "autoScaling: {mode: static}"
	operatorPod      = `{apiVersion: v1, kind: Pod, metadata: {name: operator, namespace: default, labels: {k8s-app: tigera-operator}},
  spec: {hostNetwork: true, containers: [{name: operator, image: operator}]}}`
)

var (
	theirAgent       = harness.Ref{APIVersion: "apps/v1", Kind: "DaemonSet", Namespace: plan.OperatorNamespace, Name: "calico-node"}
	theirControllers = harness.Ref{APIVersion: "apps/v1", Kind: "Deployment", Namespace: plan.OperatorNamespace, Name: "calico-kube-controllers"}
	theirTypha       = harness.Ref{APIVersion: "apps/v1", Kind: "Deployment", Namespace: plan.OperatorNamespace, Name: "calico-typha"}
	nodeBinding      = harness.Ref{APIVersion: "rbac.authorization.k8s.io/v1", Kind: "ClusterRoleBinding", Name: "calico-node"}
	handoverBinding  = harness.Ref{APIVersion: "rbac.authorization.k8s.io/v1", Kind: "ClusterRoleBinding", Name: plan.HandoverName}
)

// addOperatorObject creates one of a kind of the operator's, named default, and returns its UID.
func addOperatorObject(e *harness.Env, kind, metadata string) string {
	GinkgoHelper()
	plural := strings.ToLower(kind) + "s"
	e.KubectlApply(fmt.Sprintf(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: %[1]s.operator.tigera.io},
  spec: {group: operator.tigera.io, scope: Cluster, names: {kind: %[2]s, plural: %[1]s}, versions: [{name: v1, served: true, storage: true,
  schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`, plural, kind))
	e.Kubectl("wait", "--for=condition=Established", "crd/"+plural+"."+plan.OperatorGroup)
	e.KubectlApply("{apiVersion: operator.tigera.io/v1, kind: " + kind + ", metadata: {name: default, " + metadata + "}}")
	return e.Kubectl("get", plural, "default", "--output=jsonpath={.metadata.uid}")
}

// newOperatorEnv has Calico in calico-system, owned as the operator owns it, and a commit that describes it.
func newOperatorEnv(nodes int) *harness.Env {
	GinkgoHelper()
	e := newQuickEnv(nodes)
	e.Commit(settings(staticTypha))
	theirs := strings.NewReplacer("namespace: kube-system", "namespace: "+plan.OperatorNamespace, "calico-config", "cni-config").
		Replace(expectCLI(e, 0, "render", harness.Path))
	e.Kubectl("create", "namespace", plan.OperatorNamespace)
	Eventually(func() error { return e.TryApply(theirs, "--server-side", "--field-manager=operator") }).Should(Succeed(), "once the CRDs are served")
	owner := fmt.Sprintf(`"ownerReferences":[{"apiVersion":"operator.tigera.io/v1","kind":"Installation","name":"default","uid":%q,"controller":true}]`,
		addOperatorObject(e, "Installation", "finalizers: [tigera.io/operator-cleanup]"))
	e.Kubectl("patch", "namespace", plan.OperatorNamespace, "--type=merge", `--patch={"metadata":{`+owner+`}}`)
	for _, object := range []string{"clusterrole/calico-node", "clusterrolebinding/calico-node"} {
		e.Kubectl("patch", object, "--type=merge", `--patch={"metadata":{"finalizers":["tigera.io/cni-protector"],`+owner+`}}`)
	}
	e.Kubectl("label", "ippool.crd.projectcalico.org/pods", "--overwrite", "app.kubernetes.io/managed-by=tigera-operator")
	e.Kubectl("rollout", "status", "--namespace", plan.OperatorNamespace, "daemonsets,deployments")
	return e
}

func grantHandover(e *harness.Env) { e.Kubectl("apply", "--kustomize", "../../config/handover") }

func stageName(e *harness.Env) func() string {
	return func() string {
		if p := e.Status().Plan; p != nil {
			return p.StageName
		}
		return ""
	}
}

var _ = Describe("A handover from the Tigera operator", func() {
	It("waits for its approval, its rights and the operator, and leaves only our install", func() {
		e := newOperatorEnv(3)
		e.KubectlApply(operatorPod)
		bindingUID := e.Field(nodeBinding, ".metadata.uid")
		e.Start()
		e.CreateSync("calico", nil)
		Expect(e.Held()).To(ConsistOf(plan.HandoverID))
		Expect(expectCLI(e, 2, "plan", "--live", harness.Path)).To(And(ContainSubstring("move-first-node"), ContainSubstring("install --handover")))

		e.Configure(staticTypha, approvesHandover)
		Expect(e.Await(v1alpha1.ReasonWaitingForCondition)).To(ContainSubstring("install --handover"))
		grantHandover(e)
		Eventually(e.Condition(v1alpha1.ConditionReady)).Should(HaveField("Message", ContainSubstring("waiting for the Tigera operator to stop")))
		Expect(e.WritesSince(time.Time{})).To(BeEmpty())
		holdNew(e, "calico-node")
		e.Kubectl("delete", "pod", "operator")

		By("keeping the operator and other commits out meanwhile")
		Eventually(stageName(e)).Should(Equal("move-first-node"))
		Expect(e.TryApply(operatorPod)).To(MatchError(ContainSubstring("calico-gitops is taking Calico over")))
		Expect(e.Field(nodeBinding, ".subjects[*].namespace")).To(And(ContainSubstring("kube-system"), ContainSubstring(plan.OperatorNamespace)))
		e.Configure(staticTypha, approvesHandover, "felix: {logSeverityScreen: Warning}")
		Expect(e.Await(v1alpha1.ReasonProgressing)).To(ContainSubstring("waits for the handover to end"))
		e.Restart()
		behave("", "", testbed.Ready)

		e.AwaitReady()
		Expect(e.Field(harness.Felix, ".spec.logSeverityScreen")).To(Equal("Warning"))
		Expect(e.Pods("calico-node")).To(HaveLen(3))
		Eventually(e.Exists).WithArguments(theirAgent).Should(BeFalse())
		Expect(e.Get(nodeBinding)).To(And(HaveField("GetUID()", BeEquivalentTo(bindingUID)), HaveField("GetOwnerReferences()", BeEmpty()), HaveField("GetFinalizers()", BeEmpty())))
		Expect(e.Field(nodeBinding, ".subjects[*].namespace")).To(Equal("kube-system"))
		Expect(e.Exists(handoverBinding)).To(BeFalse())
		Expect(e.Kubectl("get", "nodes,ippools.crd.projectcalico.org,validatingadmissionpolicies", "--show-labels")).NotTo(MatchRegexp("handover|tigera"))
		Expect(e.Status().Drift).To(BeEmpty())
	})

	DescribeTable("is undone, and leaves the operator's install as it was", func(stuckApp, stage string, undo func(*harness.Env)) {
		e := newOperatorEnv(2)
		theirs := func() []string {
			return []string{e.Field(theirAgent, ".spec"), e.Field(theirTypha, ".spec"), e.Field(theirControllers, ".spec"),
				e.Field(nodeBinding, ".subjects"), e.Field(harness.Pool, ".metadata.uid")}
		}
		before := theirs()
		grantHandover(e)
		cluster.SetPodBehaviour(func(pod *corev1.Pod) testbed.Behaviour {
			if pod.Namespace == "kube-system" && pod.Labels["k8s-app"] == stuckApp {
				return testbed.Hold
			}
			return testbed.Ready
		})
		e.Commit(settings(staticTypha, approvesHandover))
		e.Start()
		e.CreateSync("calico", nil)
		Eventually(stageName(e)).Should(Equal(stage))
		Eventually(e.Pods).WithArguments(stuckApp).ShouldNot(BeEmpty())

		undo(e)
		Expect(theirs()).To(BeComparableTo(before))
		Expect(e.Field(theirAgent, ".status.numberReady")).To(Equal("2"))
		Eventually(e.Kubectl).WithArguments("get", "daemonsets,deployments,pods", "--namespace=kube-system", "--output=name").Should(BeEmpty())
		Expect(e.Kubectl("get", "nodes", "--show-labels")).NotTo(ContainSubstring(plan.HandoverLabel))
		Eventually(e.TryApply).WithArguments(operatorPod).Should(Succeed())
	},
		Entry("when our calico-node does not come up", "calico-node", "move-first-node", func(e *harness.Env) {
			e.SetSpec(`{"rollout":{"progressDeadline":"10s"}}`)
			Expect(e.Await(v1alpha1.ReasonRolledBack)).To(And(ContainSubstring("rolled back to the Tigera operator"), ContainSubstring("scale the operator up")))
		}),
		Entry("when Git withdraws the approval, with every node moved", "calico-kube-controllers", "start-controllers", func(e *harness.Env) {
			e.Configure(staticTypha)
			Expect(e.Held()).To(ConsistOf(plan.HandoverID))
		}),
	)

	It("is refused where it would change how traffic flows, or end some", func() {
		e := newOperatorEnv(1)
		grantHandover(e)
		e.Start()
		e.CreateSync("calico", nil)
		for _, line := range []string{pool("encapsulation: IPIP"), "version: v3.32.1", "dataplane: nftables"} {
			e.Configure(staticTypha, approvesHandover, line)
			Expect(e.Await(v1alpha1.ReasonForbiddenChange)).To(ContainSubstring("A handover must leave that as it runs"), line)
		}
		addOperatorObject(e, "GatewayAPI", "")
		e.Commit(settings(staticTypha, approvesHandover))
		Expect(expectCLI(e, 1, "plan", "--live", harness.Path)).To(ContainSubstring("its GatewayAPI would end with it"))
		Expect(e.WritesSince(time.Time{})).To(BeEmpty())
	})
})

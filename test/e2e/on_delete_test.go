package e2e_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/test/harness"
)

var _ = It("A calico-node that is updated only on deletion keeps typha until its pods are deleted by hand", func() {
	e := newEnv(2)
	e.Commit(patched("DaemonSet", "calico-node", `[{"op":"replace","path":"/spec/updateStrategy","value":{"type":"OnDelete"}}]`))
	e.Install()
	pods := e.PodNames("calico-node")

	e.Configure("typha: {enabled: false}")
	Eventually(func() metav1.Condition {
		Expect(e.Exists(harness.Typha)).To(BeTrue(), "typha was deleted while the nodes use it")
		return e.Condition(v1alpha1.ConditionReady)()
	}).Should(And(HaveField("Reason", v1alpha1.ReasonWaitingForCondition), HaveField("Message", ContainSubstring("OnDelete"))))

	By("stalling at the deadline, and undoing nothing")
	start := e.AwaitIdle()
	awaitStalledWait(e)
	e.AwaitIdle()
	Expect(e.WritesSince(start)).To(BeEmpty())
	Expect(e.Field(harness.CalicoConfig, typhaKey)).To(Equal("none"))
	Expect(e.PodNames("calico-node")).To(Equal(pods))

	By("waiting for the last pod")
	e.Kubectl("-n", "kube-system", "delete", "pod", pods[0])
	Eventually(e.Status).Should(HaveField("Rollout.Workloads", ContainElement(And(
		HaveField("Object", HaveSuffix("/calico-node")), HaveField("Updated", int32(1))))))
	e.AwaitIdle()
	Expect(e.Exists(harness.Typha)).To(BeTrue())

	e.Kubectl("-n", "kube-system", "delete", "pod", pods[1])
	e.AwaitReady()
	Expect(e.Exists(harness.Typha)).To(BeFalse())
})

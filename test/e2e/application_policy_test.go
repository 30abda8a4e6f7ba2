package e2e_test

import (
	"fmt"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/test/harness"
	"github.com/calico-gitops/calico-gitops/test/testbed"
)

var _ = Describe("An application's policy", Ordered, ContinueOnFailure, func() {
	const nodeImage = ".spec.template.spec.containers[0].image"
	var e *harness.Env

	BeforeAll(func() {
		e = newEnv(1)
		e.Install()
	})
	BeforeEach(func() { backToDefaults(e) })

	DescribeTable("that cannot be put back does not hold up a rollback", func(namespace, digit string, obstruct func(namespace string)) {
		ref, policy := policyIn(namespace, "checkout")
		e.Kubectl("create", "namespace", namespace)
		e.Push(with(policy))
		e.AwaitReady()
		good, digest := e.Field(harness.CalicoNode, nodeImage), "sha256:"+strings.Repeat(digit, 64)

		behave("calico-node", digest, testbed.ImagePullBackOff)
		e.Push(settings(fmt.Sprintf("images: {digests: {%q: %q}}", good, digest)), "overlays")
		Eventually(e.Exists).WithArguments(ref).Should(BeFalse())
		obstruct(namespace)
		Eventually(e.Status).Should(HaveField("Rollout.Problems", ContainElement(HaveField("Cause", ContainSubstring("ImagePullBackOff")))))
		e.SetSpec(`{"rollout":{"progressDeadline":"2s"}}`)
		Eventually(readyReason).WithArguments(e).ShouldNot(Equal(v1alpha1.ReasonProgressing))
		patience(e)

		Eventually(e.Field).WithArguments(harness.CalicoNode, nodeImage).Should(Equal(good))
		Expect(e.Await(v1alpha1.ReasonRolledBack)).To(ContainSubstring("ImagePullBackOff"))
		Eventually(e.Status).Should(HaveField("Warnings", ContainElement(ContainSubstring(namespace+"/checkout"))))
	},
		Entry("when its namespace is gone", "gone", "1", func(namespace string) { e.Kubectl("delete", "namespace", namespace, "--timeout=90s") }),
		Entry("when a webhook rejects it", "guarded", "2", func(string) { e.Validate("networkpolicies", func(harness.Write) bool { return false }) }),
	)

	It("waits for its namespace, named in status, while the rest of the commit is applied", func() {
		ref, policy := policyIn("later", "checkout")
		e.Push(with(policy, cpu("300m")))
		Expect(readyReason(e)).NotTo(Equal(v1alpha1.ReasonPreflightFailed))
		e.AwaitReady()
		Expect(cpuOfPods(e)).To(ConsistOf("300m"))
		Expect(e.Condition(v1alpha1.ConditionReady)()).To(And(
			HaveField("Status", metav1.ConditionTrue), HaveField("Message", ContainSubstring("later/checkout"))))
		named := HaveField("Warnings", ContainElement(MatchRegexp("waiting for a namespace.*later/checkout")))
		Expect(e.Status()).To(named)

		e.Kubectl("create", "namespace", "later")
		Eventually(e.Exists).WithArguments(ref).Should(BeTrue())
		Eventually(e.Status).ShouldNot(named)
	})

	DescribeTable("does not keep its commit's change of calico-node from finishing", func(amount string, hangs bool) {
		ref, policy := policyIn("default", "checkout")
		calls := newHang()
		defer calls.release()
		remove := e.Validate("networkpolicies", func(write harness.Write) bool {
			if hangs && !write.DryRun {
				calls.wait(write)
			}
			return write.DryRun
		})
		e.Commit(with(policy, cpu(amount)))
		e.Request()
		calls.await("calico-node's change", func() bool { return slices.Equal(cpuOfPods(e), []string{amount}) })
		awaitNodeCPU(e, amount)

		calls.release()
		Expect(e.Await(v1alpha1.ReasonApplyFailed)).To(ContainSubstring("default/checkout"))
		Expect(e.Condition(v1alpha1.ConditionReady)().Status).To(Equal(metav1.ConditionFalse))
		remove()
		e.AwaitReady()
		Expect(e.Exists(ref)).To(BeTrue())
	},
		Entry("when its writes are rejected", "310m", false),
		Entry("when its writes hang", "320m", true),
	)
})

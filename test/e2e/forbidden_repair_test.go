package e2e_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/test/harness"
)

var _ = Describe("A repair that is forbidden", Ordered, ContinueOnFailure, func() {
	var e *harness.Env

	BeforeAll(func() {
		e = newEnv(1)
		e.Install()
	})

	DescribeTable("shows as drift until it gets through", func(forbid func() (allow func())) {
		drifted := e.Condition(v1alpha1.ConditionDrifted)
		start := e.AwaitIdle()
		allow := forbid()
		e.Patch(harness.CalicoConfig, "kubectl-edit", `{"data":{"veth_mtu":"1200"}}`)
		e.AwaitDryRun(harness.CalicoConfig, start)
		Eventually(drifted).Should(And(HaveField("Status", metav1.ConditionTrue), HaveField("Message", ContainSubstring("calico-config"))))

		allow()
		Eventually(drifted).Should(HaveField("Reason", v1alpha1.ReasonNoDrift))
		Expect(e.Field(harness.CalicoConfig, ".data.veth_mtu")).To(Equal("0"))
	},
		Entry("by RBAC", func() func() { return e.Revoke("kube-system", "configmaps", "patch") }),
		Entry("by a webhook", func() func() { return e.Validate("configmaps", func(harness.Write) bool { return false }) }),
	)
})

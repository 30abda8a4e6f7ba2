package e2e_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/calico-gitops/calico-gitops/test/harness"
	"github.com/calico-gitops/calico-gitops/test/testbed"
)

var _ = It("Multus is removed only once every node has lost its files", func() {
	multus := harness.Ref{APIVersion: "apps/v1", Kind: "DaemonSet", Namespace: "kube-system", Name: "multus"}
	e := newEnv(2)
	e.Install("multus: {enabled: true}")

	behave("multus", "remove-multus", testbed.Hold)
	e.Configure()
	e.Configure(approvals(e.Held()))
	Eventually(e.Status).Should(HaveField("Plan.StageName", "stop-multus"))
	e.AwaitIdle()
	Expect(e.Field(multus, ".spec.template.spec.initContainers[*].name")).To(Equal("remove-multus"))

	cluster.SetPodBehaviour(nil)
	e.AwaitReady()
	Expect(e.Exists(multus)).To(BeFalse())
})

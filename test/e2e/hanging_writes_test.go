package e2e_test

import (
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/calico-gitops/calico-gitops/test/harness"
)

var _ = Describe("Twelve objects behind a webhook that never answers", Ordered, ContinueOnFailure, func() {
	const count = 12
	var e *harness.Env

	BeforeAll(func() {
		e = newEnv(1)
		e.Install()
	})
	BeforeEach(func() { backToDefaults(e) })

	expectOthersThrough := func(calls *hang, amount string) {
		GinkgoHelper()
		Eventually(calls.begun.Load).ShouldNot(BeZero())
		e.Delete(harness.Pool)
		calls.await("the repair of the pool", func() bool { return e.Exists(harness.Pool) })
		e.Commit(with(policies(count), cpu(amount)))
		e.Request()
		calls.await("the fix", func() bool { return e.Field(harness.CalicoNode, nodeCPU) == amount })

		calls.release()
		e.AwaitReady()
		Eventually(func() []string {
			return strings.Fields(e.Kubectl("get", "networkpolicies.crd.projectcalico.org", "-n", "default", "-o", "name"))
		}).Should(HaveLen(count))
	}

	It("hold up neither a repair nor a fix with their pending writes", func() {
		calls := newHang()
		defer calls.release()
		e.Validate("networkpolicies", func(write harness.Write) bool {
			if !write.DryRun {
				calls.wait(write)
			}
			return true
		})
		e.Commit(with(policies(count)))
		e.Request()
		expectOthersThrough(calls, "300m")
	})

	It("hold up neither a repair nor a fix with their own repairs", func() {
		e.Push(with(policies(count)))
		e.AwaitReady()
		calls := newHang()
		defer calls.release()
		e.Validate("networkpolicies", func(write harness.Write) bool {
			calls.wait(write)
			return true
		})
		e.Kubectl("delete", "networkpolicies.crd.projectcalico.org", "-n", "default", "--all", "--wait=false")
		expectOthersThrough(calls, "310m")
	})
})

package e2e_test

import (
	"os"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/test/harness"
	"github.com/calico-gitops/calico-gitops/test/testbed"
)

var _ = Describe("An upgrade from the first release", func() {
	// The Secret's format, in base64.
	const format1, format2 = "MQ==", "Mg=="
	var e *harness.Env
	var upgrade func() time.Time

	BeforeEach(func() {
		released := os.Getenv("CALICO_GITOPS_RELEASED_BIN")
		if released == "" {
			Skip("CALICO_GITOPS_RELEASED_BIN does not name a build of that release")
		}
		current, err := testbed.Binary()
		Expect(err).NotTo(HaveOccurred())
		GinkgoT().Setenv("CALICO_GITOPS_BIN", released)
		e = newEnv(2)
		upgrade = func() time.Time {
			e.Controller.Stop()
			GinkgoT().Setenv("CALICO_GITOPS_BIN", current)
			start := time.Now()
			e.Start()
			return start
		}
	})

	It("writes nothing, repairs drift, and can still prune what that release applied", func() {
		e.Install()
		e.Push(with(policies(3)))
		e.AwaitReady()
		start := upgrade()
		e.AwaitIdle()
		e.AwaitReady()
		Expect(e.WritesSince(start)).To(BeEmpty())
		Expect(e.Status().Warnings).NotTo(ContainElement(Or(ContainSubstring("outdated"), ContainSubstring("admission"), ContainSubstring("newer base"))))
		e.Delete(firstPolicy)
		Eventually(e.Exists).WithArguments(firstPolicy).Should(BeTrue())
		Expect(e.Field(harness.StateSecret, ".data.format")).To(Equal(format1))

		e.Push(settings(), "overlays")
		e.AwaitReady()
		Expect(e.Exists(firstPolicy)).To(BeFalse())
		Expect(e.Field(harness.StateSecret, ".data.format")).To(Equal(format2))
	})

	It("in mid-migration goes on from that stage", func() {
		e.Install()
		holdNew(e, "calico-node")
		e.Configure("typha: {enabled: false}")
		start := upgrade()
		awaitWaitingFor(e, harness.CalicoNode)
		Expect(e.WritesSince(start)).To(BeEmpty())
		cluster.SetPodBehaviour(nil)
		e.AwaitReady()
		Expect(e.Exists(harness.Typha)).To(BeFalse())
	})

	It("in a rollback that has halted, waiting for health that only its switch restores, finishes that", func() {
		e.Install(pool("encapsulation: IPIP"))
		breakVXLAN(e)
		approve(e, "mtu: 1400", "node: {env: {SITE: west}}")
		Eventually(e.Field).WithArguments(harness.Pool, ".spec.vxlanMode").Should(Equal("Always"))
		deadline(e)
		Expect(e.Await(v1alpha1.ReasonHalted)).To(ContainSubstring("the rollback has stalled too"))
		upgrade()
		Eventually(e.Field).WithArguments(harness.Pool, ".spec.vxlanMode").Should(Equal("Never"))
		patience(e)
		e.Await(v1alpha1.ReasonRolledBack)
	})

	It("in a failing rollout rolls it back", func() {
		e.Install()
		behave("calico-node", "666m", testbed.CrashLoop)
		e.Configure(cpu("666m"))
		upgrade()
		e.AwaitIdle()
		failNow(e, "CrashLoopBackOff")
		e.Await(v1alpha1.ReasonRolledBack)
		Expect(cpuOfPods(e)).To(HaveEach("250m"))
	})
})

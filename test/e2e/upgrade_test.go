package e2e_test

import (
	"os"
	"strings"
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
		Expect(e.Field(harness.StateSecret, ".data.format")).To(Equal(format1))
		start := upgrade()
		e.AwaitIdle()
		e.AwaitReady()
		Expect(e.WritesSince(start)).To(BeEmpty())
		Expect(e.Status().Warnings).NotTo(ContainElement(Or(ContainSubstring("outdated"), ContainSubstring("admission"), ContainSubstring("newer base"))))
		e.Delete(firstPolicy)
		Eventually(e.Exists).WithArguments(firstPolicy).Should(BeTrue())

		e.Push(settings(), "overlays")
		e.AwaitReady()
		Expect(e.Exists(firstPolicy)).To(BeFalse())
		Expect(e.Field(harness.StateSecret, ".data.format")).To(Equal(format2))
	})

	It("reports what was added to a policy before it, and removes that only with a commit that changes the policy", func() {
		const order, labels = ".spec.order", ".metadata.labels"
		second := firstPolicy
		second.Name = "p1"
		e.Install()
		e.Push(with(policies(2) + "\n---\n" + officeSet))
		e.AwaitReady()
		e.Patch(firstPolicy, "kubectl-patch", `{"spec":{"ingress":[{"action":"Allow"}]}}`)
		e.Patch(office, "kubectl-label", `{"metadata":{"labels":{"trusted":"yes"}}}`)

		start := upgrade()
		e.AwaitIdle()
		Expect(e.WritesSince(start)).To(BeEmpty())
		Expect(e.Status()).To(And(
			HaveField("Drift", ConsistOf(openDrift(firstPolicy, "spec.ingress"), openDrift(office, "metadata.labels.trusted"))),
			HaveField("Warnings", ContainElement(ContainSubstring("p0 has additions from before the controller's upgrade: spec.ingress")))))

		By("removing later additions, also those made while it was down")
		e.Controller.Kill()
		e.Patch(firstPolicy, "kubectl-patch", `{"spec":{"order":5}}`)
		e.Patch(second, "kubectl-patch", `{"spec":{"order":5}}`)
		e.Start()
		Eventually(func() string { return e.Field(firstPolicy, order) + e.Field(second, order) }).Should(BeEmpty())
		e.AwaitIdle()
		Expect(e.Field(firstPolicy, ".spec.ingress")).To(ContainSubstring("Allow"))
		Expect(e.Field(office, labels)).To(ContainSubstring("trusted"))

		By("removing an old addition once it is edited")
		e.Patch(office, "kubectl-label", `{"metadata":{"labels":{"trusted":"fully"}}}`)
		Eventually(e.Field).WithArguments(office, labels).ShouldNot(ContainSubstring("trusted"))

		By("showing the removal in the plan of a commit that changes the policy")
		changed := with(strings.Replace(policies(2), "app == 'a'", "app == 'b'", 1) + "\n---\n" + officeSet)
		e.Commit(changed)
		diff, _ := e.CLI("plan", "--live", "--diff")
		Expect(diff).To(MatchRegexp(`(?m)^\s*-\s+- action: Allow`))
		e.Trigger()
		e.AwaitReady()
		Expect(e.Field(firstPolicy, ".spec.ingress")).To(BeEmpty())
		Eventually(e.Status).Should(HaveField("Drift", Not(ContainElement(openDrift(firstPolicy, "spec.ingress")))))
	})

	It("in mid-migration goes on from that stage", func() {
		e.Install()
		holdNew(e, "calico-node")
		e.Configure("typha: {enabled: false}")
		start := upgrade()
		awaitWaitingFor(e, harness.CalicoNode)
		Expect(e.WritesSince(start)).To(BeEmpty())
		Expect(e.Field(harness.StateSecret, ".data.format")).To(Equal(format1))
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

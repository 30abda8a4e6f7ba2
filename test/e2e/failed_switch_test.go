package e2e_test

import (
	"context"
	"slices"
	"sync"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/test/harness"
	"github.com/calico-gitops/calico-gitops/test/testbed"
)

// breakVXLAN keeps every calico-node unready for as long as the pool is VXLAN.
func breakVXLAN(e *harness.Env) {
	ctx, stop := context.WithCancel(e.Ctx)
	var following sync.WaitGroup
	following.Go(func() {
		defer GinkgoRecover()
		for broken := false; ctx.Err() == nil; time.Sleep(50 * time.Millisecond) {
			switch vxlan := e.Field(harness.Pool, ".spec.vxlanMode") == "Always"; {
			case vxlan && !broken:
				broken = true
				behave("calico-node", "", testbed.FailingProbe)
			case !vxlan && broken:
				broken = false
				cluster.SetPodBehaviour(nil)
			}
		}
	})
	DeferCleanup(func() {
		stop()
		following.Wait()
	})
}

var _ = Describe("A failed switch to VXLAN that shares its commit", Ordered, func() {
	const poolWrite, nodeWrite = "patch ippools/pods", "patch daemonsets/calico-node"
	var e *harness.Env
	var mtu string
	var failed time.Time
	ipip := pool("encapsulation: IPIP")

	BeforeAll(func() {
		e = newQuickEnv(2)
		e.Install(ipip)
		mtu = e.Field(harness.CalicoConfig, ".data.veth_mtu")
		breakVXLAN(e)
	})

	BeforeEach(func() {
		approve(e, "mtu: 1400", "node: {env: {SITE: west}}")
		Eventually(e.Field).WithArguments(harness.Pool, ".spec.vxlanMode").Should(Equal("Always"))
		Eventually(e.Status).Should(HaveField("Rollout.Problems", HaveLen(2)))
		Expect(e.Field(harness.CalicoNode, nodeEnv("SITE"))).NotTo(BeEmpty())
		failed = time.Now()
	})

	expectPoolFirst := func() {
		GinkgoHelper()
		var writes []string
		Eventually(func() []string {
			writes = slices.DeleteFunc(e.WritesSince(failed), func(write string) bool { return write != poolWrite && write != nodeWrite })
			return writes
		}).ShouldNot(BeEmpty())
		Expect(writes[0]).To(Equal(poolWrite))
	}
	expectUndone := func() {
		GinkgoHelper()
		Expect(e.Field(harness.Pool, ".spec.ipipMode")).To(Equal("Always"))
		Expect(e.Field(harness.CalicoConfig, ".data.veth_mtu")).To(Equal(mtu))
		Expect(e.Field(harness.CalicoNode, nodeEnv("SITE"))).To(BeEmpty())
		Expect(e.Condition(v1alpha1.ConditionHealthy)().Status).To(Equal(metav1.ConditionTrue))
	}

	It("is undone by a revert in Git, the pool before the nodes", func() {
		e.Configure(ipip)
		expectPoolFirst()
		e.AwaitReady()
		expectUndone()
	})

	It("is rolled back, the pool before the nodes", func() {
		cutDeadline(e)
		expectPoolFirst()
		e.Await(v1alpha1.ReasonRolledBack)
		expectUndone()
	})
})

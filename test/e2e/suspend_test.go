package e2e_test

import (
	"strings"
	"sync"
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/test/harness"
)

var _ = It("Suspending in the middle of an apply stops it before the command returns, and resuming finishes it", func() {
	const count, pauseAt = 200, 20
	e := newEnv(1)
	e.Install()
	stored := func() []string {
		return strings.Fields(e.Kubectl("get", "networkpolicies.crd.projectcalico.org", "-n", "default", "-o", "name"))
	}

	// The apply is held until the command has changed the spec, so that it cannot finish first.
	var writes atomic.Int32
	calls := newHang()
	defer calls.release()
	remove := e.Validate("networkpolicies", func(write harness.Write) bool {
		if !write.DryRun && writes.Add(1) > pauseAt {
			calls.wait(write)
		}
		return true
	})
	e.Commit(with(policies(count), cpu("300m")))
	e.Request()
	Eventually(calls.begun.Load).ShouldNot(BeZero())
	var watching sync.WaitGroup
	defer watching.Wait()
	watching.Go(func() {
		defer GinkgoRecover()
		defer calls.release()
		Eventually(e.Sync).WithPolling(10 * time.Millisecond).Should(HaveField("Spec.Suspend", true))
	})

	out, code := e.CLI("suspend")
	returned := time.Now()
	Expect(code).To(BeZero(), out)
	e.Await(v1alpha1.ReasonSuspended)
	e.AwaitIdle()
	Expect(e.WritesSince(returned)).To(BeEmpty())
	Expect(len(stored())).To(BeNumerically("<", count))

	remove()
	out, code = e.CLI("resume")
	Expect(code).To(BeZero(), out)
	e.AwaitReady()
	Expect(stored()).To(HaveLen(count))
	Expect(cpuOfPods(e)).To(ConsistOf("300m"))
})

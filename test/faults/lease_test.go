package faults_test

import (
	"syscall"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = Describe("A leader that loses its lease in mid-apply", func() {
	It("writes nothing more when it wakes up, and exits", func() {
		w := newWorld("--leader-elect")
		sleeper, sleeperProxy := w.Controller, w.proxy
		w.proxy = newProxy(w.Kubeconfig, w.guard.check)
		w.Kubeconfig = w.proxy.kubeconfig
		w.Start("--leader-elect")

		By("freezing it, as a stalled node would, with objects left to write and to prune")
		frozen := make(chan error, 1)
		sleeperProxy.intercept(func(c *call) {
			if c.writes() && c.Resource == "ippools" {
				frozen <- syscall.Kill(sleeper.PID(), syscall.SIGSTOP)
			}
			c.pass()
		})
		w.commitSafe()
		w.Request()
		Eventually(frozen).Should(Receive(Succeed()))
		sleeperProxy.intercept(nil)

		By("letting the standby take over, and apply a revert")
		w.commitSafe()
		w.Request()
		w.expectConverged()

		sleeperProxy.takeWrites()
		Expect(syscall.Kill(sleeper.PID(), syscall.SIGCONT)).To(Succeed())
		Eventually(sleeper.Done()).Should(BeClosed())
		Expect(sleeper.ExitCode()).To(Equal(1))
		Expect(sleeperProxy.takeWrites()).To(BeEmpty())
		w.expectConverged()
	})
})

package e2e_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/test/harness"
)

var _ = Describe("The revert of the newest finished change", Ordered, ContinueOnFailure, func() {
	var e *harness.Env

	BeforeAll(func() {
		e = newEnv(1)
		e.Install()
	})

	DescribeTable("goes ahead, while making the change again waits", func(amount, hold, lift, reason string) {
		backToDefaults(e)
		e.Configure(cpu(amount))
		e.AwaitReady()
		e.SetSpec(hold)
		defer e.SetSpec(lift)

		e.Configure()
		Expect(readyReason(e)).NotTo(Equal(reason))
		e.AwaitReady()
		Expect(cpuOfPods(e)).To(ConsistOf("250m"))

		start := e.AwaitIdle()
		e.Configure(cpu(amount))
		e.Await(reason)
		e.AwaitIdle()
		Expect(e.WritesSince(start)).To(BeEmpty())
	},
		Entry("in a freeze", "300m", denyWindow(), noWindows, v1alpha1.ReasonOutsideWindow),
		Entry("under a delay", "310m", `{"source":{"delay":"1h"}}`, `{"source":{"delay":null}}`, v1alpha1.ReasonDelayed),
	)
})

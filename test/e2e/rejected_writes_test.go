package e2e_test

import (
	"fmt"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/test/harness"
)

var _ = It("A new commit gets the full deadline for its rejected writes", func() {
	const limit = 5 * time.Second
	controllersCPU := func(amount string) string {
		return "autoScaling: {mode: static, resources: {kubeControllers: {cpu: " + amount + "}}}"
	}
	e := newEnv(1)
	e.Install(controllersCPU("20m"))
	e.Validate("deployments", func(write harness.Write) bool { return write.DryRun || strings.Contains(write.Object, `"20m"`) })

	By("letting the first commit use that much time")
	e.Configure(controllersCPU("21m"))
	e.Await(v1alpha1.ReasonApplyFailed)
	time.Sleep(limit)

	committed := time.Now()
	e.Configure(controllersCPU("22m"))
	e.SetSpec(fmt.Sprintf(`{"rollout":{"progressDeadline":%q}}`, limit))
	Eventually(readyReason).WithArguments(e).Should(BeElementOf(v1alpha1.ReasonRollingBack, v1alpha1.ReasonRolledBack))
	Expect(time.Since(committed)).To(BeNumerically(">=", limit))
	Expect(e.Await(v1alpha1.ReasonRolledBack)).To(ContainSubstring(e.Head[:8]))
})

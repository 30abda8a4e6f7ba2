package e2e_test

import (
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/test/harness"
)

var _ = It("A minor upgrade renames policies after the last node, through a crash, and prunes none whose new name is rejected", func() {
	oldName, _ := policyIn("default", "default.web")
	newName, stored := policyIn("default", "web")
	policy := strings.Replace(stored, newName.APIVersion, "projectcalico.org/v3", 1)
	e := newEnv(1)
	e.Commit(with(policy))
	e.Start()
	e.CreateSync("calico", nil)
	e.AwaitReady()
	Expect(e.Exists(oldName)).To(BeTrue())

	holdNew(e, "calico-node")
	accept := e.Validate("networkpolicies", func(write harness.Write) bool { return write.DryRun })
	pushApproved(e, policy, "version: v3.32.1")
	awaitWaitingFor(e, harness.CalicoNode)
	e.Restart()
	e.AwaitIdle()
	Expect(e.Status().Plan).To(HaveField("StageName", "roll-nodes"))
	Expect(e.Status().Warnings).NotTo(ContainElement(ContainSubstring(harness.Denial)), "the new name has not been tried")

	cluster.SetPodBehaviour(nil)
	Expect(e.Await(v1alpha1.ReasonApplyFailed)).To(ContainSubstring("default/web"))
	e.Restart()
	e.Trigger()
	Expect(e.Exists(oldName)).To(BeTrue())

	start := time.Now()
	accept()
	e.AwaitReady()
	Eventually(e.WritesSince).WithArguments(start).Should(inOrder("patch networkpolicies/web", "delete networkpolicies/default.web"))
	Expect(e.Exists(newName)).To(BeTrue())
	Expect(e.Exists(oldName)).To(BeFalse())
})

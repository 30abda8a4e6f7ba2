package e2e_test

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/test/harness"
	"github.com/calico-gitops/calico-gitops/test/testbed"
)

func expectCLI(e *harness.Env, code int, args ...string) string {
	GinkgoHelper()
	out, got := e.CLI(args...)
	Expect(got).To(Equal(code), out)
	return out
}

var _ = Describe("rollback", func() {
	It("needs no Git, approval or window, says who asked and why, and holds", func() {
		e := newEnv(2)
		e.Install()
		Expect(expectCLI(e, 1, "rollback")).To(ContainSubstring("no earlier render is stored"))
		first := e.Head
		lines := approve(e, pool("natOutgoing: false"))
		e.AwaitReady()
		e.Configure(append(lines, cpu("300m"))...)
		e.AwaitReady()
		Expect(expectCLI(e, 0, "status")).To(MatchRegexp("Stored: .*" + first[:10]))

		e.SetSpec(denyWindow())
		url := e.Sync().Spec.Source.URL
		e.SetSpec(`{"source":{"url":"` + url + `-gone"}}`)
		expectCLI(e, 0, "suspend")
		Expect(expectCLI(e, 1, "rollback")).To(ContainSubstring("--resume"))
		Expect(expectCLI(e, 1, "rollback", "--resume", "--to", "0000000")).To(ContainSubstring("choose one of main@sha1:"))
		out := expectCLI(e, 0, "rollback", "--to", first[:7], "--reason", "the shop is\ndown", "--wait")
		Expect(out).To(ContainSubstring("to main@sha1:" + first[:8]))
		Expect(e.Field(harness.Pool, ".spec.natOutgoing")).To(Equal("true"))
		Expect(cpuOfPods(e)).NotTo(ContainElement("300m"))
		Expect(e.Status().Rollback).To(And(HaveField("By", testbed.AdminUser), HaveField("Reason", `the shop is\ndown`), HaveField("To", HaveSuffix(first))))
		Eventually(e.Events).Should(ContainElement(HavePrefix("RollbackRequested: " + testbed.AdminUser + " rolls back from")))

		By("holding through a restart, and a commit that does not change this cluster")
		e.Restart()
		e.SetSpec(`{"source":{"url":"` + url + `"},"rollout":{"windows":null}}`)
		since := e.AwaitIdle()
		e.Push(map[string]string{"README.md": "another cluster's business"})
		Expect(e.Await(v1alpha1.ReasonRolledBack)).To(ContainSubstring("on a request by " + testbed.AdminUser))
		Expect(e.WritesSince(since)).To(BeEmpty())

		expectCLI(e, 0, "sync", "--retry", "--wait")
		Expect(e.Field(harness.Pool, ".spec.natOutgoing")).To(Equal("false"))
	})

	It("refuses to undo a minor upgrade, and ignores a request that came with a copy of the NetworkSync", func() {
		e := newEnv(1)
		e.Install()
		lines := approve(e, "version: v3.32.1")
		e.AwaitReady()
		Expect(expectCLI(e, 1, "rollback")).To(ContainSubstring("a newer minor version rewrites stored data"))

		e.Configure(append(lines, cpu("300m"))...)
		e.AwaitReady()
		since := e.AwaitIdle()
		e.Kubectl("annotate", "--overwrite", "nsync", "calico", "-n", harness.Namespace, v1alpha1.RollbackAnnotation+`={"at":"then","uid":"another"}`)
		e.AwaitIdle()
		Expect(e.WritesSince(since)).To(BeEmpty())
		e.AwaitReady()
	})
})

var _ = It("suspend --object leaves an edit of that object, and of no other, until its time is up", func() {
	e := newEnv(1)
	e.Install()
	Expect(expectCLI(e, 1, "suspend", "--object", "IPPool/nothing")).To(ContainSubstring("none of the objects in force"))
	Expect(e.Sync().Spec.Drift.Exempt).To(BeEmpty())
	expectCLI(e, 0, "suspend", "--object", "ippool/pods")
	nat := func() string { return e.Field(harness.Pool, ".spec.natOutgoing") }

	edited := time.Now()
	e.Patch(harness.Pool, "kubectl-edit", `{"spec":{"natOutgoing":false}}`)
	e.Delete(harness.CalicoConfig)
	Eventually(e.Exists).WithArguments(harness.CalicoConfig).Should(BeTrue())
	e.AwaitDryRun(harness.Pool, edited)
	e.AwaitIdle()
	Expect(nat()).To(Equal("false"))
	Expect(expectCLI(e, 0, "status")).To(And(ContainSubstring("ippool/pods is not repaired for"), ContainSubstring("NOT REPAIRED")))

	expectCLI(e, 0, "resume", "--object", "IPPool/pods")
	Eventually(nat).Should(Equal("true"))

	e.SetSpec(`{"drift":{"exempt":[{"object":"IPPool/pods","until":"` + time.Now().Add(3*time.Second).UTC().Format(time.RFC3339) + `"}]}}`)
	e.Patch(harness.Pool, "kubectl-edit", `{"spec":{"natOutgoing":false}}`)
	Eventually(nat).Should(Equal("true"))
})

package e2e_test

import (
	"net/http"
	"strings"
	"sync/atomic"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/test/harness"
)

// bothCPUs changes calico-node and kube-controllers, which is written after it.
const bothCPUs = "autoScaling: {mode: static, resources: {node: {cpu: 300m}, kubeControllers: {cpu: 21m}}}"

var _ = Describe("An admission webhook", func() {
	var e *harness.Env

	BeforeEach(func() {
		e = newEnv(2)
		e.Install("autoScaling: {mode: static}")
	})

	It("that hangs in a commit's dry run holds up neither a repair nor the next commit", func() {
		released := make(chan struct{})
		var hanging, answered atomic.Int32
		e.Validate("deployments", func(write harness.Write) bool {
			if strings.Contains(write.Object, `"21m"`) {
				hanging.Add(1)
				<-released
				answered.Add(1)
			}
			return true
		})
		defer close(released)
		e.Commit(settings(bothCPUs))
		token := e.Request()
		Expect(e.Await(v1alpha1.ReasonProgressing)).To(ContainSubstring("dry run"))
		e.Delete(harness.Pool)
		Eventually(e.Exists).WithArguments(harness.Pool).Should(BeTrue())
		Expect(e.Status().LastHandledReconcileAt).NotTo(Equal(token))

		e.Configure("autoScaling: {mode: static, resources: {node: {cpu: 310m}}}")
		e.AwaitReady()
		Expect([]int32{hanging.Load(), answered.Load()}).To(Equal([]int32{1, 0}))
	})

	It("that is slow in a dry run is waited for, and the commit goes ahead", func() {
		released := make(chan struct{})
		e.Validate("deployments", func(harness.Write) bool {
			<-released
			return true
		})
		e.Commit(settings(bothCPUs))
		e.Request()
		message := e.Await(v1alpha1.ReasonProgressing)
		close(released)
		Expect(message).To(ContainSubstring("dry run"))
		e.AwaitReady()
	})

	DescribeTable("that passes the dry run has the half-written commit rolled back",
		func(refuse func(harness.Write) bool, cause string) {
			good := e.Head
			var broken, mended atomic.Bool
			e.Validate("deployments", func(write harness.Write) bool {
				broken.CompareAndSwap(false, !write.DryRun)
				return !broken.Load() || mended.Load() || refuse(write)
			})
			e.Configure(bothCPUs)
			Expect(e.Await(v1alpha1.ReasonApplyFailed)).To(ContainSubstring(cause))
			Expect(e.Field(harness.CalicoNode, nodeCPU)).To(Equal("300m"))
			cutDeadline(e)
			Expect(e.Await(v1alpha1.ReasonRolledBack)).To(And(ContainSubstring("calico-kube-controllers"), ContainSubstring(cause)))
			Expect(e.Status().LastAppliedRevision).To(HaveSuffix(good))
			Expect(cpuOfPods(e)).To(ConsistOf("250m", "250m"))
			Expect(e.Status().Drift).To(BeEmpty())

			mended.Store(true)
			out, code := e.CLI("sync", "--retry", "--wait")
			Expect(code).To(BeZero(), out)
			Expect(e.Field(harness.KubeControllers, nodeCPU)).To(Equal("21m"))
		},
		Entry("if it denies the write", func(harness.Write) bool { return false }, harness.Denial),
		Entry("if it goes down", func(harness.Write) bool { panic(http.ErrAbortHandler) }, "failed calling webhook"),
	)

	It("that denies a write halts the commit where told to, until it lets the write through", func() {
		var mended atomic.Bool
		e.Validate("deployments", func(write harness.Write) bool { return write.DryRun || mended.Load() })
		e.SetSpec(`{"rollout":{"onFailure":"Halt"}}`)
		e.Configure(bothCPUs)
		e.Await(v1alpha1.ReasonApplyFailed)
		cutDeadline(e)
		Expect(e.Await(v1alpha1.ReasonHalted)).To(ContainSubstring(harness.Denial))
		mended.Store(true)
		e.AwaitReady()
	})
})

package e2e_test

import (
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/test/harness"
	"github.com/calico-gitops/calico-gitops/test/testbed"
)

// deadline is long enough for a loaded machine to take one step of a rollout.
func deadline(e *harness.Env) { e.SetSpec(`{"rollout":{"progressDeadline":"6s"}}`) }

func patience(e *harness.Env) { e.SetSpec(`{"rollout":{"progressDeadline":"15m"}}`) }

// failNow cuts the deadline once a pod shows the cause.
func failNow(e *harness.Env, cause string) {
	GinkgoHelper()
	Eventually(e.PodProblems).Should(ContainElement(HaveField("Cause", ContainSubstring(cause))))
	cutDeadline(e)
}

// cutDeadline lets a rollout that does not advance fail, and then restores the deadline.
func cutDeadline(e *harness.Env) {
	GinkgoHelper()
	e.SetSpec(`{"rollout":{"progressDeadline":"2s"}}`)
	Eventually(e.Condition(v1alpha1.ConditionReady)).Should(HaveField("Reason", BeElementOf(v1alpha1.ReasonRollingBack, v1alpha1.ReasonRolledBack, v1alpha1.ReasonHalted)))
	patience(e)
}

func cpuOfPods(e *harness.Env) []string {
	var all []string
	for _, pod := range e.Pods("calico-node") {
		all = append(all, pod.Spec.Containers[0].Resources.Requests.Cpu().String())
	}
	return all
}

var _ = Describe("A rollout that fails", Ordered, ContinueOnFailure, func() {
	var e *harness.Env
	var good string

	BeforeAll(func() {
		e = newEnv(3)
		e.Install()
		good = e.Head
	})

	It("is rolled back without Git, and its pods are replaced", func() {
		behave("calico-node", "666m", testbed.ImagePullBackOff)
		e.Configure(cpu("666m"))
		gitDown(e)
		failNow(e, "ImagePullBackOff")
		Expect(e.Await(v1alpha1.ReasonRolledBack)).To(MatchRegexp(`calico-node-\w+ on node-\d \(ImagePullBackOff`))
		Expect(e.Status().LastAppliedRevision).To(HaveSuffix(good))
		Expect(e.Status().History[0]).To(And(HaveField("Revision", HaveSuffix(e.Head)), HaveField("Outcome", v1alpha1.ReasonRolledBack)))
		Expect(e.Condition(v1alpha1.ConditionHealthy)().Reason).To(Equal(v1alpha1.ReasonSucceeded))
		Expect(cpuOfPods(e)).To(ConsistOf("250m", "250m", "250m"))
		e.Git.Intercept(nil)
	})

	It("is not tried again after a restart, or with an unrelated change", func() {
		start := time.Now()
		e.Restart()
		e.Push(map[string]string{"README.md": "unrelated"})
		e.Await(v1alpha1.ReasonRolledBack)
		e.Configure(cpu("666m"), pool("disableBGPExport: true"))
		e.Await(v1alpha1.ReasonRolledBack)
		Expect(e.WritesSince(start)).To(BeEmpty())
	})

	It("is tried again on request", func() {
		cluster.SetPodBehaviour(nil)
		out, code := e.CLI("sync", "--retry", "--wait")
		Expect(code).To(BeZero(), out)
		Expect(cpuOfPods(e)).To(HaveEach("666m"))
	})

	It("gives way to a fix at once, however long the deadline", func() {
		behave("calico-node", "667m", testbed.CrashLoop)
		e.Configure(cpu("667m"))
		Eventually(cpuOfPods).WithArguments(e).Should(ContainElement("667m"))
		e.Configure(cpu("300m"))
		e.AwaitReady()
		Expect(e.Status().History[1].Outcome).To(Equal("Superseded"))
	})

	It("stays failed when a harmless commit follows it, and a fix then goes ahead unaided", func() {
		good = e.Head
		behave("calico-node", "668m", testbed.CrashLoop)
		e.Configure(cpu("668m"))
		e.Configure(cpu("668m"), pool("disableBGPExport: true"))
		failNow(e, "CrashLoopBackOff")
		e.Await(v1alpha1.ReasonRolledBack)
		Expect(e.Status().LastAppliedRevision).To(HaveSuffix(good))
		e.Configure(cpu("310m"))
		e.AwaitReady()
	})

	It("names a pod that has no room", func() {
		e.Configure("autoScaling: {resources: {node: {cpu: 310m}, kubeControllers: {cpu: '100'}}}")
		failNow(e, "no room to schedule")
		Expect(e.Await(v1alpha1.ReasonRolledBack)).To(ContainSubstring("no room to schedule"))
	})

	It("halts where told to, goes on repairing drift, and carries on once the cause is fixed", func() {
		e.SetSpec(`{"rollout":{"onFailure":"Halt"}}`)
		behave("calico-node", "669m", testbed.FailingProbe)
		e.Configure(cpu("669m"))
		failNow(e, "readiness probe")
		e.Restart()
		e.Trigger()
		Expect(e.Await(v1alpha1.ReasonHalted)).To(ContainSubstring("readiness probe"))
		e.Delete(harness.Pool)
		Eventually(e.Exists).WithArguments(harness.Pool).Should(BeTrue())
		Expect(e.Field(harness.CalicoNode, nodeCPU)).To(Equal("669m"))
		cluster.SetPodBehaviour(nil)
		e.AwaitReady()
		e.SetSpec(`{"rollout":{"onFailure":"Rollback"}}`)
	})

	It("halts a minor upgrade, and says why", func() {
		behave("calico-node", "v3.32.1", testbed.CrashLoop)
		approve(e, "version: v3.32.1", cpu("669m"))
		failNow(e, "CrashLoopBackOff")
		Expect(e.Await(v1alpha1.ReasonHalted)).To(ContainSubstring("rewrites stored data"))
		Expect(e.Field(harness.KubeControllers, ".spec.template.spec.containers[0].image")).To(HaveSuffix("v3.31.7"))
		cluster.SetPodBehaviour(nil)
		e.AwaitReady()
		Expect(e.Field(harness.KubeControllers, ".spec.template.spec.containers[0].image")).To(HaveSuffix("v3.32.1"))
	})
})

var _ = Describe("Health", func() {
	It("never fails a rollout that advances, though it outlasts the deadline", func() {
		e := newEnv(5)
		e.Install()
		deadline(e)
		holdNew(e, "calico-node")
		e.Configure(cpu("300m"))
		for range 5 {
			Consistently(e.Condition(v1alpha1.ConditionReady), 1500*time.Millisecond).Should(HaveField("Reason", v1alpha1.ReasonProgressing))
			holdNew(e, "calico-node")
		}
		cluster.SetPodBehaviour(nil)
		e.AwaitReady()

		By("calling an autoscaler's rollout unhealthy only after the deadline, and leaving it alone")
		holdNew(e, "calico-node")
		start := time.Now()
		e.Patch(harness.CalicoNode, "cpvpa", `{"spec":{"template":{"spec":{"containers":[{"name":"calico-node","resources":{"requests":{"memory":"150Mi"}}}]}}}}`)
		e.Await(v1alpha1.ReasonProgressing)
		Expect(e.Await(v1alpha1.ReasonUnhealthy)).To(MatchRegexp(`0 of 5 pods.* on node-\d`))
		Expect(e.WritesSince(start)).To(BeEmpty())
	})

	It("rolls past a node that was dead before, one node at a time, and names it", func() {
		e := newEnv(4)
		e.Install("autoScaling: {mode: static}")
		dead := e.Pods("calico-kube-controllers")[0].Spec.NodeName
		Expect(cluster.KillNode(e.Ctx, dead)).To(Succeed())
		Eventually(e.Status).Should(HaveField("Rollout.DeadNodes", ConsistOf(dead)))
		var mostDown atomic.Int32
		holdNew(e, "calico-node")
		e.Configure("autoScaling: {mode: static, resources: {node: {cpu: 300m}, kubeControllers: {cpu: 20m}, typha: {cpu: 210m}}}")
		Eventually(func() string {
			down := int32(3)
			for _, pod := range e.Pods("calico-node") {
				if pod.Spec.NodeName != dead && pod.Status.Phase == corev1.PodRunning {
					down--
				}
			}
			mostDown.Store(max(mostDown.Load(), down))
			holdNew(e, "calico-node")
			return e.Condition(v1alpha1.ConditionReady)().Message
		}).WithPolling(300 * time.Millisecond).Should(HaveSuffix("is applied and healthy"))
		Expect(mostDown.Load()).To(BeEquivalentTo(1))
		Expect(cpuOfPods(e)).To(HaveEach("300m"))
	})

	It("blames the change for a node that dies during it", func() {
		e := newEnv(3)
		e.Install()
		holdNew(e, "calico-node")
		e.Configure(cpu("300m"))
		var victim string
		Eventually(func() string {
			if problems := e.PodProblems(); len(problems) > 0 && problems[0].Pod != "" {
				victim = problems[0].Node
			}
			return victim
		}).ShouldNot(BeEmpty())
		Expect(cluster.KillNode(e.Ctx, victim)).To(Succeed())
		cluster.SetPodBehaviour(nil)
		Eventually(e.Status).Should(HaveField("Rollout.DeadNodes", ConsistOf(victim)))
		e.AwaitIdle()
		Expect(strings.Count(fmt.Sprint(cpuOfPods(e)), "300m")).To(Equal(1))
		failNow(e, "")
		Expect(e.Condition(v1alpha1.ConditionReady)().Message).To(ContainSubstring(victim))
		Eventually(e.Field).WithArguments(harness.CalicoNode, nodeCPU).Should(Equal("250m"))
	})

	It("finishes an upgrade on one node, in spite of typha's host port", func() {
		e := newEnv(1)
		e.Install()
		approve(e, "version: v3.32.1")
		e.AwaitReady()
		Expect(e.Pods("calico-typha")).To(HaveExactElements(HaveField("Spec.Containers", HaveEach(HaveField("Image", HaveSuffix("v3.32.1"))))))

		By("refusing the way back")
		e.Configure()
		Expect(e.Await(v1alpha1.ReasonForbiddenChange)).To(ContainSubstring("Downgrades"))
	})

	It("clears NetworkUnavailable under Canal, only once that node's agent is ready", func() {
		const condition = `.status.conditions[?(@.type=="NetworkUnavailable")].status`
		e := newEnv(1)
		node := harness.Ref{APIVersion: "v1", Kind: "Node", Name: "node-1"}
		e.Kubectl("patch", "node", "node-1", "--subresource=status", "-p", `{"status":{"conditions":[{"type":"NetworkUnavailable","status":"True","reason":"NoRouteCreated"}]}}`)
		behave("canal", "", testbed.FailingProbe)
		e.Commit(settings("provider: canal"))
		e.Start()
		e.CreateSync("calico", nil)
		Eventually(e.Status).Should(HaveField("Rollout", And(Not(BeNil()), HaveField("Problems", ContainElement(HaveField("Cause", ContainSubstring("readiness")))))))
		Expect(e.Field(node, condition)).To(Equal("True"))
		cluster.SetPodBehaviour(nil)
		Eventually(e.Field).WithArguments(node, condition).Should(Equal("False"))
	})
})

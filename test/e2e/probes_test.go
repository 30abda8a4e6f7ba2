package e2e_test

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/calico-gitops/calico-gitops/api/probe"
	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/test/harness"
	"github.com/calico-gitops/calico-gitops/test/testbed"
)

var probeNodes = flag.Int("probe-nodes", 12, "the nodes on which the probes' cost is counted")

// simulateProbes returns what makes the checks of one kind fail, or with "" none.
func simulateProbes(e *harness.Env) (fail func(probe.Kind)) {
	GinkgoHelper()
	var failing atomic.Value
	stop, err := cluster.SimulateProbes(e.Ctx, func(_ string, check probe.Check) bool { return failing.Load() == check.Kind })
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(stop)
	return func(kind probe.Kind) { failing.Store(kind) }
}

func probeObjects(e *harness.Env) string {
	const kinds = "daemonsets,services,endpointslices,nodeprobes,networkpolicies.crd.projectcalico.org,tiers.crd.projectcalico.org"
	return e.Kubectl("get", kinds, "-n", harness.Namespace, "-o", "name")
}

var _ = Describe("Probes", func() {
	It("are off until asked for; then a loss is rolled back from the canary, and keeps Ready from being True", func() {
		e := newQuickEnv(3)
		fail := simulateProbes(e)
		e.Install()
		Expect(e.Condition(v1alpha1.ConditionConnected)()).To(BeZero())
		Expect(probeObjects(e)).To(BeEmpty())

		e.SetSpec(`{"probes":{"enabled":true},"rollout":{"canary":{"soak":"1h"}}}`)
		before := e.PodNames("calico-node")
		e.Configure(cpu("300m"))
		Eventually(cpuOfPods).WithArguments(e).Should(ContainElement("300m"))
		Eventually(e.Condition(v1alpha1.ConditionConnected)).Should(HaveField("Status", metav1.ConditionTrue))
		Expect(e.Status().Plan).To(And(HaveField("StageName", "canary-nodes"), HaveField("CanaryNodes", ConsistOf("node-1"))))
		Expect(e.Status().Unmanaged).To(BeEmpty())

		fail(probe.PodUDP)
		Expect(e.Await(v1alpha1.ReasonRollingBack)).To(ContainSubstring("node-1 to node-2 (PodUDP: no answer)"))
		Eventually(e.Status).Should(HaveField("Probes.Failures", ContainElement(And(
			HaveField("From", "node-3"), HaveField("To", "node-1"), HaveField("Check", "PodUDP"), HaveField("Lost", true)))))
		Eventually(e.Events).Should(ContainElement(HavePrefix("ConnectionLost: lost connections: node-")))
		fail("")
		e.Await(v1alpha1.ReasonRolledBack)
		untouched := slices.DeleteFunc(e.PodNames("calico-node"), func(name string) bool { return !slices.Contains(before, name) })
		Expect(untouched).To(HaveLen(2))

		By("losing a connection once the commit is reverted, and restarting the controller")
		e.Configure()
		e.AwaitReady()
		fail(probe.Service)
		e.Await(v1alpha1.ReasonConnectionLost)
		e.Restart()
		e.Trigger()
		Consistently(e.Condition(v1alpha1.ConditionReady)).ShouldNot(HaveField("Status", metav1.ConditionTrue))
		e.Await(v1alpha1.ReasonConnectionLost)
		fail("")
		e.AwaitReady()

		By("turning them off while no controller runs")
		e.Controller.Kill()
		e.Kubectl("patch", "nsync", "calico", "-n", harness.Namespace, "--type=merge", `--patch={"spec":{"probes":null}}`)
		e.Start()
		Eventually(probeObjects).WithArguments(e).Should(BeEmpty())
		Eventually(e.Status).Should(HaveField("Probes", BeNil()))
		Expect(e.Condition(v1alpha1.ConditionConnected)()).To(BeZero())
	})

	It("hold a commit, and say why, while they may not run, cannot start, or find its path blocked", func() {
		e := newQuickEnv(2)
		simulateProbes(e)(probe.NodeUDP)
		e.Install()
		restore := e.Revoke(harness.Namespace, "daemonsets.apps", "patch")
		e.SetSpec(`{"probes":{"enabled":true}}`)
		start := time.Now()
		approve(e, "felix: {vxlanPort: 4790}")
		Expect(e.Await(v1alpha1.ReasonWaitingForCondition)).To(ContainSubstring("the probes cannot run: write DaemonSet/calico-gitops/calico-gitops-probe-pod"))

		cluster.SetPodBehaviour(func(pod *corev1.Pod) testbed.Behaviour {
			if pod.Spec.NodeName == "node-2" && strings.HasPrefix(pod.Name, "calico-gitops-probe-pod") {
				return testbed.ImagePullBackOff
			}
			return testbed.Ready
		})
		restore()
		Eventually(e.Condition(v1alpha1.ConditionConnected)).Should(And(
			HaveField("Status", metav1.ConditionUnknown), HaveField("Message", MatchRegexp("node-2 .*ImagePullBackOff"))))

		cluster.SetPodBehaviour(nil)
		Expect(e.Await(v1alpha1.ReasonPreflightFailed)).To(MatchRegexp(`does not carry UDP 4790 \(VXLAN\) from node-\d to node-\d`))
		Expect(e.WritesSince(start)).To(HaveEach("patch tiers/calico-gitops-probes"))
		out, code := e.CLI("sync", "--wait")
		Expect(code).To(Equal(1), out)
		Expect(out).To(ContainSubstring("NodeUDP 4790 has failed"))
	})

	It("give a Felix setting to the canary alone, and halt a minor upgrade there", func() {
		e := newQuickEnv(3)
		fail := simulateProbes(e)
		e.Install()
		e.SetSpec(`{"probes":{"enabled":true},"rollout":{"canary":{"soak":"1h"}}}`)
		canary := harness.Calico("FelixConfiguration", "node.node-1")
		e.Configure("felix: {logSeverityScreen: Debug}")
		Eventually(e.Exists).WithArguments(canary).Should(BeTrue())
		Expect(e.Field(canary, ".spec.logSeverityScreen")).To(Equal("Debug"))
		fail(probe.PodTCP)
		e.Await(v1alpha1.ReasonRollingBack)
		fail("")
		e.Await(v1alpha1.ReasonRolledBack)
		Expect(e.Exists(canary)).To(BeFalse())
		Expect(e.Field(harness.Felix, ".spec.logSeverityScreen")).To(Equal("Info"))

		upgraded := func() []corev1.Pod {
			return slices.DeleteFunc(e.Pods("calico-node"), func(pod corev1.Pod) bool { return !strings.HasSuffix(pod.Spec.Containers[0].Image, "v3.32.1") })
		}
		approve(e, "version: v3.32.1")
		Eventually(upgraded).Should(HaveLen(1))
		fail(probe.PodTCP)
		Expect(e.Await(v1alpha1.ReasonHalted)).To(ContainSubstring("lost connections"))
		e.AwaitIdle()
		Expect(upgraded()).To(HaveExactElements(HaveField("Spec.NodeName", "node-1")))
	})

	It("cost each node the same, however many there are", func() {
		SetDefaultEventuallyTimeout(90*time.Second + time.Duration(*probeNodes)*time.Second)
		DeferCleanup(SetDefaultEventuallyTimeout, 90*time.Second)
		e := newQuickEnv(0)
		for i := range *probeNodes {
			e.AddNode(testbed.Node{Name: fmt.Sprint("node-", i), Labels: map[string]string{corev1.LabelTopologyZone: fmt.Sprint("zone-", i%3)}})
		}
		simulateProbes(e)
		e.Install()
		e.SetSpec(`{"probes":{"enabled":true}}`)
		start := time.Now()
		e.Configure("typha: {replicas: 2}", "kubeControllers: {hostNetwork: true}")
		e.AwaitReady()
		took, status := time.Since(start), e.Status().Probes

		answers, err := cluster.Requests(testbed.ProbeUser)
		Expect(err).NotTo(HaveOccurred())
		perNode := float64(len(e.RequestsSince(start))+len(answers)) / float64(*probeNodes)
		checks := float64(status.Checks) / float64(*probeNodes)
		AddReportEntry("a verified rollout", fmt.Sprintf("%d nodes: %.1f checks and %.1f requests a node, %s", *probeNodes, checks, perNode, took.Round(time.Second)))
		Expect(status.Reporting).To(BeEquivalentTo(*probeNodes))
		Expect(checks).To(BeNumerically("<=", 20))
		Expect(perNode).To(BeNumerically("<=", 25))
	})
})

package faults_test

import (
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/test/gitserver"
	"github.com/calico-gitops/calico-gitops/test/harness"
	"github.com/calico-gitops/calico-gitops/test/testbed"
)

var _ = Describe("A gate that cannot be read", Ordered, ContinueOnFailure, func() {
	const ipip = "ipPools: [{name: pods, cidr: 10.244.0.0/16, encapsulation: IPIP}]"
	var e *harness.Env
	var between *proxy

	BeforeAll(func() {
		e = harness.New(cluster, 1, gitserver.Options{})
		between = newProxy(e.Kubeconfig, func(*call) {})
		e.Kubeconfig = between.kubeconfig
		e.Install(ipip)
	})

	restart := func() { e.Restart() }
	cutWatches := func() { between.cutWatches() }
	cannotRead := func(resource string) OmegaMatcher {
		return HaveField("Message", And(ContainSubstring(resource), MatchRegexp("forbidden|cannot")))
	}

	DescribeTable("stays closed, and status says why", func(resource string, loseSight func()) {
		cluster.SetPodBehaviour(nil)
		e.Configure(ipip)
		e.AwaitReady()

		By("stopping where typha waits for the nodes to leave it")
		old := e.PodNames("calico-node")
		cluster.SetPodBehaviour(func(pod *corev1.Pod) testbed.Behaviour {
			if pod.Labels["k8s-app"] == "calico-node" {
				return testbed.Hold
			}
			return testbed.Ready
		})
		e.Configure(ipip, "typha: {enabled: false}")
		Eventually(e.PodNames).WithArguments("calico-node").Should(And(HaveLen(1), Not(Equal(old))))
		start := e.AwaitIdle()

		restore := e.Revoke("", resource, "list", "watch")
		loseSight()
		Eventually(e.Condition(v1alpha1.ConditionReady)).Should(cannotRead(resource))
		cluster.SetPodBehaviour(nil)
		e.Kubectl("-n", "kube-system", "rollout", "status", "daemonset/calico-node", "--timeout=90s")
		e.Trigger()
		e.Trigger()
		Expect(e.WritesSince(start)).To(BeEmpty())
		Expect(e.Exists(harness.Typha)).To(BeTrue())
		Expect(e.Condition(v1alpha1.ConditionHealthy)().Status).NotTo(Equal(metav1.ConditionTrue))
		Expect(e.Condition(v1alpha1.ConditionReady)()).To(cannotRead(resource))

		restore()
		e.AwaitReady()
		Expect(e.Exists(harness.Typha)).To(BeFalse())
	},
		Entry("for pods, after a restart", "pods", restart),
		Entry("for pods, once the watches end", "pods", cutWatches),
		Entry("for nodes, after a restart", "nodes", restart),
	)

	It("is not judged by what was last seen, when that was healthy", func() {
		e.Kubectl("patch", "node", "node-1", "--subresource=status", "-p",
			`{"status":{"conditions":[{"type":"NetworkUnavailable","status":"False","reason":"CalicoIsUp"}]}}`)
		e.Configure("typha: {enabled: false}")
		e.Configure("typha: {enabled: false}", `approvals: ["`+strings.Join(e.Held(), `", "`)+`"]`)
		Expect(e.Await(v1alpha1.ReasonWaitingForCondition)).To(ContainSubstring("tunnel address"))
		Eventually(e.Condition(v1alpha1.ConditionHealthy)).Should(HaveField("Status", metav1.ConditionTrue))

		restore := e.Revoke("", "nodes", "list", "watch")
		cutWatches()
		Eventually(e.Condition(v1alpha1.ConditionReady)).Should(cannotRead("nodes"))
		e.Kubectl("annotate", "node", "node-1", "projectcalico.org/IPv4VXLANTunnelAddr=198.19.224.1")
		e.Trigger()
		Expect(e.Field(harness.Pool, ".spec.ipipMode")).To(Equal("Always"))
		Expect(e.Condition(v1alpha1.ConditionHealthy)().Status).NotTo(Equal(metav1.ConditionTrue))

		restore()
		Eventually(e.Field).WithArguments(harness.Pool, ".spec.vxlanMode").Should(Equal("Always"))
	})
})

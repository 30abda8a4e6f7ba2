package faults_test

import (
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
	var e *harness.Env
	var between *proxy

	BeforeAll(func() {
		e = harness.New(cluster, 1, gitserver.Options{})
		between = newProxy(e.Kubeconfig, func(*call) {})
		e.Kubeconfig = between.kubeconfig
		e.Install()
	})

	restart := func() { e.Restart() }
	cutWatches := func() { between.cutWatches() }

	DescribeTable("stays closed, and status says why", func(resource string, loseSight func()) {
		cluster.SetPodBehaviour(nil)
		e.Configure()
		e.AwaitReady()

		By("stopping where typha waits for the nodes to leave it")
		old := e.PodNames("calico-node")
		cluster.SetPodBehaviour(func(pod *corev1.Pod) testbed.Behaviour {
			if pod.Labels["k8s-app"] == "calico-node" {
				return testbed.Hold
			}
			return testbed.Ready
		})
		e.Configure("typha: {enabled: false}")
		Eventually(e.PodNames).WithArguments("calico-node").Should(And(HaveLen(1), Not(Equal(old))))
		start := e.AwaitIdle()

		restore := e.Revoke("", resource, "list", "watch")
		loseSight()
		unreadable := HaveField("Message", And(ContainSubstring(resource), MatchRegexp("forbidden|cannot")))
		Eventually(e.Condition(v1alpha1.ConditionReady)).Should(unreadable)
		cluster.SetPodBehaviour(nil)
		e.Kubectl("-n", "kube-system", "rollout", "status", "daemonset/calico-node", "--timeout=90s")
		e.Trigger()
		e.Trigger()
		Expect(e.WritesSince(start)).To(BeEmpty())
		Expect(e.Exists(harness.Typha)).To(BeTrue())
		Expect(e.Condition(v1alpha1.ConditionHealthy)().Status).NotTo(Equal(metav1.ConditionTrue))
		Expect(e.Condition(v1alpha1.ConditionReady)()).To(unreadable)

		restore()
		e.AwaitReady()
		Expect(e.Exists(harness.Typha)).To(BeFalse())
	},
		Entry("for pods, after a restart", "pods", restart),
		Entry("for pods, once the watches end", "pods", cutWatches),
		Entry("for nodes, after a restart", "nodes", restart),
		Entry("for nodes, once the watches end", "nodes", cutWatches),
	)
})

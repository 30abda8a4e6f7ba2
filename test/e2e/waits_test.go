package e2e_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/test/harness"
	"github.com/calico-gitops/calico-gitops/test/testbed"
)

var _ = Describe("A stage's wait", func() {
	It("leaves out the nodes that calico-node is not meant for", func() {
		const selector = "node: {nodeSelector: {network: calico}}"
		e := newQuickEnv(0)
		e.AddNode(testbed.Node{Name: "linux", Labels: map[string]string{"network": "calico"}})
		e.AddNode(testbed.Node{Name: "windows", Labels: map[string]string{"network": "calico", corev1.LabelOSStable: "windows"}})
		e.AddNode(testbed.Node{Name: "unselected"})
		e.Install(selector, pool("encapsulation: IPIP"))

		approve(e, selector)
		Eventually(e.Exists).WithArguments(harness.Calico("IPPool", "calico-gitops-tunnels-ipv4")).Should(BeTrue())
		e.Kubectl("annotate", "node", "linux", "projectcalico.org/IPv4VXLANTunnelAddr=198.19.224.1")
		Eventually(func() string {
			Expect(e.Condition(v1alpha1.ConditionReady)().Message).NotTo(Or(ContainSubstring("windows"), ContainSubstring("unselected")))
			return e.Field(harness.Pool, ".spec.vxlanMode")
		}).Should(Equal("Always"))
		e.Kubectl("annotate", "node", "linux", "--overwrite", "projectcalico.org/IPv4VXLANTunnelAddr=10.244.0.1")
		e.AwaitReady()
		Expect(e.Field(harness.CalicoConfig, backend)).To(Equal("vxlan"))
	})

	It("stalls at the deadline, and goes on once it is met", func() {
		e := newQuickEnv(2)
		e.Install("ipam: host-local", pool("encapsulation: IPIP"))
		setRoute(e, "node-1", "False", "RouteCreated")
		setRoute(e, "node-2", "True", "NoRouteCreated")
		approve(e, "ipam: host-local", "backend: none", pool("encapsulation: None"))
		Expect(e.Await(v1alpha1.ReasonWaitingForCondition)).To(ContainSubstring("node-2"))
		awaitStalledWait(e)
		Expect(e.Field(harness.Pool, ".spec.ipipMode")).To(Equal("Always"))

		setRoute(e, "node-2", "False", "RouteCreated")
		Eventually(e.Field).WithArguments(harness.Pool, ".spec.ipipMode").Should(Equal("Never"))
		Eventually(e.Condition(v1alpha1.ConditionStalled)).Should(BeZero())
	})
})

//go:build linux

package calico_test

import (
	"fmt"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/calico-gitops/calico-gitops/test/calico/lab"
)

// These patches make the fourth node count as the eleventh or the hundredth would.
const (
	smallLadder = `patches:
  - patch: |
      apiVersion: v1
      kind: ConfigMap
      metadata: {name: calico-typha-horizontal-autoscaler, namespace: kube-system}
      data: {ladder: '{"nodesToReplicas": [[1, 1], [3, 2], [4, 3]]}'}
`
	smallSteps = smallLadder + `  - patch: |
      apiVersion: v1
      kind: ConfigMap
      metadata: {name: calico-node-vertical-autoscaler, namespace: kube-system}
      data: {node-autoscaler: '{"calico-node": {"requests": {"memory": {"base": "50Mi", "step": "70Mi", "nodesPerStep": 3}}}}'}
`
)

var _ = Describe("the autoscalers", Label("autoscalers"), Ordered, func() {
	// BIRD restarts with calico-node, so a careless restart would show here first.
	proportional := defaults.encapsulation("None")
	var g *gitOps
	var pods []lab.Endpoint

	// The proportional autoscaler writes 120Mi as 125829120.
	bytes := func(quantity string) int64 { return new(resource.MustParse(quantity)).Value() }
	// expectMemory waits until every pod of a workload asks for that much.
	expectMemory := func(app, request string) {
		GinkgoHelper()
		Eventually(g.ctx, g.field).WithArguments(".items[*].spec.containers[0].resources.requests.memory", "pods", "--selector=k8s-app="+app).
			WithTimeout(installTimeout).WithPolling(2 * time.Second).
			Should(WithTransform(strings.Fields, HaveEach(WithTransform(bytes, Equal(bytes(request))))))
		g.awaitRollouts()
	}
	expectTyphas := func(count string) {
		GinkgoHelper()
		Eventually(g.ctx, g.field).WithArguments(".status.readyReplicas", "deployment/calico-typha").WithPolling(2 * time.Second).Should(Equal(count))
	}
	expectNoLoss := func(name string, change func()) {
		GinkgoHelper()
		g.expectNoLoss(name, pods, change)
		g.expectUntroubled()
	}

	BeforeAll(func() {
		g = newSite(sharedContext(), proportional).startController()
		g.kustomization = smallSteps
		g.deploy(proportional)
		expectMemory("calico-node", "120Mi")
		expectMemory("calico-typha", "250Mi")
		expectTyphas("2")
		pods = g.startPods("web")
	})

	It("follow a node that joins", SpecTimeout(15*time.Minute), func(SpecContext) {
		expectNoLoss("a node joins, and the autoscalers follow", func() {
			g.addNode(lab.FirstSubnet)
			expectTyphas("3")
			expectMemory("calico-node", "190Mi")
		})
	})

	It("hand over to fixed requests", SpecTimeout(15*time.Minute), func(SpecContext) {
		g.kustomization = smallLadder
		expectNoLoss("proportional to static", func() {
			Expect(g.deploy(proportional.with("autoScaling", "{mode: static}"))).To(BeEmpty())
			expectMemory("calico-node", "100Mi")
			expectMemory("calico-typha", "100Mi")
		})
		Expect(g.field(".items[*].metadata.name", "deployments")).NotTo(ContainSubstring("vertical"))
		expectTyphas("3")
	})

	It("hand over to VPA, which applies a recommendation", SpecTimeout(15*time.Minute), func(SpecContext) {
		skipWithoutImage(lab.VPAAdmissionImage)
		skipWithoutImage(lab.VPAUpdaterImage)
		Expect(g.StartVPA(g.ctx)).To(Succeed())
		g.kubectl("rollout", "status", "--timeout=2m", "--namespace=vpa", "deployment/vpa")
		expectNoLoss("static to VPA, with evictions", func() {
			Expect(g.deploy(proportional.with("autoScaling", "{mode: vpa}"))).To(BeEmpty())
			for _, app := range []string{"calico-node", "calico-typha"} {
				g.recommend(app, "{cpu: 200m, memory: 333Mi}")
			}
			expectMemory("calico-node", "333Mi")
			expectMemory("calico-typha", "333Mi")
		})
		Expect(g.field(".spec.template.spec.containers[0].resources.requests.memory", "daemonset/calico-node")).To(Equal("100Mi"))
	})

	It("take over again", SpecTimeout(15*time.Minute), func(SpecContext) {
		g.kustomization = smallSteps
		expectNoLoss("back to proportional", func() {
			Expect(g.deploy(proportional)).To(BeEmpty())
			expectMemory("calico-node", "190Mi")
			expectMemory("calico-typha", "250Mi")
		})
	})
})

// recommend writes what VPA's recommender would, for the container that has the name of its workload.
func (s *site) recommend(app, resources string) {
	GinkgoHelper()
	s.kubectl("patch", "--namespace=kube-system", "verticalpodautoscaler/"+app, "--subresource=status", "--type=merge", fmt.Sprintf(
		"--patch=status: {recommendation: {containerRecommendations: [{containerName: %s, target: %[2]s, lowerBound: %[2]s, upperBound: %[2]s}]}}", app, resources))
}

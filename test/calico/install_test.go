//go:build linux

package calico_test

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/calico-gitops/calico-gitops/test/calico/lab"
)

var _ = It("on a cluster with no CNI, install leads to ready nodes, DNS and Services", SpecTimeout(15*time.Minute), func(ctx SpecContext) {
	skipWithoutImage(lab.DNSImage)
	g := newSite(ctx, defaults).startGit()
	Expect(g.StartDNS(ctx)).To(Succeed())
	Eventually(ctx, g.nodeReadiness).Should(HaveEach(And(
		HaveField("Status", corev1.ConditionFalse), HaveField("Message", ContainSubstring("cni plugin not initialized")))))

	By("installing, and nothing else")
	hash := g.commitFile(defaults)
	g.installController("--wait")
	Expect(ready(g.awaitCommit(hash))).To(HaveField("Status", metav1.ConditionTrue))
	Eventually(ctx, g.nodeReadiness).Should(And(HaveLen(3), HaveEach(HaveField("Status", corev1.ConditionTrue))))

	By("giving the pod on the last node a Service")
	pods := g.startPods("web", "serve", "8080")
	g.kubectl("expose", "pod", "web-node-3", "--name=shop", "--port=80", "--target-port=8080")
	clusterIP := g.kubectl("get", "service", "shop", "--output=jsonpath={.spec.clusterIP}")

	By("reaching it by name from every node")
	for _, pod := range pods {
		Eventually(ctx, g.inPod).WithArguments("web-"+pod.Node, "resolve", "shop").Should(Equal(clusterIP))
	}
	for _, pod := range pods[:2] {
		Eventually(ctx, g.inPod).WithArguments("web-"+pod.Node, "get", "http://shop").Should(Equal("web-node-3 answers " + pod.IP.String()))
	}

	By("reaching it from the API server, as a webhook is reached")
	Expect(g.kubectl("get", "--raw", "/api/v1/namespaces/default/services/shop:80/proxy/")).To(HavePrefix("web-node-3 answers "))
	g.expectUntroubled()
})

// nodeReadiness returns each node's Ready condition.
func (s *site) nodeReadiness() (conditions []corev1.NodeCondition, err error) {
	var nodes corev1.NodeList
	err = s.Client.List(s.ctx, &nodes)
	for _, node := range nodes.Items {
		for _, condition := range node.Status.Conditions {
			if condition.Type == corev1.NodeReady {
				conditions = append(conditions, condition)
			}
		}
	}
	return conditions, err
}

// inPod runs lab.WorkloadProgram in a pod of startPods.
func (s *site) inPod(name string, args ...string) (string, error) {
	return s.Kubectl(s.ctx, append([]string{"exec", name, "--", lab.WorkloadProgram}, args...)...)
}

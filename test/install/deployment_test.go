package install_test

import (
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/calico-gitops/calico-gitops/test/testbed"
)

// running lists the controller's ready pods as "node image".
func running() (found []string) {
	GinkgoHelper()
	var pods corev1.PodList
	Expect(cluster.Client.List(ctx, &pods, client.InNamespace(namespace))).To(Succeed())
	for _, pod := range pods.Items {
		if slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
			return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
		}) {
			found = append(found, pod.Spec.NodeName+" "+pod.Spec.Containers[0].Image)
		}
	}
	return found
}

func taints(keys ...string) (list []corev1.Taint) {
	for _, key := range keys {
		list = append(list, corev1.Taint{Key: key, Effect: corev1.TaintEffectNoSchedule})
	}
	return list
}

func expectRolledOut() {
	GinkgoHelper()
	Expect(kubectl("-n", namespace, "rollout", "status", "deployment/calico-gitops", "--timeout=2m")).To(ContainSubstring("successfully rolled out"))
}

var _ = Describe("the controller's Deployment", func() {
	It("starts on two nodes of a cluster that has no network yet, and needs nothing that runs on one", func() {
		emptyCluster(
			testbed.Node{Name: "control", NotReady: true, Taints: taints("node-role.kubernetes.io/control-plane", corev1.TaintNodeNetworkUnavailable)},
			testbed.Node{Name: "worker", NotReady: true, Taints: taints("node.cloudprovider.kubernetes.io/uninitialized", corev1.TaintNodeNetworkUnavailable)},
			testbed.Node{Name: "cordoned", NotReady: true, Taints: taints(corev1.TaintNodeUnschedulable)},
		)
		must(cluster.InstallController(ctx))
		expectRolledOut()
		Expect(running()).To(ConsistOf("control calico-gitops:dev", "worker calico-gitops:dev"))
		Expect(deployment().Spec.Template.Spec).To(And(HaveField("HostNetwork", true), HaveField("DNSPolicy", corev1.DNSDefault)))
		Expect(kubectl("get", "-n", namespace, "-o=name", "services,validatingwebhookconfigurations,mutatingwebhookconfigurations")).To(BeEmpty())
	})

	It("is non-root, with no privilege and a read-only root", func() {
		emptyCluster()
		must(cluster.InstallController(ctx))
		pod := deployment().Spec.Template.Spec
		Expect(pod.SecurityContext.RunAsNonRoot).To(HaveValue(BeTrue()))
		Expect(pod.Containers[0].SecurityContext).To(Equal(&corev1.SecurityContext{
			AllowPrivilegeEscalation: new(false), ReadOnlyRootFilesystem: new(true), Capabilities: &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
		}))
		Expect(pod.Containers[0].Args).To(ContainElement("--work-dir=" + pod.Containers[0].VolumeMounts[0].MountPath))
	})

	Context("on one node, whose ports the old pod holds", func() {
		BeforeEach(func() { emptyCluster(testbed.Node{Name: "only", NotReady: true}) })

		It("upgrades although the second replica has nowhere to run", func() {
			must(cluster.InstallController(ctx))
			Eventually(running).Should(ConsistOf("only calico-gitops:dev"))
			kubectl("-n", namespace, "set", "image", "deployment/calico-gitops", "controller=cg:v2")
			Eventually(running).Should(ConsistOf("only cg:v2"))

			By("and install does not wait for that replica")
			exits(0, "install", "--replicas", "2", "--image", "cg:v3", "--wait")
			Expect(running()).To(ConsistOf("only cg:v3"))
		})

		It("finishes kubectl rollout status with config/single-node", func() {
			kubectl("apply", "--server-side", "--validate=false", "-k", "../../config/single-node")
			expectRolledOut()
			kubectl("-n", namespace, "set", "image", "deployment/calico-gitops", "controller=cg:v2")
			expectRolledOut()
			Expect(running()).To(ConsistOf("only cg:v2"))
		})

		It("gets one replica from install, and a standby once there is a second node", func() {
			Expect(exits(0, "install", "--image", "cg:v1")).To(ContainSubstring("no standby"))
			expectRolledOut()
			Expect(cluster.AddNodes(ctx, testbed.Node{Name: "second"})).To(Succeed())
			exits(0, "install", "--image", "cg:v2")
			expectRolledOut()
			Expect(running()).To(ConsistOf("only cg:v2", "second cg:v2"))
		})
	})

	It("upgrades past a dead node", func() {
		emptyCluster(twoNodes...)
		exits(0, "install", "--image", "cg:v1")
		expectRolledOut()
		Expect(cluster.KillNode(ctx, "b")).To(Succeed())
		exits(0, "install", "--image", "cg:v2", "--wait")
		Expect(running()).To(ConsistOf("a cg:v2"))
	})

	It("has install --wait give up and name the cause", func() {
		emptyCluster(testbed.Node{Name: "a", Taints: taints("dedicated")})
		cluster.SetPodBehaviour(func(*corev1.Pod) testbed.Behaviour { return testbed.ImagePullBackOff })
		failure := func(flags ...string) string {
			return exits(1, append([]string{"install", "--wait", "--timeout=2s"}, flags...)...)
		}
		Eventually(failure).Should(And(ContainSubstring("with --tolerate"), MatchRegexp("not running after 2s: .*Unschedulable")))
		Eventually(failure).WithArguments("--tolerate=dedicated").Should(MatchRegexp("not running after 2s: .*ImagePullBackOff"))
	})
})

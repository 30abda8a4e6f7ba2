package testbed_test

import (
	"context"
	"fmt"
	"net/http"
	"path/filepath"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/calico-gitops/calico-gitops/test/testbed"
)

var _ = Describe("a cluster with workloads", Ordered, ContinueOnFailure, func() {
	var cluster *testbed.Cluster
	ctx := context.Background()

	BeforeAll(func() {
		var err error
		cluster, err = testbed.Start(ctx, testbed.Options{Workloads: true, Audit: true})
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(cluster.Stop)
	})
	AfterEach(func() { Expect(cluster.Reset(ctx)).To(Succeed()) })

	kubectl := func(args ...string) string {
		GinkgoHelper()
		out, err := cluster.Kubectl(ctx, args...)
		Expect(err).NotTo(HaveOccurred())
		return out
	}
	addNodes := func(count int) {
		GinkgoHelper()
		nodes := make([]testbed.Node, count)
		for i := range nodes {
			nodes[i].Name = fmt.Sprint("node-", i)
		}
		Expect(cluster.AddNodes(ctx, nodes...)).To(Succeed())
	}
	create := func(name string, spec corev1.PodSpec) func() (corev1.Pod, error) {
		GinkgoHelper()
		pod := corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: name}, Spec: spec}
		Expect(cluster.Client.Create(ctx, &pod)).To(Succeed())
		return func() (live corev1.Pod, err error) {
			err = cluster.Client.Get(ctx, client.ObjectKeyFromObject(&pod), &live)
			return live, err
		}
	}
	createDaemonSet := func() func() (appsv1.DaemonSetStatus, error) {
		GinkgoHelper()
		labels := map[string]string{"app": "agent"}
		set := &appsv1.DaemonSet{
			ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "agent"},
			Spec: appsv1.DaemonSetSpec{
				Selector: &metav1.LabelSelector{MatchLabels: labels},
				Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: agentSpec()},
			},
		}
		Expect(cluster.Client.Create(ctx, set)).To(Succeed())
		return func() (appsv1.DaemonSetStatus, error) {
			var live appsv1.DaemonSet
			err := cluster.Client.Get(ctx, client.ObjectKeyFromObject(set), &live)
			return live.Status, err
		}
	}

	It("rolls a DaemonSet, stalls on a bad image and goes on once it can be pulled", func() {
		addNodes(3)
		status := createDaemonSet()
		Eventually(status).Should(HaveField("NumberAvailable", int32(3)))

		cluster.SetPodBehaviour(func(pod *corev1.Pod) testbed.Behaviour {
			if pod.Spec.Containers[0].Image == "agent:2" {
				return testbed.ImagePullBackOff
			}
			return testbed.Ready
		})
		kubectl("set", "image", "daemonset/agent", "main=agent:2")
		Eventually(kubectl).WithArguments("get", "pods").Should(ContainSubstring("Init:ImagePullBackOff"))
		Eventually(status).Should(And(HaveField("UpdatedNumberScheduled", int32(1)), HaveField("NumberAvailable", int32(2))))

		cluster.SetPodBehaviour(nil)
		Eventually(status).Should(And(HaveField("UpdatedNumberScheduled", int32(3)), HaveField("NumberAvailable", int32(3))))
	})

	It("runs a DaemonSet on a thousand nodes", func() {
		addNodes(1000)
		Eventually(createDaemonSet()).WithTimeout(10 * time.Minute).Should(HaveField("NumberAvailable", int32(1000)))
	})

	DescribeTable("shows a pod's behaviour as a kubelet would", func(behaviour testbed.Behaviour, line string) {
		addNodes(1)
		cluster.SetPodBehaviour(func(*corev1.Pod) testbed.Behaviour { return behaviour })
		create("web", webSpec())
		Eventually(kubectl).WithArguments("get", "pods").Should(MatchRegexp(line))
	},
		Entry("ready", testbed.Ready, `1/1 +Running +0`),
		Entry("crashing", testbed.CrashLoop, `0/1 +CrashLoopBackOff +3`),
		Entry("failing its probe", testbed.FailingProbe, `0/1 +Running +0`),
		Entry("held", testbed.Hold, `0/1 +ContainerCreating`),
	)

	DescribeTable("says why a pod cannot be scheduled", func(change func(*corev1.PodSpec), why string) {
		Expect(cluster.AddNodes(ctx, testbed.Node{Name: "a", Taints: []corev1.Taint{{Key: "own", Effect: corev1.TaintEffectNoSchedule}}})).To(Succeed())
		Eventually(create("first", agentSpec())).Should(HaveField("Status.Phase", corev1.PodRunning))
		spec := webSpec()
		spec.Tolerations = agentSpec().Tolerations
		change(&spec)
		Eventually(create("second", spec)).Should(HaveField("Status.Conditions",
			ContainElement(And(HaveField("Reason", "Unschedulable"), HaveField("Message", ContainSubstring(why))))))
	},
		Entry("a taint", func(s *corev1.PodSpec) { s.Tolerations = nil }, "untolerated taint {own: }"),
		Entry("a selector", func(s *corev1.PodSpec) { s.NodeSelector = map[string]string{"zone": "b"} }, "node affinity/selector"),
		Entry("a host port", func(s *corev1.PodSpec) { *s = agentSpec() }, "free ports"),
		Entry("its size", func(s *corev1.PodSpec) {
			s.Containers[0].Resources.Requests = corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("65")}
		}, "Insufficient cpu"),
	)

	It("keeps a node unready until a CNI is installed, and then gives pods addresses from its range", func() {
		Expect(cluster.AddNodes(ctx, testbed.Node{Name: "a", IP: "10.250.0.7", PodCIDR: "10.244.3.0/24", NotReady: true})).To(Succeed())
		web := create("web", webSpec())
		Eventually(web).Should(HaveField("Status.Conditions", ContainElement(HaveField("Message", ContainSubstring("not-ready")))))
		Eventually(create("agent", agentSpec())).Should(HaveField("Status.PodIP", "10.250.0.7"))
		Eventually(web).Should(HaveField("Status.PodIP", HavePrefix("10.244.3.")))
	})

	It("leaves the pods of a dead node unready and undeleted until the node is removed", func() {
		addNodes(2)
		status := createDaemonSet()
		Eventually(status).Should(HaveField("NumberAvailable", int32(2)))
		Expect(cluster.KillNode(ctx, "node-1")).To(Succeed())
		Eventually(status).Should(HaveField("NumberAvailable", int32(1)))

		kubectl("delete", "daemonset", "agent")
		Eventually(kubectl).WithArguments("get", "pods", "--no-headers").Should(MatchRegexp(`^agent-\w+ .*Terminating.*$`))
		Expect(cluster.RemoveNode(ctx, "node-1")).To(Succeed())
		Expect(kubectl("get", "pods", "-o", "name")).To(BeEmpty())
	})

	It("gives a ServiceAccount only its own rights, and records what it asked", func() {
		kubectl("create", "serviceaccount", "reader")
		kubeconfig, err := cluster.ServiceAccountKubeconfig(ctx, "default", "reader")
		Expect(err).NotTo(HaveOccurred())
		_, err = cluster.Kubectl(ctx, "--kubeconfig", kubeconfig, "get", "secret", "keys")
		Expect(err).To(MatchError(ContainSubstring("Forbidden")))

		const user = "system:serviceaccount:default:reader"
		Eventually(cluster.Requests).WithArguments(user).Should(ContainElement(And(
			HaveField("Verb", "get"), HaveField("Resource", "secrets"), HaveField("Name", "keys"), HaveField("Code", http.StatusForbidden))))
		Expect(cluster.Reset(ctx)).To(Succeed())
		Expect(cluster.Requests(user)).To(BeEmpty())
	})

	It("resets CRDs, finalizers and edits to what it started with", func() {
		root, err := testbed.Root()
		Expect(err).NotTo(HaveOccurred())
		for range 2 {
			kubectl("create", "-f", filepath.Join(root, "config", "crd", "calico-gitops.io_networksyncs.yaml"))
			kubectl("create", "namespace", "extra")
			kubectl("patch", "namespace", "extra", "-p", `{"metadata":{"finalizers":["example.com/never"]}}`)
			kubectl("label", "namespace", "kube-system", "edited=true")
			kubectl("delete", "clusterrole", "view")

			Expect(cluster.Reset(ctx)).To(Succeed())
			Expect(kubectl("get", "crd,namespaces", "-l", "!edited", "-o", "name")).To(Equal(
				"namespace/default\nnamespace/kube-node-lease\nnamespace/kube-public\nnamespace/kube-system"))
			kubectl("get", "clusterrole", "view")
		}
	})

	It("goes on after a restart of the API server", func() {
		addNodes(1)
		Expect(cluster.RestartAPIServer(ctx)).To(Succeed())
		Eventually(createDaemonSet()).Should(HaveField("NumberAvailable", int32(1)))
	})
})

func webSpec() corev1.PodSpec {
	return corev1.PodSpec{Containers: []corev1.Container{{Name: "main", Image: "web:1"}}}
}

// agentSpec is shaped like a CNI's pod. Neither its account nor its priority class exists.
func agentSpec() corev1.PodSpec {
	return corev1.PodSpec{
		HostNetwork:        true,
		ServiceAccountName: "agent",
		PriorityClassName:  "agents",
		Tolerations:        []corev1.Toleration{{Operator: corev1.TolerationOpExists}},
		InitContainers:     []corev1.Container{{Name: "install", Image: "agent:1"}},
		Containers:         []corev1.Container{{Name: "main", Image: "agent:1", Ports: []corev1.ContainerPort{{ContainerPort: 5473}}}},
		Volumes:            []corev1.Volume{{Name: "cni", VolumeSource: corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: "/etc/cni/net.d"}}}},
	}
}

package e2e_test

import (
	"fmt"
	"slices"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/util/cert"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/test/harness"
	"github.com/calico-gitops/calico-gitops/test/testbed"
)

const (
	backend  = ".data.calico_backend"
	typhaKey = ".data.typha_service_name"
)

func setRoute(e *harness.Env, node, status, reason string) {
	GinkgoHelper()
	e.Kubectl("patch", "node", node, "--subresource=status", "-p",
		fmt.Sprintf(`{"status":{"conditions":[{"type":"NetworkUnavailable","status":%q,"reason":%q}]}}`, status, reason))
}

// awaitWaitingFor returns once the controller has seen a pod of the workload that is not ready, and has done all that it will do about that.
func awaitWaitingFor(e *harness.Env, workload harness.Ref) {
	GinkgoHelper()
	Eventually(e.Status).Should(HaveField("Rollout.Problems", ContainElement(And(
		HaveField("Object", HaveSuffix("/"+workload.Name)), HaveField("Pod", Not(BeEmpty()))))))
	e.AwaitIdle()
}

var _ = Describe("A migration", func() {
	It("stops typha only after every node has left it, and starts it before any needs it", func() {
		e := newQuickEnv(2)
		e.Install()
		holdNew(e, "calico-node")
		e.Configure("typha: {enabled: false}")
		Eventually(e.Field).WithArguments(harness.CalicoConfig, typhaKey).Should(Equal("none"))
		awaitWaitingFor(e, harness.CalicoNode)
		Expect(e.Exists(harness.Typha)).To(BeTrue())
		Expect(e.Status().LastAppliedRevision).NotTo(HaveSuffix(e.Head))
		cluster.SetPodBehaviour(nil)
		e.AwaitReady()
		Expect(e.Exists(harness.Typha)).To(BeFalse())

		holdNew(e, "calico-typha")
		e.Configure()
		Expect(e.Status().Plan).To(And(HaveField("Stage", int32(1)), HaveField("Stages", int32(2))))
		awaitWaitingFor(e, harness.Typha)
		Expect(e.Field(harness.CalicoConfig, typhaKey)).To(Equal("none"))
		cluster.SetPodBehaviour(nil)
		e.AwaitReady()
		Expect(e.Field(harness.CalicoConfig, typhaKey)).To(Equal("calico-typha"))
	})

	It("goes from IPIP to VXLAN in stages that survive a restart, a commit and a hand edit", func() {
		e := newQuickEnv(2)
		e.Install(pool("encapsulation: IPIP"))

		By("holding a deleted line that means another encapsulation")
		start := time.Now()
		e.Configure("mtu: 1400")
		ids := e.Held()
		Expect(ids).To(ContainElement("encapsulation/pods:IPIP->VXLAN"))
		Expect(e.WritesSince(start)).To(BeEmpty())
		out, _ := e.CLI("status")
		Expect(out).To(ContainSubstring("encapsulation/pods:IPIP->VXLAN"))

		runPod(e, "web", "10.244.0.9")
		holdNew(e, "calico-node")
		e.Configure("mtu: 1400", approvals(ids))
		Eventually(e.Field).WithArguments(harness.CalicoConfig, ".data.veth_mtu").Should(Equal("1400"))
		e.Restart()
		e.Configure("mtu: 1400", approvals(ids), "felix: {logSeverityScreen: Warning}")
		Expect(e.Await(v1alpha1.ReasonProgressing)).To(ContainSubstring("stage 1 of"))
		Expect(e.Field(harness.Pool, ".spec.ipipMode")).To(Equal("Always"))

		By("enforcing the stage, not the target")
		e.Patch(harness.Pool, "kubectl-edit", `{"spec":{"ipipMode":"Never","vxlanMode":"Always"}}`)
		Eventually(e.Field).WithArguments(harness.Pool, ".spec.ipipMode").Should(Equal("Always"))

		cluster.SetPodBehaviour(nil)
		Eventually(e.Field).WithArguments(harness.Pool, ".spec.vxlanMode").Should(Equal("Always"))
		Expect(e.Field(harness.Pool, ".spec.ipipMode")).To(Equal("Never"))
		Expect(e.Field(harness.CalicoConfig, backend)).To(Equal("bird"))
		e.AwaitReady()
		Expect(e.Field(harness.CalicoConfig, backend)).To(Equal("vxlan"))

		By("counting the pods that keep the old MTU, and restarting none")
		before := e.Status().Rollout.PodsWithOldMTU
		Expect(before).To(BeNumerically(">", 0))
		Expect(e.WritesSince(start)).NotTo(ContainElement(HavePrefix("delete pods")))
		e.Kubectl("delete", "deployment", "web", "-n", "default")
		Eventually(e.Status).Should(HaveField("Rollout.PodsWithOldMTU", before-1))
	})

	It("is reverted without an approval while unfinished, and rolled back in reverse when it fails", func() {
		e := newQuickEnv(2)
		e.Install()
		behave("calico-node", "-bird-live", testbed.CrashLoop)
		lines := approve(e, pool("encapsulation: IPIP"))
		Eventually(e.Field).WithArguments(harness.CalicoConfig, backend).Should(Equal("bird"))
		e.Configure()
		e.AwaitReady()
		Expect(e.Field(harness.CalicoConfig, backend)).To(Equal("vxlan"))

		start := time.Now()
		e.Configure(lines...)
		failNow(e, "CrashLoopBackOff")
		e.Await(v1alpha1.ReasonRolledBack)
		Expect(e.Field(harness.CalicoConfig, backend)).To(Equal("vxlan"))
		Expect(e.WritesSince(start)).NotTo(ContainElement("patch ippools/pods"))
	})

	It("turns an overlay on where BIRD's first node has no peer, then CrossSubnet, then off once the routes exist", func() {
		e := newQuickEnv(3)
		noOverlay := []string{"ipam: host-local", "backend: none", pool("encapsulation: None")}
		e.Install(noOverlay...)
		deadline(e)
		// BIRD is ready only with a session, so only once a second node runs it.
		peers := func(pod *corev1.Pod) testbed.Behaviour {
			if pod.Labels["k8s-app"] == "calico-node" && runsBIRD(*pod) {
				return testbed.FailingProbe
			}
			return testbed.Ready
		}
		cluster.SetPodBehaviour(peers)
		approve(e, "ipam: host-local", pool("encapsulation: IPIP"))
		Eventually(e.Pods).WithArguments("calico-node").Should(ContainElements(Satisfy(runsBIRD), Satisfy(runsBIRD)))
		Expect(e.Field(harness.Pool, ".spec.ipipMode")).To(Equal("Never"))
		cluster.SetPodBehaviour(nil)
		e.AwaitReady()
		Expect(e.Field(harness.Pool, ".spec.ipipMode")).To(Equal("Always"))
		patience(e)

		for _, step := range [][2]string{{"IPIPCrossSubnet", "CrossSubnet"}, {"IPIP", "Always"}} {
			approve(e, "ipam: host-local", pool("encapsulation: "+step[0]))
			e.AwaitReady()
			Expect(e.Field(harness.Pool, ".spec.ipipMode")).To(Equal(step[1]))
		}

		setRoute(e, "node-1", "False", "RouteCreated")
		setRoute(e, "node-2", "False", "RouteCreated")
		approve(e, noOverlay...)
		Expect(e.Await(v1alpha1.ReasonWaitingForCondition)).To(ContainSubstring("node-3"))
		Expect(e.Field(harness.Pool, ".spec.ipipMode")).To(Equal("Always"))
		setRoute(e, "node-3", "False", "RouteCreated")
		e.AwaitReady()
		Expect(e.Field(harness.Pool, ".spec.ipipMode")).To(Equal("Never"))
		Expect(e.Field(harness.CalicoConfig, backend)).To(Equal("none"))
	})

	It("moves from host-local to calico-ipam, and turns eBPF on only once every node has its mounts", func() {
		const useNodeRanges = "USE_POD_CIDR"
		e := newQuickEnv(2)
		e.Install("ipam: host-local", pool("encapsulation: IPIP"))
		Expect(e.Field(harness.Typha, ".spec.template")).To(ContainSubstring(useNodeRanges))
		holdNew(e, "calico-node")
		approve(e, pool("encapsulation: IPIP"), "dataplane: ebpf")
		Eventually(e.Field).WithArguments(harness.CalicoNode, ".spec.template.spec.initContainers[*].name").Should(
			And(ContainSubstring("upgrade-ipam"), ContainSubstring("ebpf-bootstrap")))
		awaitWaitingFor(e, harness.CalicoNode)
		Expect(e.Field(harness.Felix, ".spec.bpfEnabled")).NotTo(Equal("true"))
		cluster.SetPodBehaviour(nil)
		e.AwaitReady()
		Expect(e.Field(harness.Felix, ".spec.bpfEnabled")).To(Equal("true"))
		Expect(e.Field(harness.Typha, ".spec.template") + e.Field(harness.CalicoNode, ".spec.template")).NotTo(ContainSubstring(useNodeRanges))
	})

	It("holds a Gardener file that has lost its providerConfig", func() {
		const network = "apiVersion: extensions.gardener.cloud/v1alpha1\nkind: Network\nmetadata: {name: calico}\nspec:\n  type: calico\n  podCIDR: 10.244.0.0/16\n  serviceCIDR: 10.96.0.0/12\n"
		e := newEnv(1)
		e.Commit(map[string]string{harness.File: network + "  providerConfig: {overlay: {enabled: false}}\n"})
		e.Start()
		e.CreateSync("calico", nil)
		e.AwaitReady()
		start := time.Now()
		e.Push(map[string]string{harness.File: network})
		Expect(e.Held()).To(ContainElement("encapsulation/default-ipv4-ippool:None->IPIP"))
		Expect(e.WritesSince(start)).To(BeEmpty())
	})
})

func runsBIRD(pod corev1.Pod) bool {
	return slices.Contains(pod.Spec.Containers[0].LivenessProbe.Exec.Command, "-bird-live")
}

var _ = Describe("Every optional part", func() {
	It("is applied and removed with the rights that config/default gives", func() {
		e := newQuickEnv(2)
		e.KubectlApply(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition,
  metadata: {name: verticalpodautoscalers.autoscaling.k8s.io, annotations: {api-approved.kubernetes.io: unapproved}},
  spec: {group: autoscaling.k8s.io, scope: Namespaced, names: {kind: VerticalPodAutoscaler, plural: verticalpodautoscalers},
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`)
		e.Install("backend: bird", "autoScaling: {mode: vpa}", "multus: {enabled: true}", "dataplane: ebpf", "ipamConfig: {strictAffinity: true}",
			"kubeControllers: {autoHostEndpoints: true}", "metrics: {felix: {enabled: true}, typha: {enabled: true}, birdExporter: {enabled: true}}",
			fmt.Sprintf("apiServer: {enabled: true, caBundle: %q}", certificate()),
			"bgp: {peers: [{name: tor, peerIP: 10.250.0.254, asNumber: 65000, password: {secretKeyRef: {name: bgp, key: tor}}}]}")
		service := harness.Ref{APIVersion: "apiregistration.k8s.io/v1", Kind: "APIService", Name: "v3.projectcalico.org"}
		Expect(e.Exists(service)).To(BeTrue())

		By("needing no aggregated API, though one is down")
		e.Restart()
		approve(e)
		e.AwaitReady()
		Expect(e.Exists(service)).To(BeFalse())
		Expect(e.Field(harness.CalicoNode, ".spec.template.spec.volumes")).NotTo(ContainSubstring("/sys/fs"))
		Expect(e.Status().Kept).To(HaveEach(HaveField("Object", MatchRegexp("^(Namespace|CustomResourceDefinition)/"))))
		Expect(e.Status().Warnings).NotTo(ContainElement(ContainSubstring("unseen")))
	})
})

func certificate() []byte {
	GinkgoHelper()
	pem, _, err := cert.GenerateSelfSignedCertKey("calico-api.calico-apiserver.svc", nil, nil)
	Expect(err).NotTo(HaveOccurred())
	return pem
}

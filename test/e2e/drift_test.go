package e2e_test

import (
	"fmt"
	"net/http"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/test/harness"
)

func nodeEnv(name string) string {
	return fmt.Sprintf(`.spec.template.spec.containers[0].env[?(@.name==%q)]`, name)
}

func gitDown(e *harness.Env) {
	e.Git.Intercept(func(w http.ResponseWriter, _ *http.Request, _ http.Handler) { w.WriteHeader(http.StatusBadGateway) })
}

var _ = Describe("Drift", Ordered, ContinueOnFailure, func() {
	var e *harness.Env
	newest := func() v1alpha1.DriftRecord {
		if records := e.Status().Drift; len(records) > 0 {
			return records[0]
		}
		return v1alpha1.DriftRecord{}
	}
	corrected := func(object string) OmegaMatcher {
		return And(HaveField("Object", object), HaveField("CorrectedAt", Not(BeNil())))
	}

	BeforeAll(func() {
		e = newEnv(2)
		e.Install()
	})

	It("repairs a hand edit without Git, and says who changed what", func() {
		polls := e.Git.Requests()
		e.Patch(harness.Pool, "kubectl-edit", `{"spec":{"natOutgoing":false}}`)
		Eventually(newest).Should(corrected("IPPool/pods"))
		Expect(newest().Manager).To(Equal("kubectl-edit"))
		Expect(newest().Fields).To(ConsistOf(v1alpha1.DriftField{Path: "spec.natOutgoing", Want: "true", Found: "false"}))
		Expect(e.Field(harness.Pool, ".spec.natOutgoing")).To(Equal("true"))
		Expect(e.Git.Requests()).To(Equal(polls))
		Eventually(e.Events).Should(ContainElement("DriftCorrected: IPPool/pods was changed by kubectl-edit: spec.natOutgoing"))
	})

	It("restores a deleted DaemonSet from a watch, however long the interval", func() {
		e.Delete(harness.CalicoNode)
		Eventually(newest).Should(And(corrected("DaemonSet/kube-system/calico-node"), HaveField("Deleted", true)))
		Expect(e.Exists(harness.CalicoNode)).To(BeTrue())
		e.AwaitReady()
	})

	It("restores a field that was removed", func() {
		e.Patch(harness.CalicoConfig, "kubectl-edit", `{"data":{"calico_backend":null}}`)
		Eventually(newest).Should(corrected("ConfigMap/kube-system/calico-config"))
		Expect(newest().Fields).To(ConsistOf(v1alpha1.DriftField{Path: "data.calico_backend", Want: "vxlan"}))
	})

	It("restores a deleted CRD, and then its objects", func() {
		e.Kubectl("delete", "crd", "felixconfigurations.crd.projectcalico.org", "--wait=false")
		Eventually(func() []v1alpha1.DriftRecord { return e.Status().Drift }).Should(ContainElement(corrected("CustomResourceDefinition/felixconfigurations.crd.projectcalico.org")))
		Eventually(e.Field).WithArguments(harness.Felix, ".spec.logSeverityScreen").Should(Equal("Info"))
		e.AwaitReady()
	})

	It("removes what kubectl adds to a pod template, and hides a value that may be secret", func() {
		e.Kubectl("-n", "kube-system", "set", "env", "daemonset/calico-node", "-c", "calico-node", "EXTRA=1", "DB_PASSWORD=hunter2")
		Eventually(newest).Should(And(corrected("DaemonSet/kube-system/calico-node"), HaveField("Manager", "kubectl-set")))
		Expect(newest().Fields).To(ConsistOf(
			v1alpha1.DriftField{Path: "spec.template.spec.containers[name=calico-node].env[name=DB_PASSWORD]", Found: "(hidden)"},
			v1alpha1.DriftField{Path: "spec.template.spec.containers[name=calico-node].env[name=EXTRA]", Found: `{"name":"EXTRA","value":"1"}`}))
		Expect(e.Field(harness.CalicoNode, nodeEnv("EXTRA"))).To(BeEmpty())
		e.AwaitReady()
	})

	It("repairs a value that kubectl put in place of a reference", func() {
		e.Kubectl("-n", "kube-system", "set", "env", "daemonset/calico-node", "-c", "calico-node", "CALICO_NETWORKING_BACKEND=none")
		Eventually(e.Field).WithArguments(harness.CalicoNode, nodeEnv("CALICO_NETWORKING_BACKEND")).Should(ContainSubstring("configMapKeyRef"))
		Eventually(func() []v1alpha1.DriftField { return newest().Fields }).Should(And(
			ContainElement(HaveField("Found", "none")), HaveEach(HaveField("Path", ContainSubstring("CALICO_NETWORKING_BACKEND")))))
		e.AwaitReady()
	})

	It("lets kubectl rollout restart stand", func() {
		start := e.AwaitIdle()
		e.Kubectl("-n", "kube-system", "rollout", "restart", "daemonset/calico-node")
		e.Kubectl("-n", "kube-system", "rollout", "status", "daemonset/calico-node")
		e.AwaitDryRun(harness.CalicoNode, start)
		e.AwaitReady()
		e.AwaitIdle()
		Expect(e.WritesSince(start)).To(BeEmpty())
		Expect(e.Field(harness.CalicoNode, ".spec.template.metadata.annotations")).To(ContainSubstring("restartedAt"))
	})

	It("takes nothing that Calico or an autoscaler writes for drift", func() {
		start, records := e.AwaitIdle(), e.Status().Drift
		e.Patch(harness.Felix, "calico-node", `{"metadata":{"annotations":{"projectcalico.org/metadata":"{}"}},"spec":{"floatingIPs":"Disabled","reportingInterval":"0m0s"}}`)
		e.Patch(harness.Pool, "calicoctl", `{"spec":{"disabled":null,"disableBGPExport":null}}`)
		e.Patch(harness.CalicoNode, "cpvpa", `{"spec":{"template":{"spec":{"containers":[{"name":"calico-node","resources":{"requests":{"memory":"104857600"}}}]}}}}`)
		e.Kubectl("-n", "kube-system", "scale", "deployment/calico-typha", "--replicas=2")
		for _, ref := range []harness.Ref{harness.Felix, harness.Pool, harness.CalicoNode, harness.Typha} {
			e.AwaitDryRun(ref, start)
		}
		labelled := e.AwaitIdle()
		e.Kubectl("-n", "kube-system", "label", "daemonset/calico-node", "team=network")
		e.AwaitDryRun(harness.CalicoNode, labelled)
		e.Kubectl("-n", "kube-system", "rollout", "status", "daemonset/calico-node")
		e.AwaitReady()
		e.AwaitIdle()
		Expect(e.WritesSince(start)).To(BeEmpty())
		Expect(e.Status().Drift).To(Equal(records))
	})

	It("only reports in Report mode, still applies commits, and repairs once told to", func() {
		e.SetSpec(`{"drift":{"mode":"Report"}}`)
		start := e.AwaitIdle()
		e.Patch(harness.CalicoConfig, "kubectl-edit", `{"data":{"veth_mtu":"1200"}}`)
		Eventually(e.Condition(v1alpha1.ConditionDrifted)).Should(HaveField("Message", ContainSubstring("calico-config")))
		Expect(newest()).To(And(HaveField("Manager", "kubectl-edit"), HaveField("CorrectedAt", BeNil())))
		Expect(newest().Fields).To(ConsistOf(v1alpha1.DriftField{Path: "data.veth_mtu", Want: "0", Found: "1200"}))

		e.Restart()
		e.Configure(pool("disableBGPExport: true"))
		e.AwaitReady()
		Expect(e.WritesSince(start)).To(ConsistOf("patch ippools/pods"))

		e.SetSpec(`{"drift":{"mode":"Correct"}}`)
		Expect(e.Field(harness.CalicoConfig, ".data.veth_mtu")).To(Equal("0"))
		Expect(newest()).To(corrected("ConfigMap/kube-system/calico-config"))
	})

	It("writes nothing while suspended, without Git and through a restart, and still reports", func() {
		gitDown(e)
		e.SetSpec(`{"suspend":true}`)
		start := time.Now()
		e.Patch(harness.KubeControllers, "kubectl-edit", `{"spec":{"template":{"spec":{"containers":[{"name":"calico-kube-controllers","image":"rescue"}]}}}}`)
		e.Restart()
		e.Trigger()
		e.Await(v1alpha1.ReasonSuspended)
		Expect(newest()).To(And(HaveField("Object", "Deployment/kube-system/calico-kube-controllers"), HaveField("CorrectedAt", BeNil())))
		e.Git.Intercept(nil)
		e.Configure()
		Expect(e.WritesSince(start)).To(BeEmpty())
		Expect(e.Status().Plan.Revision).To(HaveSuffix(e.Head))

		e.SetSpec(`{"suspend":false}`)
		e.AwaitReady()
		Expect(e.Field(harness.KubeControllers, ".spec.template.spec.containers[0].image")).To(ContainSubstring("calico/kube-controllers"))
	})

	It("enforces the stored render after a restart during a Git outage", func() {
		gitDown(e)
		DeferCleanup(func() { e.Git.Intercept(nil) })
		e.Controller.Kill()
		e.Delete(harness.CalicoConfig)
		e.Start()
		e.Await(v1alpha1.ReasonGitUnavailable)
		Expect(e.Exists(harness.CalicoConfig)).To(BeTrue())
		Expect(e.Status().LastAppliedRevision).To(HaveSuffix(e.Head))
	})

	It("backs off, and says so, when another controller fights back", func() {
		start := time.Now()
		Eventually(func() string {
			if e.Field(harness.Felix, ".spec.logSeverityScreen") == "Info" {
				e.Patch(harness.Felix, "rival", `{"spec":{"logSeverityScreen":"Debug"}}`)
			}
			return e.Condition(v1alpha1.ConditionDrifted)().Reason
		}).Should(Equal(v1alpha1.ReasonContested))
		Expect(newest().Manager).To(Equal("rival"))
		Expect(len(e.WritesSince(start))).To(BeNumerically("<", 10))
		Eventually(e.Events).Should(ContainElement(HavePrefix("Contested: ")))
		Eventually(e.Field).WithArguments(harness.Felix, ".spec.logSeverityScreen").Should(Equal("Info"))
	})
})

var _ = Describe("Autoscalers", func() {
	It("get their fields without a reset, and leave limits to Git", func() {
		const requests, limits = ".spec.template.spec.containers[0].resources.requests", ".spec.template.spec.containers[0].resources.limits"
		static := []string{"autoScaling: {mode: static, resources: {node: {memory: 300Mi}}}", "typha: {replicas: 2}"}
		e := newEnv(3)
		e.Install(static...)

		By("handing replicas and requests over")
		e.Configure("autoScaling: {limits: {node: {memory: 2Gi}}}")
		e.AwaitReady()
		Expect(e.Field(harness.Typha, ".spec.replicas")).To(Equal("2"))
		Expect(e.Field(harness.CalicoNode, requests+".memory")).To(Equal("300Mi"))
		Expect(e.Field(harness.CalicoNode, limits+".memory")).To(Equal("2Gi"))

		By("keeping what the autoscalers write, while a limit goes")
		e.Patch(harness.CalicoNode, "cpvpa", `{"spec":{"template":{"spec":{"containers":[{"name":"calico-node","resources":{"requests":{"memory":"150Mi"}}}]}}}}`)
		e.Kubectl("-n", "kube-system", "scale", "deployment/calico-typha", "--replicas=3")
		e.Configure()
		e.AwaitReady()
		Expect(e.Field(harness.CalicoNode, limits)).To(BeEmpty())
		Expect(e.Field(harness.CalicoNode, requests+".memory")).To(Equal("150Mi"))
		Expect(e.Field(harness.Typha, ".spec.replicas")).To(Equal("3"))

		By("taking the fields back")
		e.Configure(static...)
		e.AwaitReady()
		Expect(e.Field(harness.CalicoNode, requests+".memory")).To(Equal("300Mi"))
		Expect(e.Field(harness.Typha, ".spec.replicas")).To(Equal("2"))
		Expect(e.Status().Drift).To(BeEmpty())
	})
})

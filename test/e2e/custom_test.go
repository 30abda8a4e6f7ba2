package e2e_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/calico-gitops/calico-gitops/api/probe"
	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/test/harness"
	"github.com/calico-gitops/calico-gitops/test/testbed"
	"github.com/calico-gitops/calico-gitops/test/testchart"
)

var (
	netAgent  = harness.Ref{APIVersion: "apps/v1", Kind: "DaemonSet", Namespace: "kube-system", Name: "net-agent"}
	netConfig = harness.Ref{APIVersion: "v1", Kind: "ConfigMap", Namespace: "kube-system", Name: "net-config"}
)

func commitChart(e *harness.Env, custom string) {
	files := testchart.Files()
	files[harness.File] = testchart.Config(custom, "")
	e.Commit(files)
}

func grantCustomRights(e *harness.Env) { e.Kubectl("apply", "-k", "../../config/custom-cni") }

// approveCustom pushes the settings, and then again with the approvals that status asks for, which it returns.
func approveCustom(e *harness.Env, custom string) []string {
	GinkgoHelper()
	e.Push(map[string]string{harness.File: testchart.Config(custom, "")})
	held := e.Held()
	e.Push(map[string]string{harness.File: testchart.Config(custom, approvals(held))})
	return held
}

var _ = Describe("Another CNI", func() {
	It("is installed, repaired, held, restarted for its ConfigMap, pruned and rolled back", func() {
		e := newEnv(3)
		commitChart(e, "")
		e.Start()
		e.CreateSync("calico", nil)
		Eventually(e.Condition(v1alpha1.ConditionReady)).Should(HaveField("Message", ContainSubstring("install --custom-cni")))
		grantCustomRights(e)
		e.Trigger()
		e.AwaitReady()

		e.Patch(netConfig, "kubectl-edit", `{"data":{"mode":"edited"}}`)
		Eventually(e.Field).WithArguments(netConfig, ".data.mode").Should(Equal("tunnel"))

		before := e.PodNames("net")
		Expect(approveCustom(e, "values: {settings: {mode: direct}}")).To(ConsistOf(HavePrefix("ConfigMap/kube-system/net-config:")))
		e.AwaitReady()
		Expect(e.PodNames("net")).To(And(HaveLen(3), Not(ContainElement(BeElementOf(before)))))

		const renamed = "config: renamed, settings: {mode: direct}"
		approveCustom(e, "values: {"+renamed+"}")
		e.AwaitReady()
		Expect(e.Exists(netConfig)).To(BeFalse())

		e.SetSpec(`{"rollout":{"progressDeadline":"3s"}}`)
		behave("net", "broken", testbed.CrashLoop)
		approveCustom(e, "values: {image: broken, "+renamed+"}")
		e.Await(v1alpha1.ReasonRolledBack)
		Expect(e.Field(netAgent, ".spec.template.spec.containers[0].image")).To(Equal("example.com/net:v1.18.1"))

		e.Configure()
		Expect(e.Await(v1alpha1.ReasonForbiddenChange)).To(ContainSubstring("Goes from custom to calico"))
	})

	It("goes to a canary first, and is taken back when the probes lose packets", func() {
		e := newEnv(3)
		fail := simulateProbes(e)
		grantCustomRights(e)
		commitChart(e, "")
		e.Start()
		e.CreateSync("calico", nil)
		e.AwaitReady()
		e.SetSpec(`{"probes":{"enabled":true},"rollout":{"canary":{"soak":"1h"}}}`)
		before := e.PodNames("net")
		approveCustom(e, "values: {settings: {mode: direct}}")
		Eventually(e.PodNames).WithArguments("net").ShouldNot(ConsistOf(before))
		Expect(e.Status().Plan).To(HaveField("StageName", "canary-nodes"))
		fail(probe.PodUDP)
		e.Await(v1alpha1.ReasonRollingBack)
		fail("")
		e.Await(v1alpha1.ReasonRolledBack)
		Expect(e.Field(netConfig, ".data.mode")).To(Equal("tunnel"))
		var untouched []string
		Expect(e.PodNames("net")).To(ContainElement(BeElementOf(before), &untouched))
		Expect(untouched).To(HaveLen(2))
	})

	It("adopts a release of Helm, in its own namespace only, and names the values that would be lost", func() {
		if _, err := exec.LookPath("helm"); err != nil {
			Skip("helm is not on PATH")
		}
		e := newEnv(2)
		grantCustomRights(e)
		commitChart(e, "namespace: elsewhere")
		helm := exec.Command("helm", "install", "net", filepath.Join(e.Repo.Dir, "charts/net"), "--namespace=kube-system", "--set=settings.extra=kept")
		helm.Env = append(os.Environ(), "KUBECONFIG="+cluster.Kubeconfig, "HOME="+GinkgoT().TempDir())
		out, err := helm.CombinedOutput()
		Expect(err).NotTo(HaveOccurred(), string(out))
		uid := e.Get(netAgent).GetUID()
		e.Start()
		e.CreateSync("calico", nil)
		Eventually(e.Condition(v1alpha1.ConditionReady)).Should(HaveField("Message", ContainSubstring("DaemonSet/kube-system/net-agent already runs a network")))

		e.Push(map[string]string{harness.File: testchart.Config("", "")})
		Expect(e.Held()).To(HaveLen(2))
		Expect(e.Status().Plan.Held).To(ContainElement(HaveField("Summary", HavePrefix("Changes extra in ConfigMap"))))
		Expect(strings.Join(approveCustom(e, "values: {settings: {extra: kept}}"), " ")).To(Equal("adoption:unmanaged->managed"))
		e.AwaitReady()
		Expect(e.Get(netAgent).GetUID()).To(Equal(uid))

		approveCustom(e, "")
		e.AwaitReady()
		Expect(e.Field(netConfig, ".data")).NotTo(ContainSubstring("extra"))
	})
})

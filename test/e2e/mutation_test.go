package e2e_test

import (
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/test/harness"
)

var _ = Describe("A mutating webhook", Ordered, ContinueOnFailure, func() {
	var e *harness.Env

	BeforeAll(func() {
		e = newEnv(1)
		e.Install()
	})

	setInContainer := func(path, value string) (remove func()) {
		return e.Mutate("daemonsets", fmt.Sprintf(`[{"op":"replace","path":"/spec/template/spec/containers/0/%s","value":%q}]`, path, value))
	}
	// mirror rewrites calico-node's image. With no registry, there is no webhook.
	mirror := func(registry string) (remove func()) {
		if registry == "" {
			return func() {}
		}
		return setInContainer("image", registry+"/calico/node:v3.31.7")
	}
	rollOut := func(amount string) {
		GinkgoHelper()
		e.Configure(cpu(amount))
		Eventually(e.Status).Should(HaveField("LastAppliedRevision", HaveSuffix(e.Head)))
	}

	It("that overrides a declared field in a commit's write is reported as drift", func() {
		setInContainer("resources/requests/cpu", "123m")
		e.Configure(cpu("300m"))
		awaitNodeCPU(e, "123m")
		Eventually(e.Condition(v1alpha1.ConditionDrifted)).Should(HaveField("Status", metav1.ConditionTrue))
		status := e.Status()
		said := append(status.Warnings, e.Condition(v1alpha1.ConditionDrifted)().Message)
		for _, record := range status.Drift {
			said = append(said, fmt.Sprint(record.Object, record.Fields))
		}
		Expect(said).To(ContainElement(And(ContainSubstring("DaemonSet/kube-system/calico-node"), ContainSubstring("requests.cpu"))))
	})

	DescribeTable("that rewrites images does not make a restart of the controller roll calico-node", func(amount, before, after string) {
		remove := mirror(before)
		rollOut(amount)
		e.SetSpec(denyWindow())
		defer e.SetSpec(noWindows)
		start, pods := e.AwaitIdle(), e.PodNames("calico-node")

		remove()
		mirror(after)
		e.Restart()
		e.AwaitDryRun(harness.CalicoNode, start)
		e.AwaitIdle()
		Expect(e.WritesSince(start)).To(BeEmpty())
		Expect(e.PodNames("calico-node")).To(Equal(pods))
		Expect(e.Status().Warnings).To(ContainElement(And(ContainSubstring("admission"), ContainSubstring("image"))))
	},
		Entry("when it was installed after Calico", "310m", "", "one.example"),
		Entry("when it was changed", "320m", "one.example", "two.example"),
		Entry("when it was removed", "330m", "one.example", ""),
	)
})

package e2e_test

import (
	"fmt"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/kube/store"
	"github.com/calico-gitops/calico-gitops/test/harness"
	"github.com/calico-gitops/calico-gitops/test/testbed"
)

var _ = Describe("A change that must wait", Ordered, ContinueOnFailure, func() {
	var e *harness.Env
	tokyo := time.FixedZone("Asia/Tokyo", 9*60*60)
	freeze := func() time.Time {
		const layout = "2006-01-02T15:04"
		end := time.Now().Add(2 * time.Hour).Truncate(time.Minute)
		e.SetSpec(fmt.Sprintf(`{"rollout":{"windows":{"timeZone":"Asia/Tokyo","deny":[{"start":%q,"end":%q}]}}}`,
			time.Now().Add(-time.Hour).In(tokyo).Format(layout), end.In(tokyo).Format(layout)))
		return end
	}
	thaw := func() { e.SetSpec(`{"rollout":{"windows":null}}`) }

	BeforeAll(func() {
		e = newEnv(2)
		e.Install()
	})

	It("waits for its window, while safe changes and drift repair do not", func() {
		opens := freeze()
		e.Configure(pool("disableBGPExport: true"))
		e.AwaitReady()

		start := time.Now()
		e.Configure(cpu("300m"))
		e.Await(v1alpha1.ReasonOutsideWindow)
		Expect(e.Status().Plan).To(And(HaveField("Revision", HaveSuffix(e.Head)), HaveField("NotBefore.Time", BeTemporally("==", opens))))
		Expect(e.WritesSince(start)).To(BeEmpty())

		By("judging drift against the applied revision")
		e.Patch(harness.Pool, "kubectl-edit", `{"spec":{"disableBGPExport":false}}`)
		Eventually(e.Field).WithArguments(harness.Pool, ".spec.disableBGPExport").Should(Equal("true"))
		thaw()
		e.AwaitReady()
	})

	It("finishes a migration, or a rollback, after the window has closed", func() {
		holdNew(e, "calico-node")
		e.Configure("typha: {enabled: false}")
		freeze()
		cluster.SetPodBehaviour(nil)
		e.AwaitReady()

		thaw()
		behave("calico-node", "666m", testbed.CrashLoop)
		e.Configure("typha: {enabled: false}", cpu("666m"))
		freeze()
		failNow(e, "CrashLoopBackOff")
		e.Await(v1alpha1.ReasonRolledBack)
		thaw()
		e.Configure()
		e.AwaitReady()
	})

	It("names a window that cannot be read", func() {
		e.SetSpec(`{"rollout":{"windows":{"timeZone":"Mars/Olympus"}}}`)
		Expect(e.Await(v1alpha1.ReasonInvalidSpec)).To(ContainSubstring("Mars/Olympus"))
		thaw()
	})

	It("counts a delay from first sight, and never applies what is reverted within it", func() {
		e.SetSpec(`{"source":{"delay":"1h"}}`)
		start := time.Now()
		e.Configure(pool("disableBGPExport: true"))
		e.Await(v1alpha1.ReasonDelayed)
		due := e.Status().Plan.NotBefore
		Expect(due.Time).To(BeTemporally("~", start.Add(time.Hour), 2*time.Minute))

		e.Restart()
		e.Push(map[string]string{"README.md": "unrelated"})
		Expect(e.Status().Plan.NotBefore).To(Equal(due))

		By("polling once more when the delay ends")
		e.Commit(settings())
		e.SetSpec(fmt.Sprintf(`{"source":{"delay":"%dms"}}`, (time.Since(start) + time.Second).Milliseconds()))
		e.AwaitReady()
		Expect(e.WritesSince(start)).To(BeEmpty())

		e.SetSpec(`{"source":{"delay":"1s"}}`)
		e.Configure(pool("disableBGPExport: true"))
		e.AwaitReady()
		e.SetSpec(`{"source":{"delay":null}}`)
	})

	It("keeps a stored render that a newer release would render differently, until asked", func() {
		e.Controller.Stop()
		secret := store.New(cluster.Client, cluster.Client, harness.Namespace)
		loaded, err := secret.Load(e.Ctx)
		Expect(err).NotTo(HaveOccurred())
		stored := loaded.State
		agent, _ := stored.Target.Objects.NodeAgent()
		older, err := agent.Edit(func(u *unstructured.Unstructured) error {
			return unstructured.SetNestedField(u.Object, "older", "spec", "template", "metadata", "labels", "base")
		})
		Expect(err).NotTo(HaveOccurred())
		stored.Target.Objects = stored.Target.Objects.With(older)
		Expect(secret.Save(e.Ctx, stored)).To(Succeed())

		e.Start()
		e.Push(map[string]string{"README.md": "still unrelated"})
		e.AwaitReady()
		Expect(e.Status().Warnings).To(ContainElement(ContainSubstring("newer base is pending")))
		Expect(e.Field(harness.CalicoNode, ".spec.template.metadata.labels.base")).To(Equal("older"))

		out, code := e.CLI("sync", "--retry", "--wait")
		Expect(code).To(BeZero(), out)
		Expect(e.Field(harness.CalicoNode, ".spec.template.metadata.labels.base")).To(BeEmpty())
		Expect(e.Status().Warnings).NotTo(ContainElement(ContainSubstring("newer base")))
	})
})

package e2e_test

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/test/harness"
	"github.com/calico-gitops/calico-gitops/test/testbed"
)

func readyReason(e *harness.Env) string { return e.Condition(v1alpha1.ConditionReady)().Reason }

var _ = Describe("In a cluster with a past", func() {
	var e *harness.Env

	BeforeEach(func() { e = newEnv(1) })

	It("a rollback deletes nothing that was there before, and leaves the way open for a revert", func() {
		e.Install()
		peer, added := harness.Calico("BGPPeer", "tor"), harness.Calico("IPPool", "next")
		e.Create(peer, `{"peerIP":"10.250.9.9","asNumber":65000}`)
		Eventually(e.Status).Should(HaveField("Unmanaged", ConsistOf("BGPPeer/tor")))
		behave("calico-node", "666m", testbed.CrashLoop)
		e.Push(with("{apiVersion: crd.projectcalico.org/v1, kind: BGPPeer, metadata: {name: tor}, spec: {peerIP: 10.250.9.9, asNumber: 65001}}",
			cpu("666m"), "ipPools: [{name: pods, cidr: 10.244.0.0/16}, {name: next, cidr: 10.245.0.0/16}]"))
		Expect(e.Field(peer, ".spec.asNumber")).To(Equal("65001"))
		failNow(e, "CrashLoopBackOff")
		e.Await(v1alpha1.ReasonRolledBack)
		Expect(e.Field(peer, ".spec.asNumber")).To(Equal("65000"))
		Expect(e.Field(added, ".spec.disabled")).To(Equal("true"))

		e.Push(settings(), kustomization)
		e.AwaitReady()
		Expect(e.Exists(added)).To(BeFalse())
	})

	It("a delay holds up neither the fix of a first install, nor a retry", func() {
		behave("calico-node", "666m", testbed.CrashLoop)
		e.Commit(settings(cpu("666m")))
		e.Start()
		e.CreateSync("calico", func(spec *v1alpha1.NetworkSyncSpec) { spec.Source.Delay.Duration = time.Hour })
		Eventually(e.Exists).WithArguments(harness.CalicoNode).Should(BeTrue())
		e.Configure()
		Expect(readyReason(e)).NotTo(Equal(v1alpha1.ReasonDelayed))
		e.AwaitReady()

		e.SetSpec(`{"source":{"delay":"1s"}}`)
		e.Configure(cpu("666m"))
		failNow(e, "CrashLoopBackOff")
		e.Await(v1alpha1.ReasonRolledBack)
		e.SetSpec(`{"source":{"delay":"1h"}}`)
		cluster.SetPodBehaviour(nil)
		out, code := e.CLI("sync", "--retry")
		Expect(code).To(BeZero(), out)
		e.AwaitReady()
	})

	It("a harmless commit does not switch a hand-edited pool back without an approval", func() {
		e.Install()
		e.SetSpec(`{"drift":{"mode":"Report"}}`)
		e.Patch(harness.Pool, "kubectl-edit", `{"spec":{"natOutgoing":false}}`)
		Eventually(e.Condition(v1alpha1.ConditionDrifted)).Should(HaveField("Reason", v1alpha1.ReasonDriftDetected))
		e.Configure(pool("disableBGPExport: true"))
		Expect(e.Field(harness.Pool, ".spec.natOutgoing")).To(Equal("false"))
		ids := e.Held()
		Expect(ids).To(ConsistOf("natOutgoing/pods:false->true"))
		e.Configure(pool("disableBGPExport: true"), approvals(ids))
		e.AwaitReady()
		Expect(e.Field(harness.Pool, ".spec.natOutgoing")).To(Equal("true"))
	})

	It("a commit that would undo a hand edit of another object is judged by that edit too", func() {
		e.Install()
		e.SetSpec(`{"drift":{"mode":"Report"}}`)
		e.Patch(harness.Felix, "kubectl-edit", `{"spec":{"wireguardEnabled":true}}`)
		e.Patch(harness.CalicoNode, "kubectl-edit", `{"spec":{"template":{"spec":{"containers":[{"name":"calico-node","resources":{"requests":{"cpu":"400m"}}}]}}}}`)
		Eventually(e.Status).Should(HaveField("Drift", HaveLen(2)))
		lines := []string{cpu("300m"), "felix: {logSeverityScreen: Warning}"}
		e.Configure(lines...)
		ids := e.Held()
		Expect(ids).To(ConsistOf(HavePrefix("wireguard")))
		Expect(e.Field(harness.Felix, ".spec.wireguardEnabled")).To(Equal("true"))
		out, code := e.CLI("plan", "--live", harness.Path)
		Expect(code).To(Equal(2), out)
		Expect(out).To(ContainSubstring(ids[0]))

		e.Configure(append(lines, approvals(ids))...)
		e.AwaitReady()
		Expect(e.Field(harness.Felix, ".spec.wireguardEnabled")).To(Equal("false"))
		Expect(cpuOfPods(e)).To(ConsistOf("300m"))
	})

	It("a problem that is already there stops no commit", func() {
		e.Install()
		e.AddNode(testbed.Node{Name: "inside", IP: "10.244.50.10"})
		Eventually(e.Status).Should(HaveField("Warnings", ContainElement(ContainSubstring("10.244.50.10"))))
		e.Configure(cpu("300m"))
		Expect(readyReason(e)).NotTo(Equal(v1alpha1.ReasonPreflightFailed))
		e.AwaitReady()
	})

	It("a pool is refused whose tunnel another installer has turned off in Felix", func() {
		e.Install("backend: bird")
		start := e.AwaitIdle()
		e.Patch(harness.Felix, "calicoctl", `{"spec":{"ipipEnabled":false,"vxlanEnabled":true}}`)
		e.AwaitDryRun(harness.Felix, start)
		e.AwaitIdle()
		e.Configure("backend: bird", "ipPools: [{name: pods, cidr: 10.244.0.0/16}, {name: next, cidr: 10.245.0.0/16, encapsulation: IPIP}]", "approvals: ['pool/next:none->10.245.0.0/16']")
		Expect(e.Exists(harness.Calico("IPPool", "next"))).To(BeFalse())
		Expect(e.Await(v1alpha1.ReasonPreflightFailed)).To(ContainSubstring("ipipEnabled"))
		e.Patch(harness.Felix, "kubectl-patch", `{"spec":{"ipipEnabled":null}}`)
		e.AwaitReady()
	})
})

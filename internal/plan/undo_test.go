package plan_test

import (
	"encoding/json"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/plan"
)

var _ = Describe("an undo", func() {
	const (
		ipip1480  = ipip + ", mtu: 1480"
		vxlan1450 = "mtu: 1450, " + nodeEnv
	)
	stageOf := func(before, after, name string) manifest.Set {
		GinkgoHelper()
		return stageNamed(between(before, after).Stages, name)
	}
	agentOf := func(set manifest.Set) string { return find(set, "DaemonSet", "calico-node") }

	DescribeTable("reverses what was done, as a rollback and as a revert",
		func(before, after, stage string, want ...string) {
			current, origin := stageOf(before, after, stage), objects(before)
			Expect(story(current, plan.Back(current, origin, nil))).To(Equal(want))
			Expect(story(current, plan.Make(plan.Input{Old: current, New: origin, Origin: origin}).Stages)).To(Equal(want))
		},
		Entry("IPIP to VXLAN, before the switch", ipip1480, vxlan1450, "prepare-nodes", "apply: mtu=1480 (rolls)"),
		Entry("IPIP to VXLAN, at the switch", ipip1480, vxlan1450, "switch-traffic",
			"switch-traffic: pools=IPIP", "release-tunnels:", "settle-tunnels:", "roll-nodes: mtu=1480 (rolls)"),
		Entry("IPIP to VXLAN, once BIRD has stopped", ipip1480, vxlan1450, "roll-nodes",
			"prepare-nodes: backend=bird (rolls)", "switch-traffic: pools=IPIP", "reload-routes:", "roll-nodes: mtu=1480 (rolls)"),
		Entry("IPIP to VXLAN, where the only restart came after the switch", ipip, "backend: bird, "+nodeEnv, "roll-nodes",
			"prepare-nodes: (rolls)", "switch-traffic: pools=IPIP", "reload-routes:", "finish:"),
		Entry("VXLAN to IPIP, at the switch", "", ipip+", "+nodeEnv, "switch-traffic",
			"assign-tunnels:", "switch-traffic: pools=VXLAN", "release-tunnels:", "settle-tunnels:", "roll-nodes: backend=vxlan (rolls)"),
		Entry("VXLAN to IPIP, once the MTU is higher", "mtu: 1450", ipip1480, "roll-nodes", "prepare-nodes: mtu=1450 (rolls)",
			"assign-tunnels:", "switch-traffic: pools=VXLAN", "release-tunnels:", "settle-tunnels:", "roll-nodes: backend=vxlan (rolls)"),
		Entry("eBPF on", "", ebpf+", "+nodeEnv, "switch-traffic", "prepare: dataplane=iptables", "roll-nodes: (rolls)"),
		Entry("eBPF off, once the mounts have gone", ebpf, nodeEnv, "roll-nodes", "prepare-nodes: (rolls)", "switch-traffic: dataplane=ebpf"),
		Entry("WireGuard on", "mtu: 1450", "mtu: 1440, "+wireGuard+", "+nodeEnv, "switch-traffic",
			"switch-traffic: wireguard=false", "roll-nodes: mtu=1450 (rolls)"),
		Entry("mesh off, with a switch of tunnels", plain+", mtu: 1500", meshOff+", mtu: 1480", "switch-traffic",
			"prepare: mesh=true", "switch-traffic: pools=None", "roll-nodes: mtu=1500 peers=0 (rolls)"),
		Entry("typha off", "", noTypha, "finish", "start-typha: typha-pods=v3.31.7", "roll-nodes: uses-typha=true (rolls)"),
	)

	It("enables a pool again before it restarts the nodes", func() {
		current := stageOf("mtu: 1450", "mtu: 1400, "+draining, "switch-traffic")
		stages := plan.Back(current, objects("mtu: 1450"), nil)
		Expect(story(current, stages)).To(Equal([]string{"switch-traffic:", "roll-nodes: mtu=1450 (rolls)"}))
		Expect(poolIn(stages[0].Objects, "pods").Disabled).To(BeFalse())
	})

	It("restarts the nodes, where it must, in the form that they last had", func() {
		current := stageOf(ipip1480, vxlan1450, "roll-nodes")
		first := plan.Back(current, objects(ipip1480), nil)[0].Objects
		Expect(rollsNodes(stageOf(ipip1480, vxlan1450, "switch-traffic"), first)).To(BeFalse())

		By("waiting for that restart when the revert arrives in the middle of it")
		revert := plan.Make(plan.Input{Old: first, New: objects(ipip1480), Origin: objects(ipip1480)})
		Expect(story(first, revert.Stages)[:2]).To(Equal([]string{"prepare-nodes:", "switch-traffic: pools=IPIP"}))
	})

	It("repairs an image in the stage that takes the switch back", func() {
		current := stageOf(ipip1480, vxlan1450+imageTag("node", "v3.31.99"), "switch-traffic")
		Expect(story(current, plan.Back(current, objects(ipip1480), nil))[0]).To(Equal("switch-traffic: node=v3.31.7 pools=IPIP (rolls)"))
	})

	It("first repairs a roll that a later commit began", func() {
		origin, switched := objects(ipip1480), stageOf(ipip1480, "mtu: 1450", "switch-traffic")
		current := plan.Make(plan.Input{Old: switched, New: objects(vxlan1450), Origin: origin}).Stages[0].Objects
		Expect(agentOf(current)).To(ContainSubstring("GOGC"))
		facts := clusterWith(current)
		facts.AgentRolling = true
		Expect(agentOf(plan.Back(current, origin, facts)[0].Objects)).NotTo(ContainSubstring("GOGC"))
	})

	It("does not restart BIRD in a form that a later commit has broken", func() {
		origin, current := objects(ipip1480), objects(vxlan1450)
		facts := clusterWith(current)
		facts.AgentRolling, facts.SeveralCommits = true, true
		stages := plan.Back(current, origin, facts)
		Expect(agentOf(stages[0].Objects)).To(And(ContainSubstring("-bird-live"), Not(ContainSubstring("GOGC"))))
		expectSafeWay(current, origin, stages)
	})

	It("keeps the typha that the nodes use until they restart", func() {
		const before, after = ipip1480 + ", typha: {name: calico-typha-deploy}", "mtu: 1450, typha: {tls: {serverSecretName: s, clientSecretName: c}}"
		current := stageOf(before, after, "switch-traffic")
		expectSafeWay(current, objects(before), plan.Back(current, objects(before), nil))
	})

	It("changes more than the selector of a temporary pool, so that calico-node notices", func() {
		current := stageOf("", ipip, "reload-routes")
		stages := plan.Back(current, objects(""), nil)
		masquerades := func(set manifest.Set) bool { return poolIn(set, temporaryPoolID.Name).NATOutgoing }
		assigned, released := stageNamed(stages, "assign-tunnels"), stageNamed(stages, "release-tunnels")
		Expect([]bool{masquerades(current), masquerades(assigned), masquerades(released)}).To(Equal([]bool{false, true, false}))
	})

	DescribeTable("may be a commit that takes back only the switch",
		func(before, after, stage, fix string, want ...string) {
			current := stageOf(before, after, stage)
			p := plan.Make(plan.Input{Old: current, New: objects(fix), Origin: objects(before)})
			Expect(p.Undo).To(BeTrue())
			Expect(story(current, p.Stages)).To(Equal(want))
		},
		Entry("of tunnels", ipip1480, vxlan1450, "switch-traffic", ipip+", "+vxlan1450,
			"switch-traffic: pools=IPIP", "release-tunnels:", "settle-tunnels:", "finish:"),
		Entry("of tunnels, keeping the variable alone", ipip1480, vxlan1450, "switch-traffic", ipip1480+", "+nodeEnv,
			"switch-traffic: pools=IPIP", "release-tunnels:", "settle-tunnels:", "roll-nodes: mtu=1480 (rolls)"),
		Entry("to eBPF", "", ebpf+", "+nodeEnv, "switch-traffic", nodeEnv, "prepare: dataplane=iptables", "roll-nodes: (rolls)"),
		Entry("from eBPF", ebpf, nodeEnv, "prepare", ebpf+", "+nodeEnv, "switch-traffic: dataplane=ebpf", "roll-nodes: (rolls)"),
	)

	It("is not a commit that also makes a new switch", func() {
		current := stageOf(ipip, ipip+", "+ebpf, "switch-traffic")
		p := plan.Make(plan.Input{Old: current, New: objects(""), Origin: objects(ipip)})
		Expect(p.Undo).To(BeFalse())
		Expect(p.Stages).To(ContainElement(HaveField("Requires", plan.VXLANTunnels)))
	})
})

var _ = It("keeps every requirement of the steps that a stage joins", func() {
	origin := objects(ipip + ", ipam: host-local")
	// With the nodes half restarted, prepare and the last roll are one stage.
	current := objects(ipip + ", ipam: host-local, " + nodeEnv)
	withoutBIRD := objects(plain + ", ipam: host-local, backend: none, " + v332)
	stages := plan.Make(plan.Input{Old: current.With(withoutBIRD.OfKind(manifest.IPPool)...), New: withoutBIRD, Origin: origin}).Stages
	Expect(stages[0].Requirements()).To(Equal([]plan.Requirement{plan.NoAdminPolicies, plan.NodeRoutes}))
	Expect(json.Marshal(stages[0])).To(ContainSubstring(`"requires":"NoAdminPolicies",`))
})

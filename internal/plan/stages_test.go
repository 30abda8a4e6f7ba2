package plan_test

import (
	"fmt"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/plan"
)

// story tells what each stage changes, as a runbook would.
func story(from manifest.Set, stages []plan.Stage) []string {
	var lines []string
	for _, stage := range stages {
		line := stage.Name + ":"
		for _, requirement := range stage.Requirements() {
			line += " after " + string(requirement)
		}
		before, after := outline(from), outline(stage.Objects)
		for i := range after {
			if before[i] != after[i] {
				line += " " + after[i]
			}
		}
		if rollsNodes(from, stage.Objects) {
			line += " (rolls)"
		}
		lines, from = append(lines, line), stage.Objects
	}
	return lines
}

func outline(set manifest.Set) []string {
	n := plan.Observe(set)
	var pools []string
	for _, pool := range n.Pools {
		pools = append(pools, string(pool.Encapsulation))
	}
	return []string{
		"typha-pods=" + n.Images["typha"], "node=" + n.Version, "kube-controllers=" + n.Images["kube-controllers"],
		"backend=" + string(n.Backend), "ipam=" + string(n.IPAM), fmt.Sprint("mtu=", n.MTU), fmt.Sprint("uses-typha=", n.Typha),
		"pools=" + strings.Join(pools, ","), "dataplane=" + string(n.Dataplane), fmt.Sprint("wireguard=", n.WireGuard),
		fmt.Sprint("peers=", len(set.OfKind(manifest.BGPPeer))), fmt.Sprint("mesh=", n.Mesh),
	}
}

func template(o manifest.Object) any {
	if o.JSON == nil {
		return nil
	}
	return o.Unstructured().Object["spec"].(map[string]any)["template"]
}

func rollsNodes(before, after manifest.Set) bool {
	a, _ := before.NodeAgent()
	b, _ := after.NodeAgent()
	return fmt.Sprint(template(a)) != fmt.Sprint(template(b))
}

var _ = Describe("stages", func() {
	DescribeTable("order a migration",
		func(before, after string, want ...string) {
			Expect(story(objects(before), between(before, after).Stages)).To(Equal(want))
		},
		Entry("typha on", noTypha, "", "start-typha: typha-pods=v3.31.7", "roll-nodes: uses-typha=true (rolls)"),
		Entry("typha off", "", noTypha, "roll-nodes: uses-typha=false (rolls)", "finish: typha-pods="),
		Entry("overlay on", routed, ipip+", ipam: host-local",
			"prepare:", "prepare-nodes: backend=bird (rolls)", "switch-traffic: pools=IPIP", "finish: kube-controllers=v3.31.7"),
		Entry("overlay off", ipip+", ipam: host-local", routed,
			"prepare:", "switch-traffic: after NodeRoutes pools=None", "roll-nodes: backend=none (rolls)", "finish: kube-controllers="),
		Entry("IPIP to VXLAN", ipip, "",
			"prepare:", "assign-tunnels:", "switch-traffic: after VXLANTunnels pools=VXLAN", "release-tunnels:",
			"settle-tunnels: after TunnelsReturned", "roll-nodes: after VXLANTunnels backend=vxlan (rolls)"),
		Entry("IPIP to VXLAN under BIRD", ipip, "backend: bird", "prepare:", "assign-tunnels:", "switch-traffic: after VXLANTunnels pools=VXLAN", "release-tunnels:",
			"settle-tunnels: after TunnelsReturned", "finish:"),
		Entry("IPIP to VXLAN lowers the MTU first", ipip+", mtu: 1480", "mtu: 1450",
			"prepare:", "prepare-nodes: mtu=1450 (rolls)", "assign-tunnels:", "switch-traffic: after VXLANTunnels pools=VXLAN", "release-tunnels:",
			"settle-tunnels: after TunnelsReturned", "roll-nodes: after VXLANTunnels backend=vxlan (rolls)"),
		Entry("IPIP to VXLAN leaves host-local first", ipip+", ipam: host-local", "",
			"prepare:", "prepare-nodes: ipam=calico-ipam (rolls)", "assign-tunnels:", "switch-traffic: after VXLANTunnels pools=VXLAN", "release-tunnels:",
			"settle-tunnels: after TunnelsReturned", "roll-nodes: after VXLANTunnels backend=vxlan (rolls)"),
		Entry("VXLAN to IPIP", "", ipip, "prepare:", "prepare-nodes: backend=bird (rolls)", "switch-traffic: pools=IPIP", "reload-routes:", "finish:"),
		Entry("VXLAN to IPIP raises the MTU last", "mtu: 1450", ipip+", mtu: 1480",
			"prepare:", "prepare-nodes: backend=bird (rolls)", "switch-traffic: pools=IPIP", "reload-routes:", "roll-nodes: mtu=1480 (rolls)"),
		Entry("CrossSubnet", "", "ipPools: [{name: pods, encapsulation: VXLANCrossSubnet}]", "apply: pools=VXLANCrossSubnet"),
		Entry("Always", "ipPools: [{name: pods, encapsulation: VXLANCrossSubnet}]", "", "apply: pools=VXLAN"),
		Entry("a new pool that the old backend cannot carry", "", "ipPools: [{name: x, cidr: 10.245.0.0/16, encapsulation: IPIP}]",
			"prepare-nodes: backend=bird (rolls)", "switch-traffic: pools=VXLAN,IPIP", "finish:"),
		Entry("the MTU", "", "mtu: 1400", "apply: mtu=1400 (rolls)"),
		Entry("WireGuard with the MTU that it needs", "mtu: 1450", "mtu: 1440, wireguard: {enabled: true}",
			"prepare-nodes: mtu=1440 (rolls)", "switch-traffic: wireguard=true"),
		Entry("host-local to calico-ipam", ipip+", ipam: host-local", ipip, "apply: ipam=calico-ipam (rolls)"),
		Entry("eBPF on", "", ebpf, "prepare-nodes: (rolls)", "switch-traffic: dataplane=ebpf"),
		Entry("eBPF off", ebpf, "", "prepare: dataplane=iptables", "roll-nodes: (rolls)"),
		Entry("mesh off", ipip, meshOff, "prepare: peers=1", "switch-traffic: mesh=false"),
		Entry("mesh on", meshOff, ipip, "prepare: mesh=true", "finish: peers=0"),
		Entry("a minor upgrade", "", v332,
			"prepare: after NoAdminPolicies", "roll-nodes: node=v3.32.1 (rolls)", "roll-typha: typha-pods=v3.32.1",
			"roll-components: kube-controllers=v3.32.1", "finish:"),
		Entry("several at once", ipip+", "+noTypha, v332+", "+ebpf,
			"prepare: after NoAdminPolicies typha-pods=v3.32.1", "prepare-nodes: node=v3.32.1 uses-typha=true (rolls)",
			"assign-tunnels:", "switch-traffic: after VXLANTunnels pools=VXLAN dataplane=ebpf", "release-tunnels:",
			"settle-tunnels: after TunnelsReturned",
			"roll-nodes: after VXLANTunnels backend=vxlan (rolls)", "roll-components: kube-controllers=v3.32.1", "finish:"),
	)

	It("keeps both versions' permissions until an upgrade's last stage", func() {
		stages := between("", v332).Stages
		for _, stage := range stages[:len(stages)-1] {
			Expect(find(stage.Objects, "ClusterRole", "calico-node")).To(And(ContainSubstring(`"adminnetworkpolicies"`), ContainSubstring(`"clusternetworkpolicies"`)))
		}
	})

	It("gives the first node with BIRD a peer, or does not wait for one", func() {
		Expect(find(between(routed, plain+", ipam: host-local").Stages[0].Objects, "DaemonSet", "calico-node")).To(
			And(ContainSubstring(`"maxUnavailable":2`), ContainSubstring("-bird-ready")))
		Expect(find(between("", meshOff).Stages[1].Objects, "DaemonSet", "calico-node")).To(
			And(ContainSubstring("-bird-live"), Not(ContainSubstring("-bird-ready"))))
	})

	It("has Felix running both tunnels before the pools switch", func() {
		first := between(ipip, "").Stages[0]
		Expect(find(first.Objects, "FelixConfiguration", "default")).To(And(ContainSubstring(`"ipipEnabled":true`), ContainSubstring(`"vxlanEnabled":true`)))
		Expect(first.Settle).To(BeNumerically(">", 0))
	})

	It("names the stages that carry each change", func() {
		Expect(between(ipip+", mtu: 1480", "mtu: 1450").Changes).To(ContainElements(
			And(HaveField("Subject", "mtu"), HaveField("Stages", ConsistOf("prepare-nodes"))),
			And(HaveField("Subject", "encapsulation/pods"), HaveField("Stages", HaveLen(7)))))
	})

	Context("after a new commit in mid-migration", func() {
		replan := func(origin, first string, stage int, next string) []string {
			current := between(origin, first).Stages[stage].Objects
			return story(current, plan.Make(plan.Input{Old: current, New: objects(next), Origin: objects(origin)}).Stages)
		}

		It("still waits for the stage in force", func() {
			Expect(replan(noTypha, "", 0, "")).To(Equal([]string{"start-typha:", "roll-nodes: uses-typha=true (rolls)"}))
			Expect(replan("", noTypha, 0, noTypha)).To(Equal([]string{"roll-nodes:", "finish: typha-pods="}))
			Expect(replan("", ipip, 1, ipip)).To(Equal([]string{"prepare-nodes:", "switch-traffic: pools=IPIP", "reload-routes:", "finish:"}))
		})

		It("repairs a broken calico-node in the first stage", func() {
			Expect(replan("", ipip+imageTag("node", "v3.31.99"), 1, ipip)[0]).To(Equal("prepare-nodes: node=v3.31.7 (rolls)"))
		})
	})

	Describe("back", func() {
		It("undoes a migration in reverse", func() {
			Expect(story(objects(""), plan.Back(objects(""), objects(ipip), nil))).To(Equal([]string{
				"prepare-nodes: backend=bird (rolls)", "switch-traffic: pools=IPIP", "reload-routes:", "finish:",
			}))
		})

		It("drops a typha that never became ready without waiting for it", func() {
			current := between(noTypha, "").Stages[0].Objects
			Expect(story(current, plan.Back(current, objects(noTypha), nil))).To(Equal([]string{"apply: typha-pods="}))
		})

		It("keeps the CRDs and the pools that exist, and revives none", func() {
			current := objects(drained + ", multus: {enabled: true}")
			stages := plan.Back(current, objects(""), &plan.Facts{Pools: []plan.Pool{livePool("next", "10.245.0.0/16", nil)}})
			last := stages[len(stages)-1].Objects
			Expect(last.OfKind(manifest.CRD)).To(Equal(current.OfKind(manifest.CRD)))
			Expect([]bool{has(last, "IPPool", "next"), has(last, "IPPool", "pods"), has(last, "DaemonSet", "multus")}).To(Equal([]bool{true, false, false}))
		})

		It("disables a pool that came with the change, unless it is all that is left", func() {
			pools := func(current string, live ...plan.Pool) []plan.Pool {
				stages := plan.Back(objects(current), objects(""), &plan.Facts{Pools: live})
				return plan.Observe(stages[len(stages)-1].Objects).Pools
			}
			pool := func(name string, disabled bool) OmegaMatcher {
				return And(HaveField("Name", name), HaveField("Disabled", disabled))
			}
			pods, next := livePool("pods", "10.244.0.0/16", nil), livePool("next", "10.245.0.0/16", nil)
			Expect(pools(draining, pods, next)).To(ConsistOf(pool("pods", false), pool("next", true)))
			Expect(pools(dualStack, pods, livePool("six", "fd00:10::/56", nil))).To(ConsistOf(pool("pods", false), pool("six", true)))
			Expect(pools(drained, next)).To(ConsistOf(pool("next", false)))
		})

		It("is ruled out after a minor upgrade or a change of IPAM", func() {
			Expect(plan.Irreversible(objects(""), objects(v332))).To(ContainSubstring("v3.32.1"))
			Expect(plan.Irreversible(objects(ipip+", ipam: host-local"), objects(ipip))).To(ContainSubstring("calico-ipam"))
			Expect(plan.Irreversible(objects(ipip), objects(imageTag("node", "v3.31.8")))).To(BeEmpty())
		})
	})
})

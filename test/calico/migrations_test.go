//go:build linux

package calico_test

import (
	"fmt"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
)

// change is one commit.
type change struct {
	name string
	to   settings
}

const (
	firstPool  = "{name: first, cidr: 10.244.0.0/16}"
	secondPool = "{name: second, cidr: 10.245.0.0/16}"
	moreCPU    = "{resources: {node: {cpu: 300m}}, mode: static}"
)

var _ = DescribeTableSubtree("migrating", Label("migration"), func(from settings, changes ...change) {
	configs := []settings{from}
	for _, c := range changes {
		configs = append(configs, c.to)
	}

	It("in stages keeps packets flowing", Label("staged"), SpecTimeout(20*time.Minute), func(ctx SpecContext) {
		g := newSite(ctx, configs...).startController()
		g.deploy(from)
		old := g.startWorkloads("old")
		for i, c := range changes {
			var approvals []string
			loss := g.measure(c.name+", in stages", old, func() string {
				approvals = g.deploy(c.to)
				return strings.Join(approvals, " ")
			})
			Expect(loss.brokenConnections).To(BeEmpty())
			// Calico's eBPF programs may drop a UDP flow that is older than they are; see docs/testing.md.
			if startsEBPF := c.to["dataplane"] == "ebpf"; !startsEBPF {
				Expect(loss.cutStreams).To(BeEmpty())
			}
			if len(approvals) == 0 {
				Expect(loss.Lost).To(BeZero(), "a change that needs no approval lost packets")
			}
			fresh := g.startWorkloads(fmt.Sprint("new-", i))
			for _, pod := range fresh {
				Expect(old).NotTo(ContainElement(HaveField("IP", pod.IP)), "an address was given out twice")
			}
			g.expectTraffic(old, fresh)
			g.expectTraffic(fresh, old)
		}
		g.expectUntroubled()
		Eventually(g.kubectl).WithArguments("get", "ippools,ipamblocks,blockaffinities", "--output=name").
			ShouldNot(MatchRegexp("calico-gitops-tunnels|198-19"), "the migration's temporary pool has left something behind")
	})

	It("with probes is not rolled back for what is no outage", Label("probed"), SpecTimeout(40*time.Minute), func(ctx SpecContext) {
		migrateUnderHardship(ctx, configs...)
	})

	It("all at once, for comparison", Label("at-once"), SpecTimeout(20*time.Minute), func(ctx SpecContext) {
		a := &atOnce{site: newSite(ctx, configs...)}
		Expect(a.deploy(from)).To(BeTrue())
		old := a.startWorkloads("old")
		for _, c := range changes {
			finished := false
			a.measure(c.name+", all at once", old, func() string {
				if finished = a.deploy(c.to); !finished {
					return "the rollout is stuck"
				}
				return ""
			})
			if !finished {
				return // the next change would not start from where it should
			}
		}
	})
},
	Entry("typha", vxlan,
		change{"typha off", vxlan.with("typha", "{enabled: false}")},
		change{"typha on", vxlan}),
	Entry("a restart under VXLAN", vxlan, change{"restart, VXLAN", vxlan.with("autoScaling", moreCPU)}),
	Entry("a restart under BGP", bgp, change{"restart, BGP", bgp.with("autoScaling", moreCPU)}),
	Entry("to a new pool", vxlan,
		change{"add a pool", vxlan.pools(firstPool, secondPool)},
		change{"disable the old pool", vxlan.pools("{name: first, cidr: 10.244.0.0/16, disabled: true}", secondPool)}),
	Entry("to a pool without VXLAN", vxlan.with("backend", "bird"),
		change{"close a VXLAN pool to pods", vxlan.pools("{name: first, cidr: 10.244.0.0/16, allowedUses: [Tunnel]}", "{name: second, cidr: 10.245.0.0/16, encapsulation: None}")}),
	Entry("the MTU", vxlan,
		change{"lower the MTU", vxlan.with("mtu", "1400")},
		change{"raise the MTU", vxlan.with("mtu", "1450")}),
	Entry("CrossSubnet", vxlan,
		change{"VXLAN to CrossSubnet", vxlan.encapsulation("VXLANCrossSubnet")},
		change{"CrossSubnet to VXLAN", vxlan}),
	Entry("the overlay off", vxlan, change{"VXLAN to plain BGP", bgp}),
	Entry("the overlay on", bgp, change{"plain BGP to VXLAN", vxlan}),
	Entry("to the network's own routes", hostLocal,
		change{"BGP to cloud routes", cloud},
		change{"cloud routes to BGP", hostLocal}),
	Entry("IPAM", hostLocal, change{"host-local to calico-ipam", bgp}),
	Entry("the BGP mesh", bgp,
		change{"mesh to route reflectors", reflected},
		change{"route reflectors to mesh", bgp}),
	Entry("the dataplane", vxlan,
		change{"iptables to nftables", vxlan.with("dataplane", "nftables")},
		change{"nftables to iptables", vxlan}),
	Entry("eBPF", vxlan,
		change{"iptables to eBPF", ebpf},
		change{"eBPF to iptables", vxlan}),
	Entry("the minor version", vxlan, change{"v3.31 to v3.32", vxlan.with("version", v332)}),
	Entry("to v3.33 and BGP", vxlan.with("version", v332), change{"v3.33 and overlay off in one commit", bgp.with("version", v333)}),
	Entry("IPIP", Label("guest"), lean.encapsulation("IPIP"),
		change{"IPIP to VXLAN", lean},
		change{"VXLAN to IPIP", lean.encapsulation("IPIP")}),
)

var _ = It("migrating back from a calico-node that cannot start loses no packet", Label("migration", "staged"), SpecTimeout(20*time.Minute), func(ctx SpecContext) {
	g := newSite(ctx, vxlan).startController()
	g.deploy(vxlan)
	old := g.startWorkloads("old")
	g.setSpec(`{"rollout":{"progressDeadline":"45s"}}`)
	loss := g.measure("a rollback", old, func() string {
		status := g.commit(vxlan.with("autoScaling", "{resources: {node: {cpu: '1000'}}, mode: static}"))
		Expect(ready(status)).To(HaveField("Reason", v1alpha1.ReasonRolledBack))
		return ready(status).Message
	})
	Expect(loss.Lost).To(BeZero())
	Expect(loss.brokenConnections).To(BeEmpty())
	g.expectTraffic(g.startWorkloads("new"), old)
	g.expectUntroubled()
})

var _ = DescribeTableSubtree("migrating back from a switch that shares its commit", Label("migration"), func(from, to settings) {
	to = to.with("autoScaling", moreCPU)
	hasSwitched := HaveField("Plan.StageName", BeElementOf("switch-traffic", "reload-routes"))

	It("leaves traffic flowing", Label("staged"), SpecTimeout(20*time.Minute), func(ctx SpecContext) {
		g := newSite(ctx, from, to).startController()
		g.deploy(from)
		old := g.startWorkloads("old")
		loss := g.measure("a switch and its revert", old, func() string {
			config, _ := approved(to, g.commit(to))
			g.push(config)
			Eventually(ctx, g.status).WithTimeout(installTimeout).Should(hasSwitched)
			Expect(g.deploy(from)).To(BeEmpty(), "the revert needed an approval")
			return ""
		})
		Expect(loss.brokenConnections).To(BeEmpty())
		g.expectTraffic(g.startWorkloads("new"), old)
		g.expectTraffic(old, old)
		g.expectUntroubled()
	})

	It("with probes is not rolled back for what is no outage", Label("probed"), SpecTimeout(40*time.Minute), func(ctx SpecContext) {
		h := startHardship(ctx, from, to)
		h.joinDuring(h.pushApproved(to))
		Eventually(ctx, h.status).WithTimeout(hardshipTimeout).Should(hasSwitched)
		h.expectApplied(h.push(from))
		h.end()
	})
},
	Entry("to VXLAN", bgp, vxlan),
	Entry("to plain BGP", vxlan, bgp),
)

// The kernel does the same when a node's VXLAN address changes, and Felix notices only if it is lucky.
var _ = It("migrating to a new pool puts back the routes that vanish with the old tunnel address", Label("migration", "staged"), SpecTimeout(20*time.Minute), func(ctx SpecContext) {
	moved := vxlan.pools("{name: first, cidr: 10.244.0.0/16, disabled: true}", secondPool)
	g := newSite(ctx, vxlan, moved).startController()
	g.deploy(vxlan)
	old := g.startWorkloads("old")
	done := make(chan struct{})
	go func() {
		defer GinkgoRecover()
		defer close(done)
		g.deploy(moved)
	}()
	ip := func(object, verb string) (string, error) {
		return g.Nodes[0].Run("ip", object, verb, "dev", "vxlan.calico")
	}
	Eventually(ctx, ip).WithArguments("address", "show").Should(ContainSubstring(" 10.245."))
	Eventually(ctx, ip).WithArguments("route", "show").Should(ContainSubstring("10.244."))
	Expect(ip("route", "flush")).Error().NotTo(HaveOccurred())
	Eventually(ctx, ip).WithArguments("route", "show").Should(ContainSubstring("10.244."))
	Expect(g.status().Plan).To(HaveField("StageName", "switch-traffic"), "only Felix's next restart brought them back")
	Eventually(ctx, done).Should(BeClosed())
	g.expectTraffic(old, old)
	g.expectUntroubled()
})

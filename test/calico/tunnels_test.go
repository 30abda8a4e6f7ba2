//go:build linux

package calico_test

import (
	"slices"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/calico-gitops/calico-gitops/test/calico/lab"
)

var (
	// The MTU leaves room for either tunnel.
	ipip        = lean.encapsulation("IPIP").with("mtu", "1400")
	crossSubnet = ipip.encapsulation("IPIPCrossSubnet")
	wireGuard   = crossSubnet.with("wireguard", "{enabled: true}")
)

// These share a site, which takes long to start in an emulated machine.
var _ = Describe("across a router, packets go", Label("guest"), Ordered, func() {
	var g *gitOps
	var pods []lab.Endpoint

	// expectPaths checks the devices towards the second and the third node, and that the router sees the tunnel that a rule names.
	expectPaths := func(nearDevice, farDevice, tunnel string) {
		GinkgoHelper()
		for i, device := range []string{nearDevice, farDevice} {
			Eventually(g.ctx, g.Nodes[0].Run).WithArguments("ip", "route", "get", pods[i+1].IP.String()).Should(ContainSubstring(" dev " + device + " "))
		}
		near, far := streams(pods[:2], pods[:2]), slices.Concat(streams(pods[:2], pods[2:]), streams(pods[2:], pods[:2]))
		Eventually(g.ctx, slices.Concat(near, far)).Should(allFlowing)
		Expect(g.Router.Filter(tunnel + " drop")).To(Succeed())
		Eventually(g.ctx, far).Should(allCut)
		Expect(near).To(allFlowing)
		Expect(g.Router.Filter()).To(Succeed())
		Eventually(g.ctx, far).Should(allFlowing)
		lab.Stop(slices.Concat(near, far)...)
	}
	change := func(name string, to settings) {
		GinkgoHelper()
		loss := g.measure(name, pods, func() string {
			g.deploy(to)
			return ""
		})
		Expect(loss.brokenConnections).To(BeEmpty())
	}

	BeforeAll(func() {
		g = newSiteIn(sharedContext(), []lab.Subnet{lab.FirstSubnet, lab.FirstSubnet, lab.SecondSubnet}, ipip, wireGuard).startController()
		g.deploy(ipip)
		pods = g.startPods("web")
	})

	It("through IPIP", SpecTimeout(10*time.Minute), func(SpecContext) {
		expectPaths("tunl0", "tunl0", "ip protocol 4")
	})

	It("through IPIP only between subnets", SpecTimeout(10*time.Minute), func(SpecContext) {
		change("IPIP to IPIPCrossSubnet", crossSubnet)
		expectPaths("eth0", "tunl0", "ip protocol 4")
	})

	It("through WireGuard, under policy", SpecTimeout(10*time.Minute), func(SpecContext) {
		change("WireGuard on", wireGuard)
		expectPaths("wireguard.cali", "wireguard.cali", "udp dport 51820")
		g.expectPolicyEnforced(pods)
		g.expectUntroubled()
	})
})

var _ = It("migrating to IPIPCrossSubnet and WireGuard with probes is not rolled back for what is no outage", Label("migration", "guest", "probed"),
	SpecTimeout(40*time.Minute), func(ctx SpecContext) { migrateUnderHardship(ctx, ipip, crossSubnet, wireGuard) })

var _ = Describe("a pool's new nodeSelector", Label("migration"), func() {
	const nowhere = ", nodeSelector: '!all()'}"
	from := vxlan.pools(firstPool, "{name: second, cidr: 10.245.0.0/16"+nowhere)
	to := vxlan.pools("{name: first, cidr: 10.244.0.0/16"+nowhere, secondPool)

	It("moves the tunnel addresses within its commit", Label("staged"), SpecTimeout(10*time.Minute), func(ctx SpecContext) {
		g := newSite(ctx, from, to).startController()
		g.deploy(from)
		pods := g.startPods("web")
		loss := g.measure("a pool's nodeSelector", pods, func() string {
			Expect(g.deploy(to)).NotTo(BeEmpty())
			for _, node := range g.Nodes {
				Expect(node.Run("ip", "address", "show", "dev", "vxlan.calico")).To(ContainSubstring(" 10.245."))
			}
			return ""
		})
		Expect(loss.brokenConnections).To(BeEmpty())
		g.expectTraffic(g.startPods("new"), pods)
		g.expectUntroubled()
	})

	It("with probes is not rolled back for what is no outage", Label("probed"), SpecTimeout(40*time.Minute), func(ctx SpecContext) {
		migrateUnderHardship(ctx, from, to)
	})
})

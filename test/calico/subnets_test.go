//go:build linux

package calico_test

import (
	"fmt"
	"net/netip"
	"slices"
	"syscall"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/calico-gitops/calico-gitops/test/calico/lab"
)

// racked has no tunnel, and the router as each node's BGP peer.
var racked = bgp.with("bgp", fmt.Sprintf(`{nodeToNodeMeshEnabled: false, peers: [
    {name: first, nodeSelector: "!has(second-subnet)", peerIP: %s, asNumber: 64500},
    {name: second, nodeSelector: "has(second-subnet)", peerIP: %s, asNumber: 64500}]}`, lab.FirstSubnet.RouterIP(), lab.SecondSubnet.RouterIP()))

// withRackRouter prepares the site for racked. The last node is the one in the second subnet.
func (s *site) withRackRouter() *site {
	GinkgoHelper()
	if why := lab.NoBGP(); why != "" {
		Skip(why)
	}
	s.kubectl("label", "node", s.Nodes[len(s.Nodes)-1].Name, "second-subnet=true")
	Expect(s.Router.StartBGP(s.ctx, `protocol bgp nodes {
		local as 64500; neighbor range 10.250.0.0/23 as 64512; ipv4 { import all; export none; };
	}`)).To(Succeed())
	return s
}

var _ = Describe("across two subnets", Label("subnets"), func() {
	It("a node joins without a lost packet, and VXLANCrossSubnet tunnels only to it", SpecTimeout(10*time.Minute), func(ctx SpecContext) {
		config := vxlan.encapsulation("VXLANCrossSubnet")
		g := newSite(ctx, config).startController()
		g.deploy(config)
		var pods []lab.Endpoint
		loss := g.measure("a node joins", g.startPods("old"), func() string {
			g.addNode(lab.SecondSubnet)
			pods = g.startPods("new")
			return ""
		})
		Expect(loss.Lost).To(BeZero())
		Expect(loss.brokenConnections).To(BeEmpty())

		near, far := pods[:3], pods[3:]
		direct, tunnelled := streams(near, near), slices.Concat(streams(near, far), streams(far, near))
		Eventually(ctx, slices.Concat(direct, tunnelled)).Should(allFlowing)
		Expect(g.Nodes[0].Run("ip", "route", "get", near[1].IP.String())).To(ContainSubstring(" dev eth0 "))

		Expect(g.Router.Filter("udp dport 4789 drop")).To(Succeed())
		Eventually(ctx, tunnelled).Should(allCut)
		Expect(direct).To(allFlowing)
		Expect(g.Router.Filter()).To(Succeed())
		Eventually(ctx, tunnelled).Should(allFlowing)
		g.expectUntroubled()
	})

	It("pods need no tunnel if the router is the nodes' BGP peer", SpecTimeout(10*time.Minute), func(ctx SpecContext) {
		config := racked
		s := newSite(ctx, config)
		s.addNode(lab.SecondSubnet)
		g := s.withRackRouter().startController()
		g.deploy(config)

		pods := g.startPods("web")
		all := streams(pods, pods)
		Eventually(ctx, all).Should(allFlowing)
		Expect(g.Router.Run("ip", "route", "get", pods[3].IP.String())).To(ContainSubstring(" via " + g.Nodes[3].IP + " "))
		g.expectUntroubled()

		Expect(g.Router.Birdc(`disable "*"`)).To(ContainSubstring("disabled"))
		Eventually(ctx, streams(pods[:3], pods[3:])).Should(allCut)
	})

	It("logMTUIssues has a rule log the router's word that a packet is too big", SpecTimeout(10*time.Minute), func(ctx SpecContext) {
		config := vxlan.with("node", "{logMTUIssues: true}")
		g := newSiteIn(ctx, []lab.Subnet{lab.FirstSubnet, lab.SecondSubnet}, config).startController()
		g.deploy(config)
		// The kernel's log takes nothing from a network namespace, so the rule's counter stands for it.
		rules := func() (string, error) {
			return g.Nodes[0].Run("sh", "-c", "iptables-legacy-save -c -t raw; iptables-nft-save -c -t raw")
		}
		Expect(rules()).To(MatchRegexp(`\[0:0\] -A PREROUTING .*packet too big`))
		Expect(g.Router.LimitMTU(1400)).To(Succeed())
		streams(ownEndpoint(g.Nodes[0]), ownEndpoint(g.Nodes[1]))
		Eventually(ctx, rules).Should(MatchRegexp(`\[[1-9]\d*:\d+\] -A PREROUTING .*packet too big`))
		g.expectUntroubled()
	})

	It("the lab's router tells a sender of its lower MTU", SpecTimeout(5*time.Minute), func(ctx SpecContext) {
		s := newSite(ctx)
		near, far := s.Nodes[0], s.addNode(lab.SecondSubnet)
		Expect(s.Router.LimitMTU(1400)).To(Succeed())
		all := streams(ownEndpoint(near), ownEndpoint(far))
		Eventually(ctx, near.Run).WithArguments("ip", "route", "get", far.IP).Should(ContainSubstring(" mtu 1400"))
		Eventually(ctx, all).Should(allFlowing)
	})

	It("the lab's TCP connections show a pause and a reset", SpecTimeout(5*time.Minute), func(ctx SpecContext) {
		s := newSite(ctx)
		near, far := ownEndpoint(s.Nodes[0]), ownEndpoint(s.addNode(lab.SecondSubnet))
		paused := s.connections(near, far)[0]
		Eventually(ctx, paused.Delay).Should(HaveField("Delivered", BeNumerically(">", 0)))
		Expect(s.Router.Filter("drop")).To(Succeed())
		Eventually(ctx, paused.Delay).Should(HaveField("Longest", BeNumerically(">", time.Second)))
		delivered := paused.Delay().Delivered
		Expect(s.Router.Filter()).To(Succeed())
		Eventually(ctx, paused.Delay).Should(HaveField("Delivered", BeNumerically(">", delivered)))
		Expect(paused.Close().Err).NotTo(HaveOccurred())

		reset := s.connections(near, far)[0]
		Expect(s.Router.Filter("meta l4proto tcp reject with tcp reset")).To(Succeed())
		Eventually(ctx, reset.Delay).Should(HaveField("Err", MatchError(syscall.ECONNRESET)))
	})
})

// ownEndpoint returns the node's own address.
func ownEndpoint(node *lab.Node) []lab.Endpoint {
	endpoint := node.Endpoint(netip.MustParseAddr(node.IP))
	endpoint.MTU = 1500
	return []lab.Endpoint{endpoint}
}

func (s *site) addNode(subnet lab.Subnet) *lab.Node {
	GinkgoHelper()
	added, err := s.AddNodes(s.ctx, subnet)
	Expect(err).NotTo(HaveOccurred())
	return added[0]
}

//go:build linux

package calico_test

import (
	"fmt"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/calico-gitops/calico-gitops/test/calico/lab"
	"github.com/calico-gitops/calico-gitops/test/testbed"
)

var _ = DescribeTableSubtree("a router at the top of the rack", Label("racks"), Ordered, func(version string) {
	const (
		shared = `communities: [{name: pods, value: "64512:100"}], prefixAdvertisements: [{cidr: 10.244.0.0/16, communities: [pods, "64512:1:7"]}],
    serviceClusterIPs: [` + testbed.ServiceCIDR + `]`
		announceOnly = "importV4: [{action: Reject}]"
	)
	alone := bgp.with("version", version).with("metrics", "{birdExporter: {enabled: true}}").with("bgp", "{"+shared+"}")
	peered := func(filter string) settings {
		return alone.with("bgp", fmt.Sprintf(`{%s, filters: [{name: rack, %s}], peers: [{name: rack, peerIP: %s, asNumber: 64500, localASNumber: 64999,
    nextHopMode: Self, filters: [rack], password: {secretKeyRef: {name: bgp, key: rack}}}]}`, shared, filter, lab.FirstSubnet.RouterIP()))
	}
	var g *gitOps
	var pods []lab.Endpoint

	// startRouter has the router announce a route to the last pod that leads nowhere. It shares no password with the second node.
	startRouter := func() {
		GinkgoHelper()
		config := fmt.Sprintf("protocol static stray { ipv4; route %s/32 blackhole; }\n", pods[2].IP)
		for i, password := range []string{"secret", "another", "secret"} {
			config += fmt.Sprintf(`protocol bgp node%d { local as 64500; neighbor %s as 64999; password %q; passive;
  ipv4 { import all; export where proto = "stray"; }; }`+"\n", i+1, g.Nodes[i].IP, password)
		}
		Expect(g.Router.StartBGP(g.ctx, config)).To(Succeed())
	}
	routeTo := func(address fmt.Stringer) string {
		// It fails if there is none.
		route, _ := g.Router.Birdc("show route all protocol node1 for " + address.String())
		return route
	}

	BeforeAll(func() {
		if why := lab.NoBGP(); why != "" {
			Skip(why)
		}
		g = newSite(sharedContext(), alone).startController()
		g.kubectl("create", "secret", "generic", "bgp", "--namespace=kube-system", "--from-literal=rack=secret")
		g.deploy(alone)
		pods = g.startPods("web", "serve", "8080")
		startRouter()
	})

	It("needs no approval and costs no packet if the nodes learn nothing from it", SpecTimeout(10*time.Minute), func(ctx SpecContext) {
		g.expectNoLoss("a new peer whose routes are rejected", pods, func() {
			Expect(g.deploy(peered(announceOnly))).To(BeEmpty())
			Eventually(ctx, g.Router.Birdc).WithArguments("show protocols").Should(MatchRegexp(`(?s)node1[^\n]*Established.*node3[^\n]*Established`))
		})
		Expect(g.Router.Birdc("show protocols node2")).NotTo(ContainSubstring("Established"), "its password is wrong")
	})

	It("learns the pods' routes with their communities, the local AS number and the peer as next hop", SpecTimeout(5*time.Minute), func(ctx SpecContext) {
		Eventually(ctx, routeTo).WithArguments(pods[0].IP).Should(And(
			ContainSubstring("BGP.as_path: 64999"), ContainSubstring("(64512,100)"), ContainSubstring("(64512, 1, 7)")))
		// The first node has this route from the mesh.
		Eventually(ctx, routeTo).WithArguments(pods[1].IP).Should(ContainSubstring("BGP.next_hop: " + g.Nodes[0].IP))
	})

	It("reaches an advertised Service", SpecTimeout(5*time.Minute), func(ctx SpecContext) {
		g.kubectl("expose", "pod", "web-node-2", "--name=shop", "--port=80", "--target-port=8080")
		url := "http://" + g.kubectl("get", "service", "shop", "--output=jsonpath={.spec.clusterIP}")
		Eventually(ctx, g.Router.Run).WithArguments(lab.WorkloadProgram, "get", url).Should(HavePrefix("web-node-2 answers"))
	})

	It("shows in the BIRD exporter's metrics", SpecTimeout(5*time.Minute), func(SpecContext) {
		pod, err := g.field(".items[0].metadata.name", "pods", "--selector=k8s-app=calico-node", "--field-selector=spec.nodeName=node-1")
		Expect(err).NotTo(HaveOccurred())
		session := "Global_" + strings.ReplaceAll(lab.FirstSubnet.RouterIP(), ".", "_")
		Expect(g.kubectl("get", "--raw", "/api/v1/namespaces/kube-system/pods/"+pod+":9094/proxy/metrics")).
			To(MatchRegexp(`(?m)^bird_protocol_up\{.*name="` + session + `".*\} 1$`))
		Expect(g.kubectl("get", "--raw", "/api/v1/namespaces/kube-system/services/calico-bird-monitoring:metrics/proxy/metrics")).To(ContainSubstring("bird_protocol_up"))
	})

	It("can cut pods off once its routes are accepted, which needs an approval", SpecTimeout(5*time.Minute), func(ctx SpecContext) {
		hidden := fmt.Sprintf("exportV4: [{action: Reject, matchOperator: In, cidr: %s}]", must(pods[0].IP.Prefix(26)))
		Expect(g.deploy(peered(hidden))).NotTo(BeEmpty())
		Eventually(ctx, streams(pods[:1], pods[2:])).Should(allCut)
		Eventually(ctx, routeTo).WithArguments(pods[0].IP).ShouldNot(ContainSubstring("BGP"))
		Expect(routeTo(pods[1].IP)).To(ContainSubstring("BGP"))
		g.expectUntroubled()
	})
}, Entry(v331, v331), Entry(v332, v332))

func must[T any](value T, err error) T {
	GinkgoHelper()
	Expect(err).NotTo(HaveOccurred())
	return value
}

package plan_test

import (
	"net/netip"

	. "github.com/onsi/ginkgo/v2"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	. "github.com/calico-gitops/calico-gitops/internal/plan"
)

var _ = Describe("a pool whose range may hold more than pods is held", func() {
	pool := func(cidr, more string) string { return "ipPools: [{name: next, cidr: " + cidr + ", " + more + "}]" }
	private, disabled := pool("10.245.0.0/16", ""), pool("10.245.0.0/16", "disabled: true")
	setAside := func(cidrs ...string) Input { return Input{Cluster: v1alpha1.Cluster{PodCIDRs: cidrs}} }
	subnet := Input{Facts: &Facts{Nodes: []Node{{Name: "a", Networks: []netip.Prefix{netip.MustParsePrefix("10.240.0.1/12")}}}}}
	const withPeer = "backend: bird, bgp: {peers: [{name: tor, peerIP: 10.245.0.1, asNumber: 65001}]}"

	DescribeTable("when",
		func(in Input, before, after, subject string) {
			in.Old, in.New = objects(before), objects(after)
			expectHeldIn(in, subject)
		},
		Entry("it is added outside podCIDRs", setAside("10.244.0.0/16"), "", private, "pool/next"),
		Entry("or only partly inside", setAside("10.245.0.0/17"), "", private, "pool/next"),
		Entry("not inside", setAside("10.244.0.0/14"), "", private, ""),
		Entry("it is enabled outside them", setAside("10.244.0.0/16"), disabled, private, "disabled/next"),
		Entry("it is public", Input{}, "", pool("11.0.0.0/16", ""), "pool/next"),
		Entry("not where podCIDRs has that range", setAside("11.0.0.0/8"), "", pool("11.0.0.0/16", ""), ""),
		Entry("it covers a peer", Input{}, withPeer, withPeer+", "+private, "pool/next"),
		Entry("it covers the API server", Input{Cluster: v1alpha1.Cluster{APIEndpoint: &v1alpha1.Endpoint{Host: "10.245.0.1"}}}, "", private, "pool/next"),
		Entry("it lies in a node's subnet", subnet, "", private, "pool/next"),
		Entry("not where nothing is known of a private range", Input{}, "", private, ""),

		Entry("it looks drained, and goes, outside podCIDRs", setAside("10.244.0.0/16"), disabled, "", "pool/next"),
		Entry("or over the nodes", Input{Cluster: v1alpha1.Cluster{NodeCIDRs: []string{"10.245.0.0/24"}}}, disabled, "", "pool/next"),
		Entry("not inside podCIDRs", setAside("10.244.0.0/14"), disabled, "", ""),
	)
})

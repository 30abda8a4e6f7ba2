package plan_test

import (
	"net/netip"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	. "github.com/calico-gitops/calico-gitops/internal/plan"
)

var _ = Describe("a new BGP peer", func() {
	const (
		tor       = "{name: tor, peerIP: 192.0.2.1, asNumber: 65001, filters: [f]}"
		rejectAll = "importV4: [{action: Reject}]"
	)
	rack := func(peers, rules string) string {
		return ipip + ", bgp: {peers: [" + peers + "], filters: [{name: f, " + rules + "}]}"
	}

	DescribeTable("has this risk",
		func(before, after string, want Risk) { Expect(between(before, after).Risk()).To(Equal(want)) },
		Entry("if it can teach the nodes no route", ipip+", bgp: {}", rack(tor, rejectAll), Safe),
		Entry("after another Reject", ipip+", bgp: {}", rack(tor, "importV4: [{action: Reject, source: RemotePeers}, {action: Reject}]"), Safe),
		Entry("without a filter", ipip+", bgp: {}", withPeer, Disruptive),
		Entry("if only some routes are rejected", ipip+", bgp: {}", rack(tor, "importV4: [{action: Reject, matchOperator: In, cidr: 10.0.0.0/8}]"), Disruptive),
		Entry("after an Accept", ipip+", bgp: {}", rack(tor, "importV4: [{action: Accept, matchOperator: Equal, cidr: 0.0.0.0/0}, {action: Reject}]"), Disruptive),
		Entry("if the rules are for the other family", ipip+", bgp: {}", rack(tor, "importV6: [{action: Reject}]"), Disruptive),
		Entry("behind a filter that Git lacks", ipip+", bgp: {}", rack("{name: tor, peerIP: 192.0.2.1, asNumber: 65001, filters: [other, f]}", rejectAll), Disruptive),
		Entry("among the nodes", ipip+", bgp: {}", rack("{name: tor, peerSelector: all(), filters: [f]}", rejectAll), Disruptive),
		Entry("at another peer's address", withPeer, rack("{name: tor, peerIP: 192.0.2.1, asNumber: 65001}, {name: twin, peerIP: '192.0.2.1:179', asNumber: 65001, filters: [f]}", rejectAll), Disruptive),
		Entry("and when it is removed", rack(tor, rejectAll), rack("", rejectAll), Disruptive),
	)

	It("is held at a node's address", func() {
		node := nodeWithOS("a", "linux")
		node.Addresses = []netip.Addr{netip.MustParseAddr("192.0.2.1")}
		in := Input{Old: objects(rack("", rejectAll)), New: objects(rack(tor, rejectAll))}
		Expect(Make(in).Risk()).To(Equal(Safe))
		in.Facts = &Facts{Nodes: []Node{node}}
		Expect(held(Make(in))).To(ConsistOf(HavePrefix("BGPPeer/tor:")))
	})

	It("is written a stage after its filter", func() {
		stages := between(ipip+", bgp: {}", rack(tor, rejectAll)).Stages
		Expect(stages).To(HaveLen(2))
		Expect(has(stages[0].Objects, "BGPFilter", "f")).To(BeTrue())
		Expect(has(stages[0].Objects, "BGPPeer", "tor")).To(BeFalse())
	})
})

package policy_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/calico-gitops/calico-gitops/internal/calico/policy"
)

var _ = Describe("projectcalico.org/v3", func() {
	DescribeTable("is stored as the release's API stores it",
		func(version, name, spec, wantName, wantSpec string) {
			reading := policy.Read(object(v3, name, spec), version)
			Expect(reading.Defects).To(BeEmpty())
			Expect(string(reading.Stored.JSON)).To(Equal(string(object(stored, wantName, wantSpec).JSON)))
		},
		Entry("a policy without rules, in v3.31", v31, global, "{}", "GlobalNetworkPolicy/default.web", "{types: [Ingress]}"),
		Entry("a policy with egress rules, in v3.32", v32, global, "{egress: [{action: Allow}]}",
			global+", labels: {projectcalico.org/tier: default}", "{tier: default, types: [Egress], egress: [{action: Allow}]}"),
		Entry("a policy in a tier, in v3.31", v31, "NetworkPolicy/guard.web, namespace: shop, labels: {v: 2}",
			"{tier: guard, ingress: [{action: Pass}]}", "NetworkPolicy/guard.web, namespace: shop, labels: {v: '2', projectcalico.org/tier: guard}",
			"{tier: guard, types: [Ingress], ingress: [{action: Pass, source: {}, destination: {}}]}"),
		Entry("a staged deletion", v31, "StagedGlobalNetworkPolicy/web", "{stagedAction: Delete}",
			"StagedGlobalNetworkPolicy/default.web", "{stagedAction: Delete}"),
		Entry("a set without a namespace", v31, "NetworkSet/a", "{}", "NetworkSet/a, namespace: default", "{}"),
		Entry("a tier with a namespace", v31, "Tier/a, namespace: shop", "null", "Tier/a", "{order: 1000000, defaultAction: Deny}"),
		Entry("the IPAM configuration", v31, "IPAMConfiguration/default", "{strictAffinity: on}",
			"IPAMConfig/default", "{strictAffinity: true, autoAllocateBlocks: true}"),
		Entry("a peer", v31, "BGPPeer/a", "{asNumber: '1.10', maxRestartTime: 90s}", "BGPPeer/a", "{asNumber: 65546, maxRestartTime: 1m30s}"),
	)

	DescribeTable("reads a loose spelling as the clean one",
		func(loose, clean string) {
			reading := policy.Read(object(v3, global, loose), v32)
			Expect(lines(append(reading.Defects, reading.Warnings...))).To(BeEmpty())
			Expect(reading.Stored).To(Equal(policy.Read(object(v3, global, clean), v32).Stored))
		},
		Entry("booleans", "{applyOnForward: Yes, preDNAT: off}", "{applyOnForward: true}"),
		Entry("letter case", "{types: [INGRESS], ingress: [{action: allow, protocol: udplite}]}", ingress("{action: Allow, protocol: UDPLite}")),
		Entry("numbers in quotes", "{order: '10', ingress: [{action: Deny, ipVersion: '4', protocol: '6', source: {ports: ['80', '81:81']}}]}",
			"{order: 10.0, ingress: [{action: Deny, ipVersion: 4, protocol: 6, source: {ports: [80, 81]}}]}"),
		Entry("empty fields", "{selector: '', types: [], ingress: null}", "{}"),
	)
})

var _ = Describe("the stored form", func() {
	It("is left as it stands where Felix reads it", func() {
		written := object(stored, global, "{types: [ingress], ingress: [{action: allow, protocol: tcp, source: {ports: ['80']}}]}")
		reading := policy.Read(written, v31)
		Expect(reading.Stored).To(Equal(written))
		Expect(reading.Defects).To(BeEmpty())
		Expect(lines(reading.Warnings)).To(HaveExactElements(HaveSuffix("write Allow"), HaveSuffix("write TCP"), HaveSuffix("write Ingress")))
	})

	It("has its booleans read as kubectl reads them", func() {
		Expect(part(policy.Read(object(stored, global, "{applyOnForward: yes}"), v31).Stored, "spec")).To(MatchJSON(`{"applyOnForward": true}`))
	})

	It("is warned of labels that stand only in the annotation of Calico's API", func() {
		copied := `GlobalNetworkSet/a, labels: {a: b}, annotations: {projectcalico.org/metadata: '{"labels":{"a":"b","role":"office"}}'}`
		Expect(lines(policy.Read(object(stored, copied, "{}"), v31).Warnings)).To(ConsistOf(ContainSubstring("no selector sees its label role=office")))
	})

	It("may not quote a number that Felix reads only bare", func() {
		Expect(lines(policy.Read(object(stored, global, "{order: '10'}"), v31).Defects)).To(ConsistOf(HavePrefix(`spec.order: cannot be "10"`)))
	})

	DescribeTable("is turned into v3 with the same meaning",
		func(version, name, spec, wantName, wantSpec string) {
			imported, err := policy.ToV3(object(stored, name, spec), version)
			Expect(err).NotTo(HaveOccurred())
			Expect(string(imported.JSON)).To(Equal(string(object(v3, wantName, wantSpec).JSON)))
			Expect(policy.Read(imported, version).Defects).To(BeEmpty())
		},
		Entry("without types", v31, global+", uid: a", "{ingress: [{source: {}}]}", global, "{types: [Ingress, Egress], ingress: [{action: Allow}]}"),
		Entry("with its tier only in its name", v31, "GlobalNetworkPolicy/guard.web", "{types: [Egress]}",
			"GlobalNetworkPolicy/guard.web", "{tier: guard, types: [Egress]}"),
		Entry("with a tier that v3.31 does not read", v31, global, "{tier: guard, types: [Egress]}", global, "{types: [Egress]}"),
		Entry("as the API made it", v32,
			`GlobalNetworkPolicy/default.web, labels: {a: old}, annotations: {projectcalico.org/metadata: '{"name":"web","labels":{"a":"new"}}'}`,
			"{tier: default, types: [Egress]}", global+", labels: {a: new}", "{types: [Egress]}"),
	)
})

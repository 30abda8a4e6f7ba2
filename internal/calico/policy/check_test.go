package policy_test

import (
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/calico-gitops/calico-gitops/internal/calico/policy"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

var _ = DescribeTable("in either form and release, one defect is found in",
	func(name, spec, want string) {
		for _, version := range []string{v31, v32} {
			for _, form := range []string{v3, stored} {
				Expect(lines(policy.Read(object(form, name, spec), version).Defects)).To(ConsistOf(ContainSubstring(want)), form+" "+version)
			}
		}
	},
	Entry("a misspelt key", global, "{ingres: []}", "spec.ingres: unknown field; did you mean ingress?"),
	Entry("a key in another letter case", global, "{namespaceselector: all()}", "did you mean namespaceSelector?"),
	Entry("a key of another kind", "NetworkPolicy/a", "{preDNAT: true}", "only a global policy has it"),
	Entry("a map in place of a list", global, "{ingress: {action: Allow}}", "write a list"),
	Entry("an unknown action", global, ingress("{action: Accept}"), `"Accept" is not allowed; use one of Allow,`),
	Entry("no action", global, ingress("{protocol: TCP}"), "spec.ingress[0].action: is missing"),
	Entry("two ports in one entry", global, ingress("{action: Allow, protocol: TCP, source: {ports: ['80,443']}}"), `ports[0]: "80,443"`),
	Entry("ports without a protocol", global, ingress("{action: Allow, source: {notPorts: [80]}}"), "notPorts: needs a protocol"),
	Entry("a bad selector", global, "{namespaceSelector: 'has(a, b)'}", "spec.namespaceSelector: "),
	Entry("a selector of only blanks", "NetworkPolicy/a", "{selector: ' '}", "spec.selector: has only blanks"),
	Entry("a notSelector of only blanks", global, ingress("{action: Deny, source: {notSelector: ' '}}"), "notSelector: has only blanks"),
	Entry("global() with more", global, ingress("{action: Allow, source: {namespaceSelector: global() && has(a)}}"), "combines global()"),
	Entry("host bits", global, ingress("{action: Deny, source: {nets: [10.0.0.1/8]}}"), "did you mean 10.0.0.0/8?"),
	Entry("both families", global, ingress("{action: Deny, source: {nets: [10.0.0.0/8], notNets: ['fd00::/8']}}"), "in a rule for IPv4"),
	Entry("every address in notNets", global, ingress("{action: Deny, source: {notNets: [0.0.0.0/0]}}"), "can never match"),
	Entry("an ICMP code alone", global, ingress("{action: Deny, protocol: ICMP, icmp: {code: 1}}"), "icmp.code: "),
	Entry("HTTP in a Deny", global, ingress("{action: Deny, http: {methods: [GET]}}"), "http: works only"),
	Entry("a Service without a namespace", global, ingress("{action: Allow, source: {services: {name: a}}}"), "namespace: is missing"),
	Entry("preDNAT alone", global, "{preDNAT: true}", "spec.applyOnForward: "),
	Entry("a type twice", global, "{types: [Egress, Egress]}", "listed twice"),
	Entry("a name with two dots", "GlobalNetworkPolicy/a.b.c", "{}", "more than one dot"),
	Entry("a staged deletion with rules", "StagedNetworkPolicy/a", "{stagedAction: Delete, order: 1}", "keep only stagedAction"),
	Entry("a moved default tier", "Tier/default", "{order: 5}", "set it to 1000000"),
	Entry("a set with a host name", "GlobalNetworkSet/a", "{nets: [example.com]}", "spec.nets[0]: "),
	Entry("a set that claims a namespace", "GlobalNetworkSet/a, labels: {projectcalico.org/namespace: a}", "{}", "only Calico may"),
	Entry("a host endpoint without an interface", "HostEndpoint/a", "{node: a}", "names no interface"),
	Entry("a filter of the other family", "BGPFilter/a", "{exportV6: [{action: Accept, cidr: 10.0.0.0/8, matchOperator: In}]}", "not IPv6"),
	Entry("a reservation", "IPReservation/a", "{reservedCIDRs: [10.0.0.0/33]}", "reservedCIDRs[0]: "),
	Entry("a peer", "BGPPeer/a", "{peerIP: 192.0.2.1, peerSelector: all()}", "together with peerSelector"),
	Entry("a node's AS number", "BGPConfiguration/node.a", "{asNumber: 64496}", "named default"),
)

var _ = DescribeTable("v3.31 refuses what v3.32 takes",
	func(name, spec, want string) {
		Expect(lines(policy.Read(object(stored, name, spec), v31).Defects)).To(ConsistOf(ContainSubstring(want)))
		Expect(policy.Read(object(stored, name, spec), v32).Defects).To(BeEmpty())
	},
	Entry("a name without its tier", global, "{tier: guard}", "name it guard.web"),
	Entry("a name with another tier", "GlobalNetworkPolicy/web.v2", "{}", "of the tier web"),
	Entry("a named port without a protocol", global, ingress("{action: Allow, destination: {ports: [http]}}"), "needs a protocol"),
	Entry("a newer field", "BGPFilter/a", "{importV4: [{action: Accept, peerType: eBGP}]}", "before Calico v3.32"),
)

var _ = DescribeTable("a stored policy gets one warning for",
	func(spec, want string) {
		reading := policy.Read(object(stored, global, spec), v31)
		Expect(reading.Defects).To(BeEmpty())
		Expect(lines(reading.Warnings)).To(ConsistOf(ContainSubstring(want)))
	},
	Entry("no types", "{}", "without types as both directions"),
	Entry("rules that types leaves out", "{types: [Ingress], egress: [{action: Allow}]}", "types leaves out Egress"),
	Entry("a rule after one that decides everything", ingress("{action: Log}, {action: Deny}, {action: Allow}"), "ingress[2]: can never"),
	Entry("a protocol and its negation", ingress("{action: Deny, protocol: TCP, notProtocol: 6}"), "notProtocol"),
	Entry("ICMP to IPv6 addresses", ingress("{action: Deny, protocol: ICMP, source: {nets: ['fd00::/8']}}"), "different families"),
	Entry("excluded nets", ingress("{action: Deny, source: {nets: [10.1.0.0/16], notNets: [10.0.0.0/8]}}"), "all its nets"),
	Entry("excluded ports, but not ports that are left", ingress(`{action: Deny, protocol: TCP, source: {ports: ['1:9'], notPorts: ['1:4', '6:9']}},
  {action: Deny, protocol: TCP, source: {ports: ['1:9'], notPorts: ['5:9', '1:4']}}`), "ingress[1]: can never match: source.notPorts"),
	Entry("selectors that exclude each other", ingress("{action: Deny, source: {selector: a == 'b', notSelector: has(a)}}"), "no labels"),
)

var _ = Describe("a policy of Kubernetes", func() {
	namespaced := func(spec string) manifest.Object { return object("networking.k8s.io/v1", "NetworkPolicy/a", spec) }
	admin := func(rule string) manifest.Object {
		return object("policy.networking.k8s.io/v1alpha1", "AdminNetworkPolicy/a", "{priority: 1, subject: {namespaces: {}}, egress: ["+rule+"]}")
	}
	cluster := func(rule string) manifest.Object {
		return object("policy.networking.k8s.io/v1alpha2", "ClusterNetworkPolicy/a",
			"{tier: Admin, priority: 1, subject: {pods: {podSelector: {}}}, egress: ["+rule+"]}")
	}

	DescribeTable("has a defect in",
		func(build func(string) manifest.Object, text, want string) {
			Expect(lines(policy.Read(build(text), v32).Defects)).To(ConsistOf(ContainSubstring(want)))
		},
		Entry("a misspelt key", namespaced, "{podSelector: {matchlabels: {}}}", "did you mean matchLabels?"),
		Entry("a bad operator", namespaced, "{podSelector: {matchExpressions: [{key: a, operator: Is}]}}", "spec.podSelector: "),
		Entry("an exception outside its block", namespaced, "{egress: [{to: [{ipBlock: {cidr: 10.0.0.0/8, except: [11.0.0.0/9]}}]}]}", "not within"),
		Entry("a port in quotes", namespaced, "{ingress: [{ports: [{port: '80'}]}]}", `"80" is not a port`),
		Entry("a falling range", namespaced, "{ingress: [{ports: [{port: 80, endPort: 70}]}]}", "endPort: 70"),
		Entry("a bad network", admin, "{action: Deny, to: [{networks: [10.0.0.1]}]}", "networks[0]: "),
		Entry("a port too high", admin, "{action: Deny, to: [{namespaces: {}}], ports: [{portRange: {start: 1, end: 70000}}]}", "end: 70000"),
		Entry("the action of another kind", cluster, "{action: Allow, to: [{namespaces: {}}]}", "use one of Accept"),
		Entry("two protocols in one entry", cluster, "{action: Deny, to: [{namespaces: {}}], protocols: [{tcp: {}, udp: {}}]}", "has 2 of"),
	)

	DescribeTable("gets a warning",
		func(build func(string) manifest.Object, version, rule, want string) {
			reading := policy.Read(build(rule), version)
			Expect(reading.Defects).To(BeEmpty())
			Expect(lines(reading.Warnings)).To(ConsistOf(ContainSubstring(want)))
		},
		Entry("in a release that no longer enforces it", admin, v32, "", "v3.32 does not enforce AdminNetworkPolicy"),
		Entry("in a release that does not yet", cluster, v31, "", "v3.31 does not enforce ClusterNetworkPolicy"),
		Entry("for nodes in v3.31", admin, v31, "{action: Deny, to: [{nodes: {}}]}", "ignores the whole policy"),
		Entry("for passing nodes", cluster, v32, "{action: Pass, to: [{nodes: {}}]}", "a Deny of everything"),
		Entry("for a named port", admin, v31, "{action: Allow, to: [{namespaces: {}}], ports: [{namedPort: web}]}", "matches every port"),
		Entry("for accepting a domain", cluster, v32, "{action: Accept, to: [{domainNames: [example.com]}]}", "drops"),
	)
})

// FuzzRead holds that no spec makes Read panic, and that what it stores has no defect in the stored form.
func FuzzRead(f *testing.F) {
	f.Add(`{"order":1,"ingress":[{"action":"Deny","protocol":6,"source":{"nets":["10.0.0.0/8"],"ports":["1:2"],"selector":"has(a)"}}]}`)
	f.Add(`{"egress":[null],"podSelector":{},"ports":[{"name":"a"}],"exportV4":[{"action":"accept"}],"asNumber":"1.1"}`)
	f.Fuzz(func(t *testing.T, spec string) {
		for kind := range strings.FieldsSeq("GlobalNetworkPolicy StagedKubernetesNetworkPolicy HostEndpoint BGPFilter BGPPeer FelixConfiguration") {
			written, err := manifest.FromJSON([]byte(`{"spec":` + spec + `,"apiVersion":"` + v3 + `","kind":"` + kind + `","metadata":{"name":"a"}}`))
			if err != nil {
				return
			}
			if reading := policy.Read(written, v31); len(reading.Defects) == 0 && len(policy.Read(reading.Stored, v31).Defects) > 0 {
				t.Fatalf("%s is stored as %s", written.JSON, reading.Stored.JSON)
			}
		}
	})
}

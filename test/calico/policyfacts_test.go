//go:build linux

package calico_test

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/calico-gitops/calico-gitops/internal/calico/policy"
	"github.com/calico-gitops/calico-gitops/internal/plan"
	"github.com/calico-gitops/calico-gitops/internal/plan/traffic"
)

// outcome is what both Felix and the analyser must do with one packet.
type outcome struct {
	from, to string
	port     traffic.Ports
	arrives  bool
}

func arrives(from, to string, port traffic.Ports) outcome { return outcome{from, to, port, true} }
func isLost(from, to string, port traffic.Ports) outcome  { return outcome{from, to, port, false} }

func tcp(port uint16) traffic.Ports { return traffic.Ports{Protocol: policy.TCP, First: port} }
func udp(port uint16) traffic.Ports { return traffic.Ports{Protocol: policy.UDP, First: port} }

func icmp(kind, code uint16) traffic.Ports {
	return traffic.Ports{Protocol: policy.ICMPv4, First: kind<<8 + code}
}

func stored(kind, metadata, spec string) string {
	return fmt.Sprintf("{apiVersion: crd.projectcalico.org/v1, kind: %s, metadata: {%s}, spec: {%s}}", kind, metadata, spec)
}

func global(name, spec string) string { return stored("GlobalNetworkPolicy", "name: "+name, spec) }

// guard is a policy for what reaches the pods with app=db.
func guard(rules string) string {
	return global("default.guard", `selector: app == "db", types: [Ingress], ingress: [`+rules+`]`)
}

func documents(each ...string) string { return strings.Join(each, "\n---\n") }

// describePolicyFacts pins what Calico's manual leaves open. The objects go straight to the datastore, as the render refuses some.
func describePolicyFacts(version string, site func() *policySite) {
	const web, db, api, stranger = "shop/web", "bank/db", "bank/api", "203.0.113.10"
	isV331 := version == v331
	check := func(policies string, outcomes ...outcome) { site().expectOutcomes(policies, outcomes) }

	DescribeTable("on the fine points", check,
		Entry("a Service without a namespace matches nothing",
			stored("NetworkPolicy", "name: default.out, namespace: bank", `types: [Egress], egress: [
				{action: Allow, destination: {services: {name: db}}},
				{action: Allow, destination: {services: {name: web, namespace: shop}}}]`),
			isLost(api, db, tcp(5432)), arrives(api, web, tcp(80)), isLost(api, web, tcp(8080))),
		Entry("notICMP negates type and code as one", guard(`{action: Allow, protocol: ICMP, notICMP: {type: 8, code: 1}}`),
			isLost(web, db, icmp(8, 1)), arrives(web, db, icmp(8, 0)), arrives(web, db, icmp(13, 1))),
		Entry("Kubernetes fills in policyTypes",
			`{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: out, namespace: shop},
			  spec: {podSelector: {}, egress: [{ports: [{port: 80}]}]}}`,
			isLost(db, web, tcp(80)), arrives(web, db, tcp(80)), isLost(web, db, tcp(81))),
		Entry("a stored policy without types governs both directions",
			global("default.in", `selector: app == "db", ingress: [{action: Allow}]`), arrives(web, db, tcp(80)), isLost(db, web, udp(53))),
		Entry("a node reaches its own pods, and only those", guard(`{action: Deny}`),
			arrives("node-2", db, tcp(80)), isLost("node-1", db, tcp(80))),
		Entry("a node sends to another node's pods from inside the pool", guard(`{action: Allow, source: {nets: [10.244.0.0/16]}}`),
			arrives("node-1", db, tcp(80)), isLost(stranger, db, tcp(80))),
		Entry("a pod cannot send what looks like a tunnel", guard(`{action: Allow}`),
			isLost(web, db, udp(4789)), isLost(web, db, traffic.Ports{Protocol: ipInIP}), arrives(web, db, udp(4790))),
		Entry("notNets of the other family voids a rule", guard(`{action: Allow, source: {notNets: ["2001:db8::/32"]}}`),
			isLost(web, db, tcp(80))),
		Entry("a tier without a default action denies",
			documents(stored("Tier", "name: first", "order: 10"), guard(`{action: Allow}`),
				global("first.udp", `tier: first, types: [Ingress], ingress: [{action: Pass, protocol: UDP}]`)),
			isLost(web, db, tcp(80)), arrives(web, db, udp(80))),
		Entry("a tier without an order has that of the default tier",
			documents(stored("Tier", "name: apps", ""), guard(`{action: Deny}`),
				global("apps.in", `tier: apps, types: [Ingress], ingress: [{action: Allow}]`)),
			arrives(web, db, tcp(80))),
		Entry("the releases break a tie differently",
			documents(global("default.m", `order: 1, types: [Ingress], ingress: [{action: Deny}]`),
				stored("NetworkPolicy", "name: default.z, namespace: bank", `order: 1, types: [Ingress], ingress: [{action: Allow}]`)),
			outcome{web, db, tcp(80), isV331}),
		Entry("v3.31 takes the tier from the name",
			documents(global("web.v2", `order: 1, types: [Ingress], ingress: [{action: Deny}]`), guard(`{action: Allow}`)),
			outcome{web, db, tcp(80), isV331}),
		Entry("a set has the labels that Calico's API keeps in its annotation",
			documents(guard(`{action: Allow, source: {selector: role == "office"}}`), stored("GlobalNetworkSet",
				`name: office, labels: {role: old}, annotations: {projectcalico.org/metadata: '{"labels":{"role":"office"}}'}`, `nets: [203.0.113.0/24]`)),
			arrives(stranger, db, tcp(80)), isLost(web, db, tcp(80))),
		Entry("a host endpoint without a profile keeps only the failsafes",
			stored("HostEndpoint", "name: third", `node: node-3, interfaceName: eth0, expectedIPs: [10.250.0.13]`),
			arrives(stranger, "node-3", tcp(22)), arrives(stranger, "node-3", tcp(6443)), arrives("node-3", stranger, udp(53)),
			isLost(stranger, "node-3", tcp(10250)), isLost("node-3", stranger, tcp(22)), isLost("node-3", stranger, tcp(53)),
			arrives(stranger, "bank/web", tcp(80))),
	)

	absent := arrives(web, db, tcp(80))
	DescribeTable("on a stored mistake", check,
		Entry("none, for comparison", guard(`{action: Deny}`), isLost(web, db, tcp(80))),
		Entry("a bad selector voids the policy", global("default.bad", `selector: app = "db", ingress: [{action: Deny}]`), absent),
		Entry("so does a line break in it", global("default.bad", `selector: "has(app)\n", ingress: [{action: Deny}]`), absent),
		Entry("so does a bad selector in a rule", guard(`{action: Deny}, {action: Deny, source: {selector: "has("}}`), absent),
		Entry("so do blanks for a selector, in a namespace",
			stored("NetworkPolicy", "name: default.bad, namespace: bank", `selector: " ", types: [Ingress]`), absent),
		Entry("and in a rule with a namespaceSelector",
			guard(`{action: Deny}, {action: Deny, source: {selector: " ", namespaceSelector: all()}}`), absent),
		Entry("so does a bad notSelector", guard(`{action: Deny}, {action: Deny, source: {notSelector: "has("}}`), absent),
		Entry("so does an unknown protocol", guard(`{action: Deny}, {action: Deny, protocol: QUIC}`), absent),
		Entry("so does a port without a protocol", guard(`{action: Deny}, {action: Deny, destination: {ports: [80]}}`), absent),
		Entry("a bad namespaceSelector is dropped from the policy",
			global("default.bad", `selector: app == "db", namespaceSelector: team = "blue", types: [Ingress]`),
			isLost(web, db, tcp(80)), arrives(db, web, tcp(80))),
		Entry("and from a rule", guard(`{action: Allow, source: {namespaceSelector: team = "red"}}`), arrives(stranger, db, tcp(80))),
		Entry("a bad range is skipped", guard(`{action: Allow, source: {nets: [10.244.0.0/33, 203.0.113.0/24]}}`),
			isLost(web, db, tcp(80)), arrives(stranger, db, tcp(80))),
		Entry("with no range left, every address matches", guard(`{action: Allow, source: {nets: [10.244.0.0/33]}}`),
			arrives(stranger, db, tcp(80))),
		Entry("an empty action allows", guard(`{action: "", protocol: TCP}`), arrives(web, db, tcp(80)), isLost(web, db, udp(80))),
		Entry("letter case does not matter", guard(`{action: allow, protocol: tcp, destination: {ports: [80]}}`),
			arrives(web, db, tcp(80)), isLost(web, db, tcp(81))),
	)

	It("on the address that a node has in the tunnel", func() {
		s := site()
		var node corev1.Node
		Expect(s.Client.Get(s.ctx, client.ObjectKey{Name: "node-1"}, &node)).To(Succeed())
		tunnel := netip.MustParseAddr(node.Annotations["projectcalico.org/IPv4VXLANTunnelAddr"])
		Expect(s.sourceFor(s.peer("node-1"), s.peer(db)).IP).To(Equal(tunnel))
	})
}

func (s *policySite) expectOutcomes(policies string, outcomes []outcome) {
	GinkgoHelper()
	cluster := s.render(nil).With(objects(strings.ReplaceAll(policies, "\t", " "))...)
	s.write(cluster)
	var probes []probe
	for _, o := range outcomes {
		probes = append(probes, probe{s.peer(o.from), s.peer(o.to), o.port.Protocol, s.freshPort(), o.port.First})
	}
	for i, arrived := range deliver(s.fromRealSources(probes)) {
		Expect(arrived).To(Equal(outcomes[i].arrives), "Felix, on %s", probes[i])
	}
	analyser := traffic.New(plan.TrafficOf(cluster, s.known))
	for i, p := range probes {
		answer, err := analyser.Reach(p.question())
		Expect(answer.Verdict).To(Equal(verdictOf(outcomes[i].arrives)), "the analyser, on %s: %s", p, describe(answer, err))
	}
}

// peer finds the IPv4 address of NAMESPACE/POD or of a node, or an outside address.
func (s *policySite) peer(name string) peer {
	GinkgoHelper()
	all := slices.Concat(s.pods, s.nodes, s.outside)
	i := slices.IndexFunc(all, func(p peer) bool { return p.IP.Is4() && strings.TrimPrefix(p.namespace+"/"+p.name, "/") == name })
	Expect(i).NotTo(Equal(-1), "there is no %s", name)
	return all[i]
}

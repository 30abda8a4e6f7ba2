package traffic_test

import (
	"fmt"
	"math/rand/v2"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/plan/traffic"
)

var (
	denyIngress = global("baseline", "order: 2000, selector: all(), types: [Ingress]")
	allowDNS    = global("dns", "order: 10, selector: k8s-app == 'kube-dns', types: [Ingress], ingress: [{action: Allow, protocol: UDP, destination: {ports: [53]}}]")
	webToDB     = kubernetes("shop/db", "podSelector: {matchLabels: {app: db}}, ingress: [{from: [{podSelector: {matchLabels: {app: web}}}], ports: [{port: 5432}]}]")
	denyThreats = global("block", "order: 1, types: [Egress], egress: [{action: Deny, destination: {selector: feed == 'threats'}}, {action: Allow}]")
)

func threats(nets string) manifest.Object {
	return calico("GlobalNetworkSet", "feed, labels: {feed: threats}", "nets: ["+nets+"]")
}

func compare(before, after objects) traffic.Difference {
	return traffic.Compare(cluster(before...), cluster(after...))
}

// onPort80 is a policy for every pod with one rule for that port.
func onPort80(name, place, action string) manifest.Object {
	return global(name, place+", types: [Ingress], ingress: [{action: "+action+", protocol: TCP, destination: {ports: [80]}}]")
}

var _ = Describe("a change", func() {
	teamsDeny := global("deny", "order: 2000, namespaceSelector: has(team), types: [Ingress, Egress]")
	teamsDNS := global("dns", `order: 1, namespaceSelector: has(team), types: [Egress], egress: [{action: Allow, protocol: UDP,
 destination: {namespaceSelector: "kubernetes.io/metadata.name == 'kube-system'", selector: k8s-app == 'kube-dns', ports: [53]}}]`)
	systemEgress := kubernetes("kube-system/out", "podSelector: {matchLabels: {k8s-app: scaler}}, policyTypes: [Egress], egress: [{}]")

	DescribeTable("has these flows",
		func(before, after objects, want ...string) {
			Expect(lines(compare(before, after).Flows)).To(HaveExactElements(want))
		},
		Entry("a stored policy without types", nil, objects{global("web", "selector: has(app), ingress: [{action: Allow}]")},
			"cut: */has(app) -> anywhere on all ports [pods to cluster DNS]"),
		Entry("a rule for CoreDNS's metrics", nil, objects{kubernetes("kube-system/s", "podSelector: {matchLabels: {k8s-app: kube-dns}}, ingress: [{ports: [{port: 9153}]}]")},
			"cut: anywhere -> kube-system/k8s-app=kube-dns on all ports but 9153/TCP [pods to cluster DNS]"),
		Entry("a deleted Allow", objects{denyIngress, allowDNS}, objects{denyIngress},
			"cut: anywhere -> */k8s-app=kube-dns on 53/UDP [pods to cluster DNS]"),
		Entry("a deleted default deny", objects{denyIngress, allowDNS}, objects{allowDNS},
			"opened: anywhere -> */k8s-app!=kube-dns on all ports"),
		Entry("an Allow under a default deny", objects{denyIngress}, objects{denyIngress, webToDB},
			"opened: shop/app=web -> shop/app=db on 5432/TCP"),
		Entry("a rule for labelled namespaces, beside a policy in kube-system",
			objects{teamsDeny, systemEgress, teamsDNS}, objects{teamsDeny, systemEgress},
			"cut: pods in a namespace with has(team) -> kube-system/k8s-app=kube-dns on 53/UDP [pods to cluster DNS]"),
		Entry("an ipBlock with an exception", nil,
			objects{kubernetes("shop/e", "podSelector: {}, policyTypes: [Egress], egress: [{to: [{ipBlock: {cidr: 0.0.0.0/0, except: [10.0.0.0/8]}}], ports: [{port: 443}]}]")},
			"cut: shop/* -> anywhere on all ports but 443/TCP [pods to cluster DNS]", "cut: shop/* -> 10.0.0.0/8 on 443/TCP"),
		Entry("a range that moves in a set", objects{denyThreats, threats("192.0.2.0/24")}, objects{denyThreats, threats("203.0.113.0/24")},
			"cut: all pods -> 203.0.113.0/24 on all ports", "opened: all pods -> 192.0.2.0/24 on all ports"),
		Entry("a Deny that moves ahead of an Allow",
			objects{onPort80("a", "order: 2", "Allow"), onPort80("d", "order: 3", "Deny")},
			objects{onPort80("a", "order: 2", "Allow"), onPort80("d", "order: 1", "Deny")},
			"cut: anywhere -> all pods on 80/TCP"),
		Entry("a tier that no longer passes",
			objects{calico("Tier", "guard", "order: 1, defaultAction: Pass"), onPort80("guard.a", "tier: guard", "Allow")},
			objects{calico("Tier", "guard", "order: 1"), onPort80("guard.a", "tier: guard", "Allow")},
			"cut: anywhere -> all pods on all ports but 80/TCP [pods to cluster DNS]"),
		Entry("a host endpoint without a profile", nil, objects{calico("HostEndpoint", "n1", "node: a, interfaceName: eth0, expectedIPs: [10.0.0.1]")},
			"cut: anywhere -> HostEndpoint/n1 on all ports but 22/TCP, 179/TCP, 2379-2380/TCP, 5473/TCP, 6443/TCP, 6666-6667/TCP, 68/UDP [the API server to kubelets]",
			"cut: HostEndpoint/n1 -> anywhere on all ports but 179/TCP, 2379-2380/TCP, 5473/TCP, 6443/TCP, 6666-6667/TCP, 53/UDP, 67/UDP"),
	)

	DescribeTable("is proven to do nothing",
		func(before, after objects) {
			difference := compare(before, after)
			Expect(difference.Flows).To(BeEmpty())
			for _, impact := range difference.Impacts {
				Expect(impact).To(BeZero())
			}
		},
		Entry("a Deny behind an Allow", objects{onPort80("a", "order: 2", "Allow")}, objects{onPort80("a", "order: 2", "Allow"), onPort80("d", "order: 3", "Deny")}),
		Entry("a policy under a new name", objects{onPort80("a", "order: 2", "Allow")}, objects{onPort80("b", "order: 2", "Allow")}),
		Entry("the same selector in other words",
			objects{global("a", `selector: "!(a == 'x' || b == 'y')", types: [Ingress]`)}, objects{global("a", `selector: "b != 'y' && a not in {'x'}", types: [Ingress]`)}),
		Entry("a set that no policy uses", objects{denyIngress}, objects{denyIngress, threats("0.0.0.0/0")}),
		Entry("a range that is split in two", objects{denyThreats, threats("192.0.2.0/24")}, objects{denyThreats, threats("192.0.2.0/25, 192.0.2.128/25")}),
		Entry("a staged policy", nil, objects{calico("StagedGlobalNetworkPolicy", "a", "types: [Ingress, Egress]")}),
	)

	DescribeTable("has this impact",
		func(others objects, added manifest.Object, want traffic.Impact) {
			Expect(compare(others, append(objects{added}, others...)).Impacts).To(Equal(map[manifest.ID]traffic.Impact{added.ID: want}))
		},
		Entry("a cut within a namespace", nil, webToDB, traffic.Impact{Cuts: true}),
		Entry("a namespace's set that a global Deny selects", objects{denyThreats},
			calico("NetworkSet", "shop/feed, labels: {feed: threats}", "nets: [192.0.2.0/24]"), traffic.Impact{Cuts: true, CutsElsewhere: true}),
		Entry("one port for everybody", objects{denyIngress}, onPort80("a", "order: 1", "Allow"), traffic.Impact{Opens: true}),
		Entry("every port for one peer", objects{denyIngress},
			global("a", "order: 1, types: [Ingress], ingress: [{action: Allow, source: {selector: app == 'scan'}}]"), traffic.Impact{Opens: true}),
		Entry("every port but one, for everybody", objects{denyIngress},
			global("a", "order: 1, types: [Ingress], ingress: [{action: Allow, protocol: TCP, destination: {notPorts: [22]}}]"),
			traffic.Impact{Opens: true, OpensEverything: true}),
	)

	It("names the rules on both sides, and the known workloads", func() {
		before, after := cluster(denyIngress, webToDB), cluster(denyIngress)
		after.Known = shop
		flows := traffic.Compare(before, after).Flows
		Expect(flows).To(HaveLen(1))
		Expect(flows[0].Was.String()).To(Equal("ingress[0] of NetworkPolicy/shop/db allows it"))
		Expect(flows[0].Rule.String()).To(Equal("GlobalNetworkPolicy/baseline isolates ingress, and no rule in tier default allows it"))
		Expect(flows[0].Sources.First).To(ConsistOf("Deployment/shop/web"))
		Expect(flows[0].Destinations.First).To(ConsistOf("Deployment/shop/db"))
	})

	It("finds a cut that no known workload has", func() {
		after := cluster(global("a", "selector: app == 'not-yet', types: [Ingress]"))
		after.Known = shop
		Expect(lines(traffic.Compare(cluster(), after).Flows)).To(ConsistOf("cut: anywhere -> */app=not-yet on all ports"))
	})

	It("blames the version for a cut under policies that stay the same", func() {
		admin := object("policy.networking.k8s.io/v1alpha1", "AdminNetworkPolicy", "a",
			"priority: 1, subject: {namespaces: {}}, ingress: [{action: Allow, from: [{namespaces: {}}], ports: [{portNumber: {protocol: TCP, port: 80}}]}]")
		before := cluster(denyIngress, admin)
		after := before
		after.Version = v332
		Expect(traffic.Compare(before, after).Impacts).To(HaveKeyWithValue(manifest.ID{}, HaveField("Cuts", true)))
	})

	It("lists a bounded number of flows, the essential ones first, and judges the rest", func() {
		var many objects
		for i := range 100 {
			many = append(many, kubernetes(fmt.Sprintf("app-%d/closed", i), "podSelector: {}"))
		}
		difference := compare(nil, append(many, kubernetes("kube-system/closed", "podSelector: {}")))
		Expect(difference.Flows[0].Essential).To(ContainElement("pods to cluster DNS"))
		Expect(difference.Flows).To(HaveLen(41))
		Expect(difference.Omitted).To(Equal(60))
		Expect(difference.Impacts).To(And(HaveLen(101), HaveEach(HaveField("Cuts", true))))
	})

	It("is within its budget for every pod of a large cluster", func() {
		list := applications(2000)
		added := forEveryPod["one port"]
		difference := compare(list, append(objects{added}, list...))
		Expect(difference.Impacts[added.ID]).To(And(HaveField("Unknown", ""), HaveField("Opens", true)))
		Expect(difference.Flows).NotTo(BeEmpty())
	})

	It("says that it does not know what is past its budget", func() {
		random := rand.New(rand.NewPCG(1, 1))
		pairs := make([]string, 150)
		for i := range pairs {
			pairs[i] = fmt.Sprintf("has(k%d) && has(k%d) && !has(k%d)", random.IntN(120), random.IntN(120), random.IntN(120))
		}
		hard := global("hard", fmt.Sprintf("selector: %q, types: [Ingress]", strings.Join(pairs, " || ")))
		Expect(compare(nil, objects{hard}).Impacts[hard.ID].Unknown).To(ContainSubstring("budget"))
	})

	It("does not claim to know the replies of untracked connections", func() {
		untracked := global("fast", "selector: has(edge), doNotTrack: true, applyOnForward: true, types: [Ingress], ingress: [{action: Allow}]")
		Expect(compare(nil, objects{untracked}).Impacts[untracked.ID].Unknown).To(ContainSubstring("doNotTrack"))
	})
})

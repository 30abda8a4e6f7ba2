package traffic_test

import (
	"net/netip"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/calico-gitops/calico-gitops/internal/calico/endpoints"
	"github.com/calico-gitops/calico-gitops/internal/calico/policy"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/plan/traffic"
)

var _ = Describe("a flow on a named port", func() {
	serving := func(name string, ports ...endpoints.NamedPort) endpoints.Workload {
		return endpoints.Workload{Namespace: "shop", Kind: "Deployment", Name: name, Ports: ports}
	}
	http := func(port uint16) endpoints.NamedPort {
		return endpoints.NamedPort{Name: "http", Protocol: policy.TCP, Port: port}
	}
	allowing := func(port string) traffic.Cluster {
		c := cluster(kubernetes("shop/in", "podSelector: {}, ingress: [{ports: [{port: "+port+"}]}]"))
		c.Known.Workloads = []endpoints.Workload{serving("none"), serving("other", http(8080)), serving("same", http(80))}
		return c
	}

	It("names only the workloads for which the name makes a difference", func() {
		named := map[traffic.Effect][]string{}
		for _, flow := range traffic.Compare(allowing("80"), allowing("http")).Flows {
			named[flow.Effect] = append(named[flow.Effect], flow.Destinations.First...)
		}
		Expect(named[traffic.Opened]).To(ConsistOf(serving("other").String()))
		Expect(named[traffic.Cut]).To(ConsistOf(serving("none").String(), serving("other").String()))
	})
})

var _ = Describe("as Felix reads stored objects", func() {
	const stranger, node, db = "203.0.113.10", "192.0.2.1", "shop/app=db"
	office := func(role string) manifest.Object {
		return calico("GlobalNetworkSet", `office, annotations: {projectcalico.org/metadata: '{"labels":{"role":"`+role+`"}}'}`, "nets: [203.0.113.0/24]")
	}
	fromOffice := global("in", "types: [Ingress], ingress: [{action: Allow, source: {selector: role == 'office'}}]")
	host := calico("HostEndpoint", "a", "node: a, expectedIPs: ["+node+"], profiles: [projectcalico-default-allow]")

	DescribeTable("a connection from outside gets the verdict",
		func(to string, want traffic.Verdict, list ...manifest.Object) {
			Expect(traffic.New(cluster(list...)).Reach(question(stranger, to, "80/TCP"))).To(HaveField("Verdict", want))
		},
		Entry("of a tier without an order, which ties with the default tier", db, traffic.Allowed, global("a", "types: [Ingress]"),
			calico("Tier", "apps", ""), global("apps.a", "tier: apps, ingress: [{action: Allow}]")),
		Entry("of the labels in a set's annotation", db, traffic.Allowed, fromOffice, office("office")),
		Entry("of no policy, if its selector is blank in a namespace", db, traffic.Allowed, calico("NetworkPolicy", "shop/a", "selector: ' '")),
		Entry("of a global policy whose selector is blank", db, traffic.Denied, global("a", "selector: ' '")),
		Entry("of no policy, if a rule joins a blank selector to another", db, traffic.Allowed,
			global("a", "ingress: [{action: Deny, source: {selector: ' ', namespaceSelector: all()}}]")),
		Entry("of no policy, on a host that all() leaves out", node, traffic.Allowed, host, global("a", "selector: all(), namespaceSelector: a != 'b'")),
		Entry("of a policy whose all( ) has a space", node, traffic.Denied, host, global("a", "selector: all( ), namespaceSelector: a != 'b'")),
	)

	It("a change of the labels in a set's annotation cuts", func() {
		difference := traffic.Compare(cluster(fromOffice, office("office")), cluster(fromOffice, office("former")))
		Expect(difference.Impacts[office("").ID].Cuts).To(BeTrue())
	})
})

var _ = Describe("on a node with an automatic host endpoint", func() {
	const own, other, web = "192.0.2.1", "192.0.2.2", "shop/app=web"
	withNodes := func(list ...manifest.Object) traffic.Cluster {
		c := cluster(list...)
		c.AutoHostEndpoints = true
		for _, address := range []string{own, other} {
			c.Known.Nodes = append(c.Known.Nodes,
				endpoints.Node{Name: address, Labels: map[string]string{"node": "yes"}, Addresses: []netip.Addr{netip.MustParseAddr(address)}})
		}
		c.Known.Workloads = []endpoints.Workload{
			{Namespace: "shop", Name: "spread", Labels: map[string]string{"app": "spread"}, Pods: []endpoints.Pod{{Node: own}, {Node: other}}},
			{Namespace: "shop", Name: "web", Labels: map[string]string{"app": "web"}, Pods: []endpoints.Pod{{Node: own}}},
		}
		return c
	}
	noIngress := global("in", "types: [Ingress], applyOnForward: true")
	denyOnNodes := func(flag string) manifest.Object {
		return global("early", flag+": true, applyOnForward: true, selector: has(node), types: [Ingress], ingress: [{action: Deny}]")
	}

	DescribeTable("a connection",
		func(from, to string, want traffic.Verdict, list ...manifest.Object) {
			Expect(traffic.New(withNodes(list...)).Reach(question(from, to, "80/TCP"))).To(HaveField("Verdict", want))
		},
		Entry("to its own pod meets no policy", own, web, traffic.Allowed, global("all", "types: [Ingress, Egress]")),
		Entry("to another node's pod does", other, web, traffic.Denied, noIngress),
		Entry("to pods on both is partly allowed", own, "shop/app=spread", traffic.PartlyAllowed, noIngress),
		Entry("from its own pod skips its ingress policies", web, own, traffic.Allowed, noIngress),
		Entry("from another node's pod does not", web, other, traffic.Denied, noIngress),
		Entry("from its own pod meets that pod's egress policies", web, own, traffic.Denied, global("out", "types: [Egress]")),
		Entry("and those with preDNAT", web, own, traffic.Denied, denyOnNodes("preDNAT")),
		Entry("and defaultEndpointToHostAction", web, own, traffic.Denied, calico("FelixConfiguration", "default", "defaultEndpointToHostAction: Drop")),
		Entry("meets no policy with doNotTrack", other, own, traffic.Allowed, denyOnNodes("doNotTrack")),
	)

	DescribeTable("a new Deny cuts",
		func(standing manifest.Object, spec string) {
			deny := global("deny", spec)
			Expect(traffic.Compare(withNodes(standing), withNodes(standing, deny)).Impacts[deny.ID].Cuts).To(BeTrue())
		},
		Entry("behind an Allow with doNotTrack, which Felix ignores",
			global("early", "doNotTrack: true, applyOnForward: true, selector: has(node), types: [Ingress], ingress: [{action: Allow}]"),
			"selector: has(node), types: [Ingress]"),
		Entry("the way of pods to their own node, although nodes deny all ingress", global("nodes", "selector: has(node), types: [Ingress]"),
			"namespaceSelector: all(), types: [Egress], egress: [{action: Deny, destination: {selector: has(node), namespaceSelector: global()}}, {action: Allow}]"),
	)
})

var _ = DescribeTable("a peer by nodes in an admin policy",
	func(version, kind string, want traffic.Verdict) {
		c := cluster(object("policy.networking.k8s.io/v1alpha1", kind, "a",
			"tier: Admin, subject: {namespaces: {}}, egress: [{action: Deny, to: [{nodes: {}}]}]"))
		c.Version = version
		Expect(traffic.New(c).Reach(question("shop/app=web", "203.0.113.10", "80/TCP"))).To(HaveField("Verdict", want))
	},
	Entry("voids the policy in v3.31", v331, "AdminNetworkPolicy", traffic.Allowed),
	Entry("and the baseline policy", v331, "BaselineAdminNetworkPolicy", traffic.Allowed),
	Entry("denies everything in v3.32", v332, "ClusterNetworkPolicy", traffic.Denied),
)

var _ = Describe("in dual stack, a rule that names a Service", func() {
	allowing := func(peer, service string) traffic.Cluster {
		c := cluster(object("v1", "Service", "shop/web", "selector: {app: web}, ports: [{port: 80}], "+service),
			calico("NetworkPolicy", "shop/in", "types: [Ingress], ingress: [{action: Allow, source: {"+peer+"}}]"))
		c.PodRanges = append(c.PodRanges, netip.MustParsePrefix("fd00:244::/56"))
		return c
	}

	DescribeTable("matches only the families of that Service",
		func(service string, overIPv4, overIPv6 traffic.Verdict) {
			byService, q := allowing("services: {name: web, namespace: shop}", service), question("shop/app=web", "shop/app=db", "80/TCP")
			for version, want := range map[int]traffic.Verdict{4: overIPv4, 6: overIPv6} {
				q.IPVersion = version
				Expect(traffic.New(byService).Reach(q)).To(HaveField("Verdict", want), "IPv%d", version)
			}
			impact := traffic.Compare(allowing("selector: app == 'web' && has(projectcalico.org/orchestrator)", service), byService).Impacts
			Expect(impact[calico("NetworkPolicy", "shop/in", "").ID].Cuts).To(Equal(overIPv4 != traffic.Allowed || overIPv6 != traffic.Allowed))
		},
		Entry("both", "ipFamilyPolicy: PreferDualStack, ipFamilies: [IPv6]", traffic.Allowed, traffic.Allowed),
		Entry("the one that it asks for", "ipFamilies: [IPv6]", traffic.Denied, traffic.Allowed),
		Entry("the one that it got", "ipFamilyPolicy: PreferDualStack, ipFamilies: [IPv4], clusterIPs: [None]", traffic.Allowed, traffic.Denied),
		Entry("either, if it asks for none", "", traffic.PartlyAllowed, traffic.PartlyAllowed),
	)
})

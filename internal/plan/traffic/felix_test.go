package traffic_test

import (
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

package traffic_test

import (
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/calico-gitops/calico-gitops/internal/calico/endpoints"
	"github.com/calico-gitops/calico-gitops/internal/calico/policy"
	"github.com/calico-gitops/calico-gitops/internal/plan/traffic"
)

func deployment(app string, ports ...endpoints.NamedPort) endpoints.Workload {
	return endpoints.Workload{Namespace: "shop", Kind: "Deployment", Name: app, Account: app, Labels: map[string]string{"app": app}, Ports: ports}
}

var shop = endpoints.Known{
	Workloads:  []endpoints.Workload{deployment("db", endpoints.NamedPort{Name: "sql", Protocol: policy.TCP, Port: 5432}), deployment("web")},
	Namespaces: map[string]map[string]string{"shop": {"team": "shop"}},
	Services: map[endpoints.Name]endpoints.Service{
		{Namespace: "shop", Name: "db"}: {Selector: map[string]string{"app": "db"}, Targets: []endpoints.NamedPort{{Protocol: policy.TCP, Port: 5432}}},
	},
}

var _ = Describe("a connection", func() {
	ingress := func(rules string) objects {
		return objects{global("p", "order: 1, types: [Ingress], ingress: ["+rules+"]")}
	}
	guard := calico("Tier", "guard", "order: 1")

	DescribeTable("from web to db on 5432/TCP",
		func(policies objects, want traffic.Verdict, decidedBy string) {
			c := cluster(policies...)
			c.Known = shop
			answer, err := traffic.New(c).Reach(question("shop/app=web", "shop/app=db", "5432"))
			Expect(err).NotTo(HaveOccurred())
			Expect(answer.Verdict).To(Equal(want))
			Expect(answer.Paths[0].Rules).To(ContainElement(WithTransform(traffic.Rule.String, ContainSubstring(decidedBy))))
		},
		Entry("without policies", nil, traffic.Allowed, "no policy decides ingress"),
		Entry("under a Kubernetes policy", objects{webToDB}, traffic.Allowed, "ingress[0] of NetworkPolicy/shop/db"),
		Entry("whose source may not send", objects{webToDB, global("p", "types: [Egress]")}, traffic.Denied, "isolates egress"),
		Entry("with a Deny before Kubernetes' policies", append(ingress("{action: Deny}"), webToDB), traffic.Denied, "GlobalNetworkPolicy/p denies"),
		Entry("with a Deny that has no order", objects{global("p", "types: [Ingress], ingress: [{action: Deny}]"), webToDB}, traffic.Allowed, "shop/db allows"),
		Entry("past a Log rule", ingress("{action: Log}, {action: Allow}"), traffic.Allowed, "ingress[1]"),
		Entry("that an earlier tier does not pass", objects{guard, global("guard.p", "tier: guard, types: [Ingress]"), webToDB}, traffic.Denied, "no rule in tier guard"),
		Entry("that an earlier tier passes", objects{guard, global("guard.p", "tier: guard, types: [Ingress], ingress: [{action: Pass}]"), denyIngress},
			traffic.Denied, "no rule in tier default"),
		Entry("by a named port", ingress("{action: Allow, protocol: TCP, destination: {ports: [sql]}}"), traffic.Allowed, "p allows"),
		Entry("by a name that the port lacks", ingress("{action: Allow, protocol: TCP, destination: {ports: [http]}}"), traffic.Denied, "p isolates"),
		Entry("by account", ingress("{action: Allow, source: {serviceAccounts: {names: [web]}}}"), traffic.Allowed, "p allows"),
		Entry("by its namespace's label", ingress("{action: Allow, source: {namespaceSelector: team == 'bank'}}"), traffic.Denied, "p isolates"),
		Entry("by Service", objects{global("p", "types: [Egress], egress: [{action: Allow, destination: {services: {name: db, namespace: shop}}}]")}, traffic.Allowed, "p allows"),
		Entry("through a set that covers the pods", objects{denyThreats, threats("10.0.0.0/8")}, traffic.Denied, "block denies"),
		Entry("through a set that covers some pods", objects{denyThreats, threats("10.244.1.0/24")}, traffic.PartlyAllowed, "block denies"),
		Entry("under notNets of the other family", ingress("{action: Allow, source: {notNets: ['fd00::/8']}}"), traffic.Denied, "p isolates"),
		Entry("under a policy that Felix cannot read", ingress(`{action: Deny, source: {selector: "app = 'web'"}}`), traffic.Allowed, "no policy decides ingress"),
	)

	It("takes a pod with exactly the labels that no known workload has, and says so", func() {
		answer, err := traffic.New(cluster(webToDB)).Reach(question("shop/app=web", "shop/app=db", "5000-6000"))
		Expect(err).NotTo(HaveOccurred())
		Expect(answer.Verdict).To(Equal(traffic.PartlyAllowed))
		Expect(answer.AllowedPorts).To(ConsistOf(traffic.Ports{Protocol: policy.TCP, First: 5432, Last: 5432}))
		Expect(answer.Notes).NotTo(BeEmpty())
	})

	It("to any pod is not only to the known ones", func() {
		c := cluster(global("p", "selector: has(app), types: [Ingress]"))
		c.Known = shop
		Expect(traffic.New(c).Reach(question("203.0.113.0/24", "shop/*", "80"))).To(HaveField("Verdict", traffic.PartlyAllowed))
	})

	It("is not guessed at where the ends share no family", func() {
		_, err := traffic.New(cluster()).Reach(question("2001:db8::1", "shop/*", "80"))
		Expect(err).To(MatchError(ContainSubstring("no address family in common")))
	})

	It("is refused for too many pairs of workloads", func() {
		c := cluster()
		for i := range 400 {
			w := deployment("web")
			w.Name = fmt.Sprint("web-", i)
			c.Known.Workloads = append(c.Known.Workloads, w)
		}
		_, err := traffic.New(c).Reach(question("shop/app=web", "shop/app=web", "80"))
		Expect(err).To(MatchError(ContainSubstring("160000 pairs")))
	})
})

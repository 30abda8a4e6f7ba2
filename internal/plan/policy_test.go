package plan_test

import (
	"fmt"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/calico-gitops/calico-gitops/internal/calico/endpoints"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	. "github.com/calico-gitops/calico-gitops/internal/plan"
)

func calicoObject(kind, metadata, spec string) manifest.Object {
	GinkgoHelper()
	return own(calicoV1, kind, metadata, "spec: {"+spec+"}")
}

func globalPolicy(name, spec string) manifest.Object {
	GinkgoHelper()
	return calicoObject("GlobalNetworkPolicy", "name: "+name, spec)
}

func isolating(namespace string) manifest.Object {
	GinkgoHelper()
	return own("networking.k8s.io/v1", "NetworkPolicy", "name: closed, namespace: "+namespace, "spec: {podSelector: {}}")
}

// adding is the input for objects that join the default render and some others.
func adding(others manifest.Set, added ...manifest.Object) Input {
	before := objects("").With(others...)
	return Input{Old: before, New: before.With(added...)}
}

func reversed(in Input) Input {
	in.Old, in.New = in.New, in.Old
	return in
}

var _ = Describe("the risk of a policy", func() {
	const allowDNS = "order: 1, types: [Ingress], ingress: [{action: Allow, protocol: UDP, destination: {ports: [53]}}]"
	object := func(kind, metadata, spec string) func() manifest.Object {
		return func() manifest.Object { return calicoObject(kind, metadata, spec) }
	}
	global := func(spec string) func() manifest.Object { return object("GlobalNetworkPolicy", "name: p", spec) }

	DescribeTable("that is added, and that is removed",
		func(o func() manifest.Object, added, removed Risk) {
			in := adding(nil, o())
			Expect(Make(in).Risk()).To(Equal(added))
			Expect(Make(reversed(in)).Risk()).To(Equal(removed))
		},
		Entry("in an application's namespace", func() manifest.Object { return isolating("shop") }, Rolling, Rolling),
		Entry("in kube-system", func() manifest.Object { return isolating("kube-system") }, Disruptive, Disruptive),
		Entry("Calico's own, in a namespace", object("NetworkPolicy", "name: p, namespace: shop", "types: [Egress]"), Rolling, Rolling),
		Entry("global, for one label", global(`selector: "app == 'db' && !has(test)", types: [Ingress]`), Disruptive, Disruptive),
		Entry("global, for some namespaces", global(`namespaceSelector: "team in {'a', 'b'}", types: [Ingress]`), Disruptive, Disruptive),
		Entry("global, for every pod", global("types: [Ingress]"), Disruptive, Disruptive),
		Entry("global, for no pod", global(`selector: "has(a) && !has(a)", types: [Ingress]`), Safe, Safe),
		Entry("global, allowing everything", global("types: [Ingress], ingress: [{action: Allow}]"), Safe, Safe),
		Entry("global, denying one port", global("types: [Ingress], ingress: [{action: Deny, protocol: TCP, destination: {ports: [23]}}, {action: Allow}]"), Disruptive, Safe),
		Entry("before DNAT, with no host endpoint in Git",
			global(`selector: "role == 'edge'", preDNAT: true, applyOnForward: true, types: [Ingress], ingress: [{action: Deny}]`), Disruptive, Disruptive),
		Entry("for what is no pod, likewise", global(`selector: "!has(projectcalico.org/namespace)", types: [Ingress]`), Disruptive, Disruptive),
		Entry("untracked", global(`doNotTrack: true, applyOnForward: true, types: [Ingress], ingress: [{action: Allow}]`), Disruptive, Disruptive),
		Entry("a host endpoint", object("HostEndpoint", "name: a", "node: a, interfaceName: eth0"), Disruptive, Disruptive),
		Entry("a tier that no policy is in", object("Tier", "name: a", "order: 1"), Safe, Safe),
		Entry("a reservation of a few addresses", object("IPReservation", "name: a", "reservedCIDRs: [10.244.0.0/24]"), Safe, Safe),
		Entry("a reservation of most of the pool", object("IPReservation", "name: a", "reservedCIDRs: [10.244.0.0/17, 10.244.128.0/18]"), Disruptive, Safe),
	)

	It("is disruptive for any cut, with holdCuts: All", func() {
		in := adding(nil, isolating("shop"))
		in.HoldAllCuts = true
		Expect(held(Make(in))).To(ConsistOf(HavePrefix("NetworkPolicy/shop/closed:")))
	})

	It("counts the cluster's other policies, but never in the change's favour", func() {
		allowAll := globalPolicy("open", "order: 1, types: [Ingress], ingress: [{action: Allow}]")
		deny := globalPolicy("deny", "order: 2, types: [Ingress]")
		removing := reversed(adding(nil, allowAll))
		Expect(Make(removing).Risk()).To(Equal(Safe))
		removing.Unmanaged = manifest.NewSet(deny)
		Expect(Make(removing).Risk()).To(Equal(Disruptive))

		masked := adding(nil, deny)
		masked.Unmanaged = manifest.NewSet(allowAll)
		Expect(Make(masked)).To(And(HaveField("Risk()", Disruptive), HaveField("Flows", Not(BeEmpty()))))
	})

	It("holds a label that takes a namespace out of an Allow, under an ID of its own", func() {
		namespace := func(team string) manifest.Object {
			return own("v1", "Namespace", "name: shop, labels: {team: "+team+"}", "spec: {}")
		}
		policies := manifest.NewSet(globalPolicy("deny", "order: 2, types: [Ingress]"), globalPolicy("dns", allowDNS+", namespaceSelector: team == 'a'"))
		toB, toC := Make(adding(policies.With(namespace("a")), namespace("b"))), Make(adding(policies.With(namespace("a")), namespace("c")))
		Expect(held(toB)).To(ConsistOf(HavePrefix("labels/Namespace/shop:")))
		Expect(held(toC)).NotTo(Equal(held(toB)))
		Expect(Make(adding(policies.With(namespace("b")), namespace("a"))).Risk()).To(Equal(Safe))
	})

	DescribeTable("of a pool that begins to take pods",
		func(source, nets string, want Risk) {
			policies := manifest.NewSet(globalPolicy("pods", "types: [Ingress], ingress: [{action: Allow, source: {"+source+"}}]"),
				calicoObject("GlobalNetworkSet", "name: pods, labels: {holds: pods}", "nets: ["+nets+"]"))
			next := objects(twoPools).With(policies...)
			Expect(Make(Input{Old: objects("").With(policies...), New: next}).Risk()).To(Equal(want))
			Expect(Make(Input{Old: objects("ipPools: [{name: next, cidr: 10.245.0.0/16, disabled: true}]").With(policies...), New: next}).Risk()).To(Equal(want))
			Expect(Make(Input{Old: objects(""), New: objects(twoPools), Unmanaged: policies}).Risk()).To(Equal(want))
			Expect(NeedsUnmanaged(objects(""), objects(twoPools))).To(BeTrue())
		},
		Entry("outside an Allow for the other pool", "nets: [10.244.0.0/16]", "", Disruptive),
		Entry("inside an exception", "notNets: [10.245.0.0/20]", "", Disruptive),
		Entry("outside a set that holds the other pool", "selector: holds == 'pods'", "10.244.0.0/17, 10.244.128.0/17", Disruptive),
		Entry("outside a set that nothing uses", "selector: app == 'web'", "10.244.0.0/16", Safe),
		Entry("inside the same ranges as the other pool", "nets: [10.0.0.0/8]", "", Safe),
		Entry("beside a rule for one pod's address", "nets: [10.244.0.7/32]", "", Safe),
	)

	It("compares a new pool with each that takes pods", func() {
		const tunnels = "{name: tunnels, cidr: 10.9.0.0/24, allowedUses: [Tunnel]}"
		p := globalPolicy("pods", "types: [Ingress], ingress: [{action: Allow, source: {nets: [10.244.0.0/16]}}]")
		in := Input{Old: objects("ipPools: [" + tunnels + "]").With(p), New: objects("ipPools: [" + tunnels + ", {name: next, cidr: 10.245.0.0/16}]").With(p)}
		Expect(held(Make(in))).To(ConsistOf(HavePrefix("pool/next:")))
	})

	Context("that reads labels", func() {
		namespace := func(labels string) manifest.Object {
			return own("v1", "Namespace", "name: shop, labels: {"+labels+"}", "spec: {}")
		}
		from := func(source string) manifest.Object {
			return globalPolicy("p", "types: [Ingress], ingress: [{action: Allow, source: {"+source+"}}]")
		}
		knowing := func(in Input, labels map[string]string) Input {
			in.Known.Namespaces = map[string]map[string]string{"shop": labels}
			return in
		}

		It("allows for the value that a newly declared label overwrites", func() {
			fromProd := from("namespaceSelector: env == 'prod'")
			declaring := adding(manifest.NewSet(fromProd, namespace("")), namespace("env: dev"))
			Expect(Make(declaring).Risk()).To(Equal(Disruptive))
			Expect(Make(knowing(declaring, map[string]string{"env": "prod"})).Risk()).To(Equal(Disruptive))
			Expect(Make(knowing(declaring, nil)).Risk()).To(Equal(Safe))

			joining := adding(manifest.NewSet(fromProd), namespace("env: dev"))
			Expect(Make(joining).Risk()).To(Equal(Safe))
			Expect(Make(knowing(joining, map[string]string{"env": "prod"})).Risk()).To(Equal(Disruptive))
		})

		It("knows that pods lose the labels of a deleted account, but not of a namespace that stays", func() {
			account := own("v1", "ServiceAccount", "name: web, namespace: shop, labels: {role: client}", "secrets: []")
			Expect(Make(reversed(adding(manifest.NewSet(from("serviceAccounts: {selector: role == 'client'}")), account))).Risk()).To(Equal(Rolling))
			Expect(Make(reversed(adding(manifest.NewSet(from("namespaceSelector: has(env)")), namespace("env: prod")))).Risk()).To(Equal(Safe))
		})

		It("lands in the same stage as those labels", func() {
			before, after := namespace("env: prod"), namespace("env: production")
			p := Make(Input{
				Old: objects("").With(before, from("namespaceSelector: env == 'prod'")),
				New: objects(noTypha).With(after, from(`namespaceSelector: "env in {'prod', 'production'}"`)),
			})
			Expect(len(p.Stages)).To(BeNumerically(">", 1))
			for _, stage := range p.Stages {
				Expect(strings.Contains(find(stage.Objects, "Namespace", "shop"), "production")).
					To(Equal(strings.Contains(find(stage.Objects, "GlobalNetworkPolicy", "p"), "production")), stage.Name)
			}
		})

		It("proves nothing where Calico's policies are in etcd", func() {
			base := objects(etcd).With(namespace("env: prod"))
			Expect(held(Make(Input{Old: base, New: base.With(namespace("env: dev"))}))).To(ConsistOf(HavePrefix("labels/Namespace/shop:")))
			open := own("networking.k8s.io/v1", "NetworkPolicy", "name: open, namespace: shop", "spec: {podSelector: {}, ingress: [{}]}")
			Expect(Make(Input{Old: base.With(open), New: base}).Risk()).To(Equal(Rolling))
		})
	})

	It("rests on no file about a Service", func() {
		to := func(destination string) manifest.Object {
			return globalPolicy("p", "types: [Egress], egress: [{action: Allow, protocol: TCP, destination: {"+destination+"}}]")
		}
		in := adding(manifest.NewSet(to(`namespaceSelector: "projectcalico.org/name == 'shop'", selector: app == 'db', ports: [5432]`)), to("services: {name: db, namespace: shop}"))
		in.Known = endpoints.Read(manifest.NewSet(own("v1", "Service", "name: db, namespace: shop", "spec: {selector: {app: db}, ports: [{port: 5432}]}")))
		Expect(Make(in).Risk()).To(Equal(Disruptive))
	})

	It("counts the automatic host endpoints that only the cluster has", func() {
		in := adding(manifest.NewSet(globalPolicy("pods", "order: 1, namespaceSelector: all(), types: [Ingress], ingress: [{action: Allow}]")), globalPolicy("all", "order: 2, types: [Ingress]"))
		Expect(Make(in).Risk()).To(Equal(Safe))
		in.LiveHostEndpoints = true
		Expect(said(Make(in))).To(ContainSubstring("the API server to kubelets"))
	})

	It("blames a new order on the policy, also beside a new patch release", func() {
		const allow = "order: 1, types: [Ingress], ingress: [{action: Allow}]"
		deny := globalPolicy("block", "order: 1, types: [Ingress], ingress: [{action: Deny}]")
		p := Make(Input{Old: objects("").With(deny, globalPolicy("allow", allow)), New: objects(imageTag("node", "v3.31.8")).With(deny, globalPolicy("default.allow", allow))})
		Expect(held(p)).To(ContainElement(HavePrefix("GlobalNetworkPolicy/default.allow:")))
	})

	It("does not count a rename as pruning, but keeps it in the first release's ID", func() {
		removing := func(count int) Plan {
			before := objects("").With(globalPolicy("default.web", "types: [Ingress]"))
			for i := range count {
				before = before.With(own("v1", "ConfigMap", fmt.Sprintf("name: m%d, namespace: x", i+1), "data: {}"))
			}
			return Make(Input{Old: before, New: objects("").With(globalPolicy("web", "types: [Ingress]"))})
		}
		Expect(held(removing(20))).To(BeEmpty())
		Expect(held(removing(21))).To(ConsistOf("prune/ConfigMap/x/m1:22-objects-d026be64ae98->none"))
	})

	It("is analysed at a minor upgrade, in which a new name alone is no change", func() {
		deny := globalPolicy("deny", "order: 2, types: [Ingress]")
		p := Make(Input{Old: objects("").With(deny, globalPolicy("default.dns", allowDNS)), New: objects(v332).With(deny, globalPolicy("dns", allowDNS))})
		Expect(held(p)).To(ConsistOf("version:v3.31.7->v3.32.1"))
		Expect(p.Flows).To(BeEmpty())

		// v3.31 takes the tier from the name, and v3.32 from the spec.
		moving := manifest.NewSet(deny, calicoObject("Tier", "name: first", "order: 1"), globalPolicy("first.open", "order: 3, types: [Ingress], ingress: [{action: Allow}]"),
			globalPolicy("block", "order: 1, types: [Ingress], ingress: [{action: Deny}]"))
		p = Make(Input{Old: objects("").With(moving...), New: objects(v332).With(moving...)})
		Expect(said(p)).To(ContainSubstring("Under your policies, that cuts flows"))
		Expect(p.Flows).NotTo(BeEmpty())
	})
})

var _ = Describe("the base's own policies, under a default deny", func() {
	deny := func(settings string) manifest.Set {
		return objects(settings).With(globalPolicy("deny", "types: [Ingress, Egress]"))
	}

	DescribeTable("come and go with their pods, and change no flow",
		func(settings string) {
			in := Input{Old: deny(""), New: deny(settings)}
			for _, p := range []Plan{Make(in), Make(reversed(in))} {
				Expect(p.Flows).To(BeEmpty())
				Expect(held(p)).NotTo(ContainElement(HavePrefix("NetworkPolicy/")))
			}
		},
		Entry("typha's autoscaler", "typha: {replicas: 2}"),
		Entry("the vertical autoscalers", "autoScaling: {mode: static}"),
		Entry("kube-controllers", "kubeControllers: {enabled: false}"),
	)

	It("cut flows if one goes without its pods", func() {
		const name = "calico-kube-controllers"
		without := deny("").Filter(func(o manifest.Object) bool { return !o.ID.IsPolicy() || o.ID.Name != name })
		Expect(held(Make(Input{Old: deny(""), New: without}))).To(ConsistOf(HavePrefix("NetworkPolicy/kube-system/" + name)))
	})

	It("cut flows if one was patched to select other pods", func() {
		wider := patch("NetworkPolicy", "calico-typha-horizontal-autoscaler", "replace", "/spec/podSelector", "{}")
		Expect(held(Make(Input{Old: deny(wider), New: deny("typha: {replicas: 2}")}))).To(ConsistOf(HavePrefix("NetworkPolicy/")))
	})
})

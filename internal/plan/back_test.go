package plan_test

import (
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/plan"
)

// added is the line for a second pool, named x.
func added(encapsulation string) string {
	return "ipPools: [{name: x, cidr: 10.245.0.0/16, encapsulation: " + encapsulation + "}]"
}

// factsOf describes a cluster that has a set's pools, each with two tunnel addresses, and a pod in those named.
func factsOf(set manifest.Set, withPods ...string) *plan.Facts {
	facts := &plan.Facts{Pools: plan.Observe(set).Pools, TunnelAddresses: map[string]int{}}
	for i, pool := range facts.Pools {
		if pool.Encapsulation != "None" {
			facts.Pools[i].Allocations, facts.TunnelAddresses[pool.Name] = 2, 2
		}
		if slices.Contains(withPods, pool.Name) {
			facts.Pools[i].Allocations++
		}
	}
	return facts
}

func poolIn(set manifest.Set, name string) plan.Pool {
	GinkgoHelper()
	o, _ := set.Get(manifest.PoolID(name))
	pool, err := plan.PoolOf(o)
	Expect(err).NotTo(HaveOccurred())
	return pool
}

// obstacle says why the controller would halt in place of a rollback.
func obstacle(current, healthy manifest.Set, facts *plan.Facts) string {
	if why := plan.Irreversible(healthy, current); why != "" {
		return why
	}
	return plan.Back(current, healthy, facts)[0].Requires.Check(facts, nil)
}

var _ = Describe("a rollback", func() {
	const (
		ipipAndVXLAN = "ipPools: [{name: pods, encapsulation: IPIP}, {name: x, cidr: 10.245.0.0/16}]"
		plainAndIPIP = "ipPools: [{name: pods, encapsulation: None}, {name: x, cidr: 10.245.0.0/16, encapsulation: IPIP}]"
		twoPlain     = "ipPools: [{name: pods, encapsulation: None}, {name: x, cidr: 10.245.0.0/16, encapsulation: None}]"
		six          = "ipPools: [{name: x, cidr: 'fd00:10::/56'}]"
	)

	DescribeTable("that could not carry a new pool",
		func(healthy, failed string) {
			current := objects(failed)
			Expect(obstacle(current, objects(healthy), factsOf(current, "pods", "x"))).To(ContainSubstring("pods have addresses in pool x"))

			By("going ahead where only tunnels use the pool, and closing it at once")
			facts := factsOf(current, "pods")
			Expect(obstacle(current, objects(healthy), facts)).To(BeEmpty())
			for _, stage := range plan.Back(current, objects(healthy), facts) {
				Expect(poolIn(stage.Objects, "x").Disabled).To(BeTrue(), stage.Name)
			}
		},
		Entry("IPIP under the backend vxlan", "", added("IPIP")),
		Entry("no encapsulation under the backend vxlan", "", added("None")),
		Entry("BIRD's routes under the backend none", plain+", backend: none", twoPlain),
		Entry("a pool that was there, but disabled", "backend: vxlan, ipPools: [{name: x, cidr: 10.245.0.0/16, encapsulation: None, disabled: true}]", added("IPIP")),
		Entry("IPv6 on IPv4 alone", "", six),
		Entry("VXLAN with no pool left to give tunnel addresses", ipip, ipipAndVXLAN),
		Entry("a tunnel that Felix has off", plain+patch("FelixConfiguration", "default", "add", "/spec/ipipEnabled", "false"), plainAndIPIP),
		Entry("IPIP, where the first pool has to move back too", "", "ipPools: [{name: pods, encapsulation: IPIP}, {name: x, cidr: 10.245.0.0/16, encapsulation: IPIP}]"),
	)

	DescribeTable("goes ahead with a new pool in use that it carries",
		func(healthy, failed string) {
			Expect(obstacle(objects(failed), objects(healthy), factsOf(objects(failed), "pods", "x"))).To(BeEmpty())
		},
		Entry("VXLAN beside VXLAN", "", added("VXLAN")+", backend: bird"),
		Entry("IPIP under BIRD", plain, plainAndIPIP),
		Entry("a pool that the network routed all along", plain+", backend: none", twoPlain+", backend: none"),
	)

	It("does not cut off a pool that was made by hand meanwhile", func() {
		facts := factsOf(objects(added("IPIP")), "x")
		Expect(obstacle(objects("backend: bird"), objects(""), facts)).To(ContainSubstring("pool x"))
	})

	DescribeTable("is ruled out where such a pool cannot be closed",
		func(healthy, failed, why string) {
			Expect(plan.Irreversible(objects(healthy), objects(failed))).To(ContainSubstring(why))
		},
		Entry("under host-local", routed, plainAndIPIP+", ipam: host-local", "host-local"),
		Entry("under etcd", etcd, etcd+", "+six, "etcd"),
		Entry("under etcd, where it was changed by hand", etcd, etcd+", "+ipip, "etcd"),
		Entry("because it is the last", "", "ipPools: [{name: pods, remove: true}, {name: x, cidr: 10.245.0.0/16, encapsulation: IPIP}]", "no other"),
	)

	It("does not edit the range of a pool whose name was used again", func() {
		current := objects("ipPools: [{name: x, cidr: 10.246.0.0/16}]")
		for _, stage := range plan.Back(current, objects("ipPools: [{name: x, cidr: 10.245.0.0/16, disabled: true}]"), factsOf(current)) {
			Expect(poolIn(stage.Objects, "x").CIDR.String()).To(Equal("10.246.0.0/16"))
		}
	})

	It("restores NAT to the nodes, and an exemption from it", func() {
		const nodes = routed + ", cluster: {nodeCIDRs: [10.250.0.0/16]}"
		with, without := objects(nodes+", underlay: {noSNATToNodes: true}"), objects(nodes)
		for _, way := range [][2]manifest.Set{{with, without}, {without, with}} {
			stages := plan.Back(way[0], way[1], factsOf(way[0]))
			Expect(plan.Irreversible(way[1], way[0])).To(BeEmpty())
			Expect(stages[len(stages)-1].Objects.Equal(way[1])).To(BeTrue())
		}
	})
})

var _ = DescribeTable("preflight of a pool that would lose its routes",
	func(before, after, want string) {
		problems, _ := plan.Preflight(objects(after), factsOf(objects(before), "pods"))
		Expect(problems.Error()).To(ContainSubstring(want))
		problems, _ = plan.Preflight(objects(after), factsOf(objects(before)))
		Expect(problems).To(BeEmpty(), "with no pod in it")
	},
	Entry("the last VXLAN pool is disabled", added("IPIP"),
		"ipPools: [{name: pods, disabled: true}, {name: x, cidr: 10.245.0.0/16, encapsulation: IPIP}]", "allowedUses: [Tunnel]"),
	Entry("its successor leaves VXLAN", draining,
		"ipPools: [{name: pods, disabled: true}, {name: next, cidr: 10.245.0.0/16, encapsulation: None}]", "tunnel address"),
	Entry("BIRD stops while it drains", "ipPools: [{name: pods, encapsulation: None, disabled: true}, {name: next, cidr: 10.245.0.0/16}]",
		"backend: vxlan, ipPools: [{name: pods, encapsulation: None, disabled: true}, {name: next, cidr: 10.245.0.0/16}]", "backend bird"),
)

package plan_test

import (
	"net/netip"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/plan"
)

var temporaryPoolID = manifest.PoolID("calico-gitops-tunnels-ipv4")

// temporaryPoolByStage gives, for each stage, the range and selector of the temporary pool.
func temporaryPoolByStage(stages []plan.Stage) (pools []string) {
	for _, stage := range stages {
		line := stage.Name
		if o, ok := stage.Objects.Get(temporaryPoolID); ok {
			pool, err := plan.PoolOf(o)
			Expect(err).NotTo(HaveOccurred())
			Expect(pool.ServesPods()).To(BeFalse())
			line += " " + pool.CIDR.String() + " " + pool.NodeSelector
		}
		pools = append(pools, line)
	}
	return pools
}

func felixHas(stage plan.Stage, text string) bool {
	felix, _ := stage.Objects.Get(manifest.ID{Group: manifest.CalicoGroup, Kind: "FelixConfiguration", Name: "default"})
	return strings.Contains(string(felix.JSON), text)
}

var _ = Describe("a move to VXLAN", func() {
	withLivePools := func(pools ...plan.Pool) []string {
		return temporaryPoolByStage(plan.Make(plan.Input{Old: objects(ipip), New: objects(""), Facts: &plan.Facts{Pools: pools}}).Stages)
	}

	It("gives the nodes temporary tunnel addresses from before the switch until just after it", func() {
		Expect(withLivePools()).To(Equal([]string{
			"prepare", "assign-tunnels 198.19.224.0/19 all()", "switch-traffic 198.19.224.0/19 all()", "release-tunnels 198.19.224.0/19 !all()",
			"settle-tunnels", "roll-nodes",
		}))
	})

	It("avoids a range that is in use, and does without when both are", func() {
		Expect(withLivePools(livePool("other", "198.19.0.0/16", nil))).To(ContainElement("assign-tunnels 198.18.96.0/19 all()"))
		Expect(withLivePools(livePool("other", "198.18.0.0/15", nil))).To(Equal([]string{"prepare", "switch-traffic", "roll-nodes"}))
	})

	It("avoids a range in which another pool has left blocks", func() {
		facts := &plan.Facts{StrayBlocks: []plan.Block{{CIDR: netip.MustParsePrefix("198.19.224.0/26")}}}
		Expect(temporaryPoolByStage(plan.Make(plan.Input{Old: objects(ipip), New: objects(""), Facts: facts}).Stages)).To(ContainElement("assign-tunnels 198.18.96.0/19 all()"))
	})

	It("keeps the range of a temporary pool that an earlier move left", func() {
		Expect(withLivePools(livePool(temporaryPoolID.Name, "198.18.96.0/19", nil))).To(ContainElement("assign-tunnels 198.18.96.0/19 all()"))
	})

	It("needs no temporary pool where another pool already gives the addresses", func() {
		const other = "{name: x, cidr: 10.245.0.0/16}"
		stages := between("ipPools: [{name: pods, encapsulation: IPIP}, "+other+"]", "ipPools: ["+other+"]").Stages
		Expect(temporaryPoolByStage(stages)).To(Equal([]string{"prepare", "switch-traffic", "roll-nodes"}))
	})

	It("waits until every living node has given its address back", func() {
		facts := &plan.Facts{
			Nodes: []plan.Node{{Name: "a"}, {Name: "b", Dead: true}},
			Pools: []plan.Pool{livePool(temporaryPoolID.Name, "198.19.224.0/19", func(p *plan.Pool) { p.Allocations = 2 })},
		}
		Expect(plan.TunnelsReturned.Check(facts, nil)).To(ContainSubstring("waiting for 1 of the nodes"))
		facts.Pools[0].Allocations = 1
		Expect(plan.TunnelsReturned.Check(facts, nil)).To(BeEmpty())
	})

	It("keeps both tunnels on until the addresses have settled, though another commit comes after the switch", func() {
		switched := between(ipip, "").Stages[2].Objects
		stages := plan.Make(plan.Input{Old: switched, Origin: objects(ipip), New: objects("felix: {logSeverityScreen: Warning}")}).Stages
		var overridden []string
		for _, stage := range stages {
			if felixHas(stage, `"ipipEnabled":true`) {
				overridden = append(overridden, stage.Name)
			}
		}
		Expect(overridden).To(Equal([]string{"prepare", "release-tunnels", "settle-tunnels"}))
	})

	It("takes the addresses back in a rollback", func() {
		current := between(ipip, "").Stages[1].Objects
		facts := &plan.Facts{Pools: []plan.Pool{livePool(temporaryPoolID.Name, "198.19.224.0/19", nil)}}
		Expect(temporaryPoolByStage(plan.Back(current, objects(ipip), facts))).To(Equal([]string{"release-tunnels 198.19.224.0/19 !all()", "settle-tunnels", "finish"}))
	})
})

var _ = Describe("a move from VXLAN", func() {
	It("changes the list of pools just after the switch, so that BIRD writes its routes again", func() {
		stages := between("", plain).Stages
		Expect(temporaryPoolByStage(stages)).To(Equal([]string{"prepare", "prepare-nodes", "switch-traffic", "reload-routes 198.19.224.0/19 !all()", "finish"}))
		Expect(stages[2].Settle).To(BeNumerically("<", time.Second))
		Expect(stages[3].Settle).To(BeNumerically(">", time.Second))
	})
})

var _ = DescribeTable("Felix checks its routes often while nodes change their VXLAN address",
	func(before, after string, want ...string) {
		var quick []string
		for _, stage := range between(before, after).Stages {
			if felixHas(stage, `"routeRefreshInterval":"500ms"`) {
				quick = append(quick, stage.Name)
			}
		}
		Expect(quick).To(HaveExactElements(want))
	},
	Entry("in a move to VXLAN", ipip, "", "prepare", "assign-tunnels", "switch-traffic", "release-tunnels", "settle-tunnels"),
	Entry("when their pool is disabled", "", "ipPools: [{name: pods, disabled: true}, {name: x, cidr: 10.245.0.0/16}]", "switch-traffic"),
	Entry("when it stops giving them", "", "ipPools: [{name: pods, allowedUses: [Workload]}, {name: x, cidr: 10.245.0.0/16}]", "prepare"),
	Entry("when it selects other nodes", "", "ipPools: [{name: pods, nodeSelector: has(a)}, {name: x, cidr: 10.245.0.0/16}]", "prepare", "move-tunnels"),
	Entry("not for a new pool", "", "ipPools: [{name: x, cidr: 10.245.0.0/16}]"),
	Entry("not when they leave VXLAN", "", plain),
)

var _ = DescribeTable("A pool's new node selector is followed by a change that calico-node sees",
	func(settings, encapsulation string, want ...string) {
		pools := func(selector string) string {
			return settings + "ipPools: [{name: pods, encapsulation: " + encapsulation + ", nodeSelector: '" + selector + "'}, {name: x, cidr: 10.245.0.0/16, encapsulation: " + encapsulation + "}]"
		}
		stages := between(pools("all()"), pools("has(a)")).Stages
		Expect(temporaryPoolByStage(stages)[1:]).To(HaveExactElements(want))
		Expect(find(stages[0].Objects, "IPPool", "pods")).To(ContainSubstring("has(a)"))
	},
	Entry("under VXLAN", "", "VXLAN", "move-tunnels 198.19.224.0/19 !all()", "finish"),
	Entry("under IPIP", "", "IPIP", "move-tunnels 198.19.224.0/19 !all()", "finish"),
	Entry("under WireGuard", wireGuard+", ", "None", "move-tunnels 198.19.224.0/19 !all()", "finish"),
	Entry("but not without a tunnel", "", "None"),
)

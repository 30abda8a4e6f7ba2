package rollout_test

import (
	"math"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/plan"
	"github.com/calico-gitops/calico-gitops/internal/rollout"
	"github.com/calico-gitops/calico-gitops/internal/rollout/state"
)

const soak = time.Hour

// nodesWith lists those whose pod has the workload's template.
func (c *cluster) nodesWith(o manifest.Object) (nodes []string) {
	for node, p := range c.pods[o.ID] {
		if p.template.text == templateOf(o).text {
			nodes = append(nodes, nodeNames[node])
		}
	}
	return nodes
}

var _ = Describe("Canary nodes", func() {
	var c *controller

	BeforeEach(func() {
		c = running()
		c.spec.Canary = rollout.CanarySpec{Nodes: 1, Soak: soak}
	})

	DescribeTable("have a new agent to themselves while they soak", func(arrange func(), canaries ...string) {
		arrange()
		c.commit(agent("2"))
		c.run(soak - time.Second)
		Expect(c.nodesWith(agent("2"))).To(Equal(canaries))
		Expect(rollout.Healthiness(c.state, c.spec).Reason).To(Equal(v1alpha1.ReasonProgressing))
		c.run(time.Second)
		Expect(c.reason()).To(Equal(v1alpha1.ReasonSucceeded))
		Expect(c.set()).To(Equal(first.With(agent("2"))))
	},
		Entry("one", func() {}, "node-1"),
		Entry("two", func() { c.spec.Canary.Nodes = 2 }, "node-1", "node-2"),
		Entry("a live one", func() { c.dead["node-1"] = true }, "node-2"),
		Entry("by label", func() {
			c.spec.Canary.Nodes, c.spec.Canary.NodeSelector = math.MaxInt, map[string]string{"name": "node-3"}
		}, "node-3"),
	)

	It("hold a commit if none can be found", func() {
		c.spec.Canary.NodeSelector = map[string]string{"name": "nobody"}
		c.commit(agent("2"))
		c.run(soak)
		c.expectReady(v1alpha1.ReasonWaitingForCondition, "no live node can be the canary")
		Expect(c.log).To(BeEmpty())
	})

	It("are chosen anew if they leave the cluster", func() {
		c.commit(agent("2"))
		c.run(soak - time.Second)
		c.removed["node-1"] = true
		c.run(soak - time.Second)
		Expect(c.state.Rollout.Stage().Canary.Nodes).To(HaveExactElements("node-2"))
		Expect(c.nodesWith(agent("2"))).NotTo(ContainElement("node-3"))
	})

	It("are not passed by a later commit that keeps their template", func() {
		c.commit(agent("2"))
		c.run(time.Minute)
		c.commit(agent("2"), config("2"))
		c.run(soak - time.Second)
		Expect(c.nodesWith(agent("2"))).To(HaveExactElements("node-1"))
		Expect(c.holds(config("2"))).To(BeTrue())
	})

	DescribeTable("are the only ones to restart when the change is undone", func(undo func()) {
		c.commit(agent(missing))
		c.run(time.Minute)
		undo()
		c.runUntil(deadline, func() bool {
			Expect(c.nodesWith(agent("1"))).To(ContainElements("node-2", "node-3"))
			return false
		})
		Expect(c.state.Phase).To(Equal(state.Steady))
		Expect(c.set()).To(Equal(first))
	},
		Entry("by a rollback", func() {}),
		Entry("by a revert", func() { c.commit() }),
	)

	It("do not slow the revert of a finished change", func() {
		c.commit(agent("2"))
		c.run(soak)
		c.commit()
		c.run(0)
		Expect(c.reason()).To(Equal(v1alpha1.ReasonSucceeded))
	})

	Describe("under Calico", func() {
		before, after := settings{Encapsulation: "VXLAN"}, settings{Encapsulation: "VXLAN", DebugLog: true}
		felix := func(set manifest.Set, name string) string {
			o, _ := set.Get(manifest.ID{Group: manifest.CalicoGroup, Kind: "FelixConfiguration", Name: name})
			return string(o.JSON)
		}

		BeforeEach(func() {
			c = newController(rollout.Calico{})
			c.spec.Canary = rollout.CanarySpec{Nodes: 1, Soak: soak}
			c.commitSet(before.render())
			c.run(0)
		})

		It("get a Felix setting in a configuration of their own, which then goes", func() {
			c.commitSet(after.render())
			c.run(soak - time.Second)
			Expect(felix(c.set(), "node.node-1")).To(ContainSubstring(`"spec":{"logSeverityScreen":"Debug"}`))
			Expect(felix(c.set(), "default")).To(Equal(felix(before.render(), "default")))
			c.run(time.Second)
			Expect(c.set()).To(Equal(after.render()))

			By("getting the default where the commit removes a setting")
			c.commitSet(before.render().With(config("1")))
			c.run(time.Minute)
			Expect(felix(c.set(), "node.node-1")).To(ContainSubstring(`"spec":{"logSeverityScreen":"Info"}`))
		})

		It("lose that configuration with a revert", func() {
			c.commitSet(after.render())
			c.run(time.Minute)
			c.commitSet(before.render())
			c.run(0)
			Expect(c.reason()).To(Equal(v1alpha1.ReasonSucceeded))
			Expect(c.set()).To(Equal(before.render()))
		})

		It("are not those whose Felix somebody else has configured", func() {
			theirs := object(manifest.CalicoGroup+"/v1", "FelixConfiguration", "", plan.NodeFelixID("node-1").Name, "{}")
			c.write(theirs)
			c.commitSet(after.render())
			c.run(time.Minute)
			Expect(c.state.Rollout.Stage().Canary.Nodes).To(HaveExactElements("node-2"))
			c.run(soak)
			Expect(c.holds(theirs)).To(BeTrue())
		})
	})
})

package rollout_test

import (
	"errors"
	"slices"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/rollout"
	"github.com/calico-gitops/calico-gitops/internal/rollout/state"
)

func withGate(gate state.Gate) func(*controller) {
	return func(c *controller) {
		stage := &c.stored.Rollout.Stages[0]
		stage.Gates = append(slices.Clone(stage.Gates), gate)
		c.restart()
	}
}

var _ = Describe("A gate", func() {
	var c *controller

	BeforeEach(func() { c = running() })

	DescribeTable("that stays closed holds the stage, says why, and is Stalled after the deadline",
		func(closeIt func(*controller), reason, message string) {
			c.commit(agent("2"), tunnel("b"))
			c.runTo(state.RollingOut)
			closeIt(c)
			c.run(deadline - time.Second)
			Expect(c.ready()).To(And(HaveField("Reason", reason), HaveField("Message", ContainSubstring(message)), HaveField("Stalled()", false)))
			c.run(time.Second)
			Expect(c.ready()).To(And(HaveField("Reason", reason), HaveField("Stalled()", true)))
			c.run(24 * time.Hour)
			Expect(c.phases).To(HaveExactElements(state.RollingOut))
			Expect(c.holds(tunnel("a"))).To(BeTrue())
		},
		Entry("for a requirement", func(c *controller) { c.noRoute["node-2"] = true }, v1alpha1.ReasonWaitingForCondition, "node-2"),
		Entry("for a cluster that cannot be read", func(c *controller) { c.clusterErr = errors.New("pods is forbidden") }, v1alpha1.ReasonApplyFailed, "pods is forbidden"),
		Entry("for a write that gets no answer", func(c *controller) { c.refuses[agent("").ID] = rollout.Failed }, v1alpha1.ReasonApplyFailed, "agent"),
		Entry("for a kind that this release does not know", withGate(state.Gate{Kind: "Probes"}), v1alpha1.ReasonWaitingForCondition, "Probes"),
		Entry("for a requirement that it does not know", withGate(state.Gate{Kind: state.GateRequirement, Requirement: "Sessions"}),
			v1alpha1.ReasonWaitingForCondition, "Sessions"),
	)

	It("opens once its requirement is met, however late", func() {
		c.noRoute["node-2"] = true
		c.commit(tunnel("b"))
		c.run(3 * deadline)
		clear(c.noRoute)
		c.run(settle)
		Expect(c.reason()).To(Equal(v1alpha1.ReasonSucceeded))
	})

	It("does not take OnDelete's old pods for updated, and gives each new one the whole deadline", func() {
		c = running(onDeleteAgent("1"))
		c.commit(onDeleteAgent("2"), tunnel("b"))
		for node := range nodeNames {
			c.run(3 * deadline)
			Expect(c.ready()).To(And(HaveField("Message", ContainSubstring("OnDelete")), HaveField("Stalled()", true)))
			Expect(c.holds(tunnel("a"))).To(BeTrue())
			c.deletePod(agent("").ID, node)
		}
		c.run(settle)
		Expect(c.phases).To(HaveExactElements(state.RollingOut, state.Steady))
	})

	DescribeTable("that lets a stage settle",
		func(restartsEvery, restarts int, takes time.Duration) {
			c.commit(tunnel("b"))
			c.run(0)
			start := c.now
			for i := 0; i < restarts && c.state.Phase == state.RollingOut; i++ {
				c.run(time.Duration(restartsEvery) * time.Second)
				c.deletePod(agent("").ID, 0)
			}
			c.runTo(state.Steady)
			Expect(c.now.Sub(start)).To(Equal(takes))
		},
		Entry("ends after that long", 0, 0, settle),
		Entry("starts again after a pod was unready", 4, 1, 4*time.Second+settle),
		Entry("ends at the deadline though pods keep restarting", 5, 1000, deadline),
	)

	It("gives a new commit the whole deadline for a write that is still rejected", func() {
		c.refuses[helper("").ID] = rollout.Rejected
		c.commit(helper("2"))
		c.run(deadline - time.Second)
		c.commit(helper("3"))
		c.run(deadline - time.Second)
		Expect(c.phases).To(HaveExactElements(state.RollingOut))
		c.run(time.Second)
		Expect(c.reason()).To(Equal(v1alpha1.ReasonRolledBack))
	})

	It("keeps a harmless commit from passing for the unproven one before it", func() {
		c.commit(agent(missing))
		c.run(0)
		c.commit(agent(missing), config("2"))
		c.run(2 * deadline)
		Expect(c.set()).To(Equal(first))
	})

	It("rolls past a node that was dead before, but not one that dies meanwhile", func() {
		c.dead["node-1"] = true
		c.commit(agent("2"))
		c.run(0)
		Expect(c.reason()).To(Equal(v1alpha1.ReasonSucceeded))
		c.commit(agent("3"))
		c.runTo(state.RollingOut)
		c.dead["node-2"] = true
		c.run(2 * deadline)
		Expect(c.reason()).To(Equal(v1alpha1.ReasonRolledBack))
	})
})

var _ = Describe("Where routes go with a node's agent", func() {
	It("one that cannot start is rolled back while they last", func() {
		c := running(expiringRoutes)
		c.commit(expiringRoutes, agent(missing))
		c.run(19 * time.Second)
		Expect(c.phases).To(HaveExactElements(state.RollingOut))
		c.run(2 * time.Second)
		c.expectReady(v1alpha1.ReasonRolledBack, "no progress for 20s")
	})

	It("one whose image is still on its way is rolled back a little later, whatever other nodes have done since", func() {
		c := running(expiringRoutes)
		c.pulls = map[string]time.Time{"node-2": c.now.Add(-5 * time.Second)}
		c.commit(expiringRoutes, agent(large))
		c.run(24 * time.Second)
		Expect(c.phases).To(HaveExactElements(state.RollingOut))
		c.run(2 * time.Second)
		c.expectReady(v1alpha1.ReasonRolledBack, "node node-2 has had no agent for 30s")
	})

	DescribeTable("a pull has the whole deadline",
		func(joined bool, more ...manifest.Object) {
			c := running(more...)
			c.pulls, c.joined = map[string]time.Time{"node-2": c.now}, map[string]bool{"node-2": joined}
			c.commit(append(more, agent(large))...)
			c.run(deadline - time.Second)
			Expect(c.phases).To(HaveExactElements(state.RollingOut))
		},
		Entry("on a node that has no routes yet", true, expiringRoutes),
		Entry("where routes stay", false),
	)

	It("one that runs and is slow to be ready has the whole deadline", func() {
		c := running(expiringRoutes)
		c.breaksAgent = agent("2")
		c.commit(expiringRoutes, agent("2"))
		c.run(deadline - time.Second)
		Expect(c.phases).To(HaveExactElements(state.RollingOut))
	})
})

package rollout_test

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/rollout"
	"github.com/calico-gitops/calico-gitops/internal/rollout/state"
)

var (
	web    = policy("shop", "web", "1")
	global = policy("", "baseline", "1")
)

func refusing(o manifest.Object, outcome rollout.Outcome) func(*controller) {
	return func(c *controller) { c.refuses[o.ID], c.refusesDryRun = outcome, true }
}

var obstacles = []TableEntry{
	Entry("a freeze", (*controller).freeze),
	Entry("a delay", func(c *controller) { c.spec.Delay = 24 * time.Hour }),
	Entry("a policy whose namespace has gone", func(c *controller) { c.deleteNamespace("shop") }),
	Entry("an application's policy that is rejected", refusing(web, rollout.Rejected)),
	Entry("an application's policy that hangs", refusing(web, rollout.Hanging)),
	Entry("a cluster-wide policy that is rejected", refusing(global, rollout.Rejected)),
	Entry("a cluster-wide policy that hangs", refusing(global, rollout.Hanging)),
	Entry("a cluster-wide policy that gets no answer", refusing(global, rollout.Failed)),
}

var _ = Describe("Undoing", func() {
	var c *controller

	BeforeEach(func() { c = running(web, global) })

	expectUndone := func() {
		GinkgoHelper()
		Expect(c.state.Phase).To(Equal(state.Steady), c.ready().Message)
		Expect(c.holds(agent("1")) && c.healthy(first)).To(BeTrue())
	}

	DescribeTable("by a rollback gets past", func(obstruct func(*controller)) {
		c.commit(agent(missing))
		c.run(0)
		obstruct(c)
		c.run(deadline)
		expectUndone()
		Expect(c.reason()).To(Equal(v1alpha1.ReasonRolledBack))
	}, obstacles)

	DescribeTable("by the revert of an unfinished change gets past", func(obstruct func(*controller)) {
		c.commit(agent(missing))
		c.run(0)
		obstruct(c)
		c.commit(web, global)
		c.run(0)
		expectUndone()
	}, obstacles)

	DescribeTable("by the revert of the newest change gets past", func(obstruct func(*controller)) {
		c.commit(agent("2"))
		c.run(time.Hour)
		obstruct(c)
		c.commit(web, global)
		c.run(0)
		expectUndone()
	}, obstacles)

	It("does not let a change through a freeze as the revert of its revert, nor an older render", func() {
		for _, image := range []string{"2", "3"} {
			c.commit(agent(image))
			c.run(0)
		}
		c.freeze()
		c.commit(web, global)
		c.run(0)
		Expect(c.reason()).To(Equal(v1alpha1.ReasonOutsideWindow))
		c.commit(agent("2"))
		c.run(0)
		c.commit(agent("3"))
		c.run(0)
		Expect(c.reason()).To(Equal(v1alpha1.ReasonOutsideWindow))
		Expect(c.holds(agent("2"))).To(BeTrue())
	})

	It("does not wait for the health that only its last stage restores", func() {
		c.commit(web, global, config("2"), agent("2"), tunnel("b"))
		c.runUntil(time.Hour, func() bool { return c.holds(tunnel("b")) })
		c.breaksAgent = config("2")
		c.runTo(state.RollingBack)
		c.log = nil
		c.run(settle)
		expectUndone()
		Expect(c.log).To(HaveExactElements("write pods", "write config", "write agent"))
	})

	It("needs no write for an object that never landed", func() {
		c.refuses[helper("").ID] = rollout.Rejected
		c.commit(web, global, agent("2"), helper("2"))
		c.run(deadline)
		expectUndone()
		Expect(c.stored.Failed.Cause).To(ContainSubstring("helper"))
	})

	DescribeTable("gets rid of a bad image whose fix was rejected", func(undo func(*controller)) {
		c.commit(web, global, agent(missing))
		c.run(0)
		c.refuses[agent("").ID] = rollout.Rejected
		c.commit(web, global, agent("fixed"))
		c.run(0)
		undo(c)
		clear(c.refuses)
		c.run(0)
		expectUndone()
		Expect(c.phases).NotTo(ContainElement(state.Outdated))
	},
		Entry("by a rollback", func(c *controller) { c.run(deadline) }),
		Entry("by a revert", func(c *controller) { c.commit(web, global); c.run(0) }),
	)

	It("is not put off by a save that fails once", func() {
		c.refuses[helper("").ID] = rollout.Rejected
		c.commit(web, global, helper("2"))
		c.run(deadline - time.Second)
		c.storeErr = errPlanted
		c.run(time.Second)
		c.storeErr = nil
		c.run(0)
		Expect(c.reason()).To(Equal(v1alpha1.ReasonRolledBack))
	})

	It("leaves no policy behind that fails later commits", func() {
		c.commit(web, agent(missing))
		c.run(0)
		c.refuses[global.ID] = rollout.Rejected
		c.run(deadline)
		c.commit(web, global, agent("fixed"))
		c.run(0)
		Expect(c.state.Phase).To(Equal(state.Steady))
		Expect(c.holds(agent("fixed"))).To(BeTrue())
	})

	DescribeTable("deletes a cluster-wide policy", func(outcome rollout.Outcome, log ...string) {
		c.commit(global, policy("", "wide", "1"))
		c.run(0)
		c.log, c.refuses[web.ID] = nil, outcome
		c.commit(web, global)
		c.runUntil(0, func() bool {
			prune, _ := effectOf[rollout.Prune](c.effects)
			Expect(len(prune.Delete) == 0 || c.holds(web) || c.work.Writes[web.ID].Outcome != rollout.NotTried).To(BeTrue())
			return false
		})
		Expect(c.log).To(HaveExactElements(log))
	},
		Entry("only after the applications' policies that it replaced are back", rollout.NotTried, "write web", "delete wide"),
		Entry("though one of those is rejected, which it may be the cause of", rollout.Rejected, "delete wide"),
	)

	It("writes no host endpoint without its policy, and still gets through", func() {
		endpoint := object(manifest.CalicoGroup+"/v1", "HostEndpoint", "", "eth0", "1")
		endpoint.Own = true
		c = running(global, endpoint)
		c.commit(agent(missing))
		c.run(0)
		c.refuses[global.ID] = rollout.Rejected
		c.run(deadline)
		expectUndone()
		Expect(c.holds(endpoint)).To(BeFalse())
		clear(c.refuses)
		c.run(0)
		Expect(c.holds(endpoint)).To(BeTrue())
	})

	It("gets past a node that dies meanwhile", func() {
		c.commit(web, global, agent(missing))
		c.runTo(state.RollingBack)
		c.dead["node-1"] = true
		c.run(deadline)
		expectUndone()
	})

	It("replaces the broken pods that OnDelete would leave", func() {
		c = running(onDeleteAgent("1"))
		c.commit(onDeleteAgent(missing))
		c.run(0)
		c.deletePod(agent("").ID, 1)
		c.run(deadline)
		Expect(c.reason()).To(Equal(v1alpha1.ReasonRolledBack))
		Expect(c.log).To(HaveExactElements("write agent", "write agent", "replace agent-2"))
	})

	It("keeps a policy while the one that it replaced cannot be put back, and names both", func() {
		replacement := policy("shop", "replacement", "1")
		c.commit(global, replacement, agent(missing))
		c.run(0)
		c.refuses[web.ID] = rollout.Rejected
		c.run(deadline)
		expectUndone()
		Expect(c.state.Findings.Kept).To(HaveExactElements(HaveField("Object", replacement.ID.String())))
		Expect(c.state.Findings.ObjectErr).To(MatchError(ContainSubstring(web.ID.String())))
		clear(c.refuses)
		c.run(0)
		Expect(c.set()).To(Equal(first.With(web, global)))
	})
})

var _ = Describe("An application's policy", func() {
	var c *controller

	BeforeEach(func() { c = running() })

	It("waits for its namespace, and is named meanwhile", func() {
		c.noNamespace["shop"] = true
		c.commit(web, global)
		c.run(3 * deadline)
		Expect(c.ready()).To(And(HaveField("Reason", v1alpha1.ReasonSucceeded), HaveField("Message", ContainSubstring(web.ID.String()))))
		clear(c.noNamespace)
		c.run(0)
		Expect(c.holds(web)).To(BeTrue())
	})

	DescribeTable("holds up no stage of the network's own change, and yet keeps it from being Ready",
		func(outcome rollout.Outcome, reason string) {
			c.refuses[web.ID] = outcome
			c.commit(web, agent("2"), tunnel("b"))
			c.run(3 * deadline)
			Expect(c.set()).To(Equal(first.With(agent("2"), tunnel("b"))))
			Expect(c.reason()).To(Equal(reason))
			Expect(c.state.Findings.Applied).To(BeFalse())

			By("holding up no later commit either")
			c.commit(web, agent("2"), tunnel("b"), global)
			c.run(0)
			Expect(c.state.Phase).To(Equal(state.Steady))
		},
		Entry("if it is rejected", rollout.Rejected, v1alpha1.ReasonApplyFailed),
		Entry("if it hangs", rollout.Hanging, v1alpha1.ReasonProgressing),
	)

	It("that is to replace a cluster-wide one keeps that, also when a later commit changes the network", func() {
		c = running(global)
		c.refuses[web.ID] = rollout.Rejected
		c.commit(web)
		c.run(0)
		c.commit(web, agent("2"))
		c.run(3 * deadline)
		Expect(c.holds(global)).To(BeTrue())
	})

	DescribeTable("that is rejected has its commit rolled back",
		func(with manifest.Object) {
			c.refuses[web.ID] = rollout.Rejected
			c.commit(web, with)
			c.run(deadline)
			Expect(c.reason()).To(Equal(v1alpha1.ReasonRolledBack))
			Expect(c.set()).To(Equal(first))
		},
		Entry("if that holds only policies", policy("shop", "deny", "1")),
		Entry("if a cluster-wide policy may rely on it", global),
	)
})

var _ = Describe("A state from a backup", func() {
	var c *controller
	var newest manifest.Set

	BeforeEach(func() {
		c = running(web)
		backup := c.stored
		c.commit(agent("2"), tunnel("b"))
		c.run(time.Hour)
		c.stored, c.log, newest = backup, nil, c.set()
		c.restart()
	})

	DescribeTable("takes the cluster nowhere, with Git down or up",
		func(evidence string) {
			source := c.source
			c.restored, c.source = evidence, rollout.Source{}
			c.run(time.Hour)
			Expect(c.state.Phase).To(Equal(state.Outdated))
			c.freeze()
			c.source, c.spec.Delay = source, time.Hour
			c.run(0)
			Expect(c.reason()).To(Equal(v1alpha1.ReasonSucceeded))
			Expect(c.log).To(BeEmpty())
		},
		Entry("if its serial shows it", "status has seen a later one"),
		Entry("if only the objects show it", ""),
	)

	It("is no way round an approval", func() {
		c.commitSet(first.With(web))
		c.run(time.Hour)
		Expect(c.reason()).To(Equal(v1alpha1.ReasonApprovalRequired))
		Expect(c.log).To(BeEmpty())
	})

	It("is not what a failed commit is rolled back to", func() {
		c.commit(agent(missing), tunnel("b"))
		c.run(2 * deadline)
		Expect(c.reason()).To(Equal(v1alpha1.ReasonRolledBack))
		Expect(c.set()).To(Equal(newest))
	})
})

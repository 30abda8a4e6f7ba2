package rollout_test

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/calico-gitops/calico-gitops/api/probe"
	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/rollout/state"
)

const (
	// watchTime is how long the probes watch each stage, and tolerance how much longer a switch may lose packets.
	watchTime = 10 * time.Second
	tolerance = 4 * time.Second
)

func (c *controller) connected() string { return c.state.Findings.Connectivity.Reason }

func (c *controller) expectReady(reason, message string) {
	GinkgoHelper()
	Expect(c.ready()).To(And(HaveField("Reason", reason), HaveField("Message", ContainSubstring(message))))
}

var _ = Describe("With probes", func() {
	var c *controller

	BeforeEach(func() { c = running().withProbes() })

	It("a rollout is verified, and they run only for it and two minutes more", func() {
		c.run(time.Hour)
		Expect(c.running).To(BeNil())
		c.commit(config("2"))
		c.run(0)
		Expect(c.running).To(BeNil(), "a safe change")

		c.commit(config("2"), helper("2"))
		c.run(watchTime - time.Second)
		c.expectReady(v1alpha1.ReasonProgressing, "rolling out")
		c.run(time.Second)
		Expect([]string{c.reason(), c.connected()}).To(HaveEach(v1alpha1.ReasonSucceeded))
		Expect(c.running.RawSockets).To(BeFalse())
		c.run(2 * time.Minute)
		Expect(c.running).To(BeNil())
		Expect(c.stored.Probing).To(BeNil())
		Expect(c.connected()).To(Equal(v1alpha1.ReasonNotProbing))
	})

	It("a first install waits for none, and is looked at afterwards", func() {
		c = newController(smallCNI{}).withProbes()
		c.cutsPods = tunnel("a")
		c.commit()
		c.run(0)
		Expect(c.state.Phase).To(Equal(state.Steady))
		Expect(c.connected()).To(Equal(v1alpha1.ReasonChecksFailing))
	})

	DescribeTable("a loss is rolled back without waiting for the deadline", func(cause func(), takes time.Duration, message string) {
		cause()
		start := c.now
		c.runTo(state.RollingBack)
		Expect(c.now.Sub(start)).To(Equal(takes))
		c.run(time.Minute)
		c.expectReady(v1alpha1.ReasonRolledBack, message)
		Expect(c.set()).To(Equal(first))
		Expect(c.connected()).To(Equal(v1alpha1.ReasonSucceeded))
	},
		Entry("on a canary", func() { c.commit(agent(deaf)) }, time.Duration(0), "node-1 to node-2 (PodTCP, PodUDP: no answer)"),
		Entry("after a switch", func() { c.cutsPods = tunnel("b"); c.commit(tunnel("b")) }, watchTime+tolerance, "node-1 to node-2"),
		Entry("of DNS", func() { c.cutsDNS = global; c.commit(global, helper("2")) }, time.Duration(0), "if the cut is meant"),
		Entry("of new pods", func() { c.cutsNewPods = helper("2"); c.commit(helper("2")) }, watchTime+time.Minute, "to a new pod"),
		Entry("of a safe change, if they always run", func() { c.spec.Probes.Always, c.cutsPods = true, config("2"); c.commit(config("2")) }, time.Duration(0), "lost"),
	)

	It("a switch may lose packets for a moment", func() {
		c.cutsPods = tunnel("b")
		c.commit(tunnel("b"))
		c.runUntil(time.Hour, func() bool { return c.has(tunnel("b")) })
		c.run(tolerance - time.Second)
		c.cutsPods.Hash = ""
		c.run(time.Minute)
		Expect(c.phases).To(HaveExactElements(state.RollingOut, state.Steady))
	})

	It("an expectation lets a cut of DNS through, also after its rollback", func() {
		c.cutsDNS = global
		c.commit(global, helper("2"))
		c.run(time.Minute)
		c.commit(global, helper("2"))
		c.source.Commit.Render.Settings.Traffic = &v1alpha1.Traffic{Expect: []v1alpha1.Expectation{
			{From: "*/*", To: "kube-system/k8s-app=kube-dns", Port: "53/UDP", Verdict: v1alpha1.VerdictDeny}}}
		c.run(time.Minute)
		Expect(c.reason()).To(Equal(v1alpha1.ReasonSucceeded))
		Expect(c.has(global)).To(BeTrue())
	})

	It("what failed before the change does not count against it, and is reported", func() {
		c.cutsPods = tunnel("a")
		c.commit(agent("2"))
		c.run(time.Minute)
		Expect(c.reason()).To(Equal(v1alpha1.ReasonSucceeded))
		Expect(c.connected()).To(Equal(v1alpha1.ReasonChecksFailing))
	})

	It("a node that dies, with the name server, is no outage", func() {
		c.commit(helper("2"))
		c.runTo(state.RollingOut)
		c.frozen["node-3"] = true
		c.run(time.Minute)
		c.expectReady(v1alpha1.ReasonWaitingForCondition, "node-3 (its probes do not answer)")
		Expect(c.connected()).To(Equal(v1alpha1.ReasonProbesUnavailable))
		clear(c.frozen)
		c.run(time.Minute)
		Expect(c.phases).To(HaveExactElements(state.RollingOut, state.Steady))
	})

	DescribeTable("that cannot be scheduled, the gate is closed and says so", func(when state.Phase, wayOut func()) {
		c.commit(helper("2"))
		c.runUntil(0, func() bool { return c.state.Phase == when })
		c.full["node-2"] = true
		c.run(2 * deadline)
		c.expectReady(v1alpha1.ReasonWaitingForCondition, "node-2 (no room to schedule)")
		Expect(c.ready().Stalled()).To(BeTrue())
		Expect(c.state.Phase).To(Equal(when))
		wayOut()
		c.run(time.Minute)
		Expect(c.reason()).To(Equal(v1alpha1.ReasonSucceeded))
	},
		Entry("before the change, until there is room", state.Steady, func() { clear(c.full) }),
		Entry("before the change, until the node is dead", state.Steady, func() { c.dead["node-2"] = true }),
		Entry("after it, until they are turned off", state.RollingOut, func() { c.spec.Probes.Enabled = false }),
	)

	It("that cannot be scheduled, a revert still gets through", func() {
		c.commit(helper("2"))
		c.run(time.Hour)
		c.full["node-2"] = true
		c.commit()
		c.run(15 * time.Second)
		Expect(c.has(helper("1"))).To(BeTrue())
	})

	It("a blocked path holds the commit until it opens, and needs raw sockets only for so long", func() {
		c.blocked[probe.NodeUDP] = true
		c.commit(tunnel("b"))
		c.run(time.Hour)
		c.expectReady(v1alpha1.ReasonPreflightFailed, "does not carry UDP 4790 (a tunnel) from node-2 to node-1")
		Expect(c.log).To(BeEmpty())
		Expect(c.running.RawSockets).To(BeTrue())
		Expect(c.connected()).To(Equal(v1alpha1.ReasonSucceeded), "nothing is broken")
		clear(c.blocked)
		c.spec.Probes.Always = true
		c.run(time.Hour)
		Expect(c.reason()).To(Equal(v1alpha1.ReasonSucceeded))
		Expect(c.running).To(And(HaveField("RawSockets", false), HaveField("Assignments", HaveEach(HaveField("Relaxed", true)))))
	})

	It("a path that closes before the switch has the rollout taken back, and moves no traffic", func() {
		c.commit(agent("2"), tunnel("b"))
		c.runTo(state.RollingOut)
		c.blocked[probe.NodeUDP] = true
		c.run(time.Minute)
		c.expectReady(v1alpha1.ReasonRolledBack, "UDP 4790")
		Expect(c.log).NotTo(ContainElement("write pods"))
	})

	DescribeTable("a stage that adds BGP sessions", func(prepare func(), takes time.Duration) {
		c.noSessions = true
		c.commit(tunnel("peered"))
		c.run(time.Hour)
		c.expectReady(v1alpha1.ReasonWaitingForCondition, "a session of node-1")
		prepare()
		start := c.now
		c.runUntil(time.Hour, func() bool { return c.has(tunnel("peered")) })
		Expect(c.now.Sub(start)).To(Equal(takes))
	},
		Entry("waits for them", func() { c.noSessions = false }, watchTime),
		Entry("waits for its time if they are not to be watched", func() { c.spec.Probes.Skip = []probe.Kind{probe.BGPSessions} }, 3*watchTime),
	)

	DescribeTable("what cannot be undone halts where it is", func(canaries int, stage string) {
		c.spec.HaltOnFailure, c.spec.Canary.Nodes = true, canaries
		c.commit(agent(deaf))
		c.runUntil(time.Hour, func() bool { return len(c.deafNodes()) > 0 })
		// Kubernetes takes longer over a pod than the probes over a loss.
		for range 20 {
			c.step()
			c.serve(always)
		}
		c.restart()
		c.run(3 * deadline)
		c.expectReady(v1alpha1.ReasonHalted, "lost connections: node-1 to")
		Expect(c.deafNodes()).To(HaveExactElements("node-1"))
		Expect(c.state.Rollout.Stage().Name).To(Equal(stage))

		By("going back once it may")
		c.spec.HaltOnFailure = false
		c.run(time.Minute)
		Expect(c.set()).To(Equal(first))
		Expect(c.deafNodes()).To(BeEmpty())
	},
		Entry("on the canary", 1, "canary-nodes"),
		Entry("in mid-roll", 0, state.PausedStage),
	)

	DescribeTable("a later commit is judged by what passed before the one that it replaces", func(later manifest.Object, reason string) {
		c.spec.HaltOnFailure, c.cutsPods = true, config("2")
		c.commit(config("2"), helper("2"))
		c.runTo(state.Halted)
		c.commit(config("2"), helper("2"))
		c.commitSet(c.source.Commit.Render.Objects.With(later))
		c.run(time.Hour)
		Expect(c.reason()).To(Equal(reason))
	},
		Entry("and fails if it restores nothing", helper("3"), v1alpha1.ReasonHalted),
		Entry("and passes if it does", config("3"), v1alpha1.ReasonSucceeded),
	)

	It("Ready is not True while a check fails that has passed, also after a restart or with silent probes", func() {
		c.commit(helper("2"))
		c.run(time.Minute)
		c.cutsPods = helper("2")
		c.run(time.Hour)
		c.expectReady(v1alpha1.ReasonConnectionLost, "node-1 to node-2")

		isReady := func() bool { return c.reason() == v1alpha1.ReasonSucceeded }
		c.restart()
		Expect(c.runUntil(time.Hour, isReady)).To(BeFalse())
		c.frozen["node-1"], c.full["node-2"], c.full["node-3"] = true, true, true
		Expect(c.runUntil(24*time.Hour, isReady)).To(BeFalse())

		clear(c.frozen)
		clear(c.full)
		c.cutsPods.Hash = ""
		Expect(c.runUntil(0, isReady)).To(BeTrue())
		Expect(c.phases).To(HaveExactElements(state.RollingOut, state.Steady))
	})

	It("a failure that a silent node keeps from being confirmed ends in Stalled", func() {
		c.commit(helper("2"))
		c.run(time.Minute)
		c.frozen["node-1"] = true
		c.run(time.Hour)
		c.expectReady(v1alpha1.ReasonWaitingForCondition, "node-1 (its probes do not answer)")
		Expect(c.ready().Stalled()).To(BeTrue())
	})

	It("a rollback ends even if it restores nothing, and Connected goes on saying so", func() {
		c.commit(helper("2"))
		c.runTo(state.RollingOut)
		c.cutsPods = tunnel("a")
		c.run(deadline)
		Expect(c.phases).To(HaveExactElements(state.RollingOut, state.RollingBack, state.Steady))
		Expect(c.connected()).To(Equal(v1alpha1.ReasonConnectionLost))
	})
})

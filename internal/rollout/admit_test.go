package rollout_test

import (
	"errors"
	"fmt"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/rollout"
	"github.com/calico-gitops/calico-gitops/internal/rollout/state"
)

func dryRunEnds(outcome rollout.Outcome) func(*controller) {
	return func(c *controller) {
		c.refuses[agent("").ID], c.refusesDryRun = outcome, true
		c.commit(agent("2"))
	}
}

var _ = DescribeTable("A commit that is held writes nothing, and drift is still repaired",
	func(cause func(*controller), reason, message string) {
		c := running()
		cause(c)
		c.edited[config("").ID] = true
		c.run(time.Minute)
		Expect(c.ready()).To(And(HaveField("Reason", reason), HaveField("Message", ContainSubstring(message))))
		Expect(c.log).To(HaveExactElements("write config"))
		Expect(c.stored.Target.Objects).To(Equal(first))
	},
	Entry("if it is invalid", func(c *controller) { c.source.Commit = &rollout.Commit{Err: errors.New("bad YAML")} }, v1alpha1.ReasonInvalidConfig, "bad YAML"),
	Entry("if it is forbidden", func(c *controller) { c.commit(tunnel("forbidden")) }, v1alpha1.ReasonForbiddenChange, "tunnel"),
	Entry("if it makes the planner panic", func(c *controller) { c.commit(tunnel("panics")) }, v1alpha1.ReasonPreflightFailed, "a planted fault"),
	Entry("if the cluster cannot take it", func(c *controller) { c.commit(config("overlaps")) }, v1alpha1.ReasonPreflightFailed, "overlaps a node"),
	Entry("if it lacks an approval", func(c *controller) { c.commitSet(first.With(tunnel("b"))) }, v1alpha1.ReasonApprovalRequired, "add tunnel"),
	Entry("during its delay", func(c *controller) { c.spec.Delay = time.Hour; c.commit(config("2")) }, v1alpha1.ReasonDelayed, "01:00:00"),
	Entry("in a freeze", func(c *controller) { c.freeze(); c.commit(agent("2")) }, v1alpha1.ReasonOutsideWindow, "2030-01-02"),
	Entry("if the windows cannot be read", func(c *controller) { c.spec.WindowsErr = errors.New("Mars"); c.commit(agent("2")) }, v1alpha1.ReasonInvalidSpec, "Mars"),
	Entry("if its dry run is refused", dryRunEnds(rollout.Rejected), v1alpha1.ReasonPreflightFailed, "agent is refused"),
	Entry("while its dry run hangs", dryRunEnds(rollout.Hanging), v1alpha1.ReasonProgressing, "dry run"),
	Entry("if its dry run fails", dryRunEnds(rollout.Failed), v1alpha1.ReasonApplyFailed, "no answer"),
	Entry("if it cannot be stored", func(c *controller) { c.storeErr = errors.New("full"); c.commit(agent("2")) }, v1alpha1.ReasonApplyFailed, "full"),
	Entry("if Git has failed since, as it may have been withdrawn", func(c *controller) {
		c.commit(agent("2"))
		c.source.Failure = &rollout.Condition{Reason: v1alpha1.ReasonGitUnavailable, Message: "502"}
	}, v1alpha1.ReasonGitUnavailable, "502"),
)

var _ = Describe("A commit", func() {
	var c *controller

	BeforeEach(func() { c = running() })

	It("is written in the order of its kinds, and pruned in reverse once that is done", func() {
		c = running(policy("", "old", "1"), object("v1", "Service", "net", "service", "1"))
		c.commit(helper("2"), agent("2"), config("2"), policy("", "new", "1"))
		c.run(0)
		Expect(c.log).To(HaveExactElements("write config", "write new", "write agent", "write helper", "delete old", "delete service"))
	})

	It("writes a network set before the policies that may select it, and prunes one after them", func() {
		set := func(name string) manifest.Object {
			o := object(manifest.CalicoGroup+"/v1", "GlobalNetworkSet", "", name, "1")
			o.Own = true
			return o
		}
		c = running(policy("", "old", "1"), set("old-set"))
		c.commit(policy("", "new", "1"), set("new-set"))
		c.run(0)
		Expect(c.log).To(HaveExactElements("write new-set", "write new", "delete old", "delete old-set"))
	})

	It("starts by itself when its window opens", func() {
		c.freeze()
		c.commit(agent("2"))
		c.run(24 * time.Hour)
		Expect(c.set()).To(Equal(first.With(agent("2"))))
	})

	It("starts after its delay only once Git has been asked again, and keeps that delay through a restart", func() {
		c.spec.Delay = time.Hour
		c.commit(config("2"))
		c.run(59 * time.Minute)
		c.restart()
		Expect(c.runUntil(time.Minute, func() bool {
			_, polls := effectOf[rollout.Poll](c.effects)
			return polls
		})).To(BeTrue())
		Expect(c.log).To(BeEmpty())
		c.run(0)
		Expect(c.log).To(HaveExactElements("write config"))
	})

	It("waits for no window if it is safe, or is the first", func() {
		c.freeze()
		c.commit(config("2"))
		c.run(0)
		Expect(c.reason()).To(Equal(v1alpha1.ReasonSucceeded))

		c = newController(smallCNI{})
		c.freeze()
		c.spec.Delay = time.Hour
		c.commit()
		c.run(0)
		Expect(c.reason()).To(Equal(v1alpha1.ReasonSucceeded))
	})

	It("takes its dry run's answer however late it looks", func() {
		c.commit(agent("2"))
		c.step()
		c.serve(always)
		c.now = c.now.Add(time.Hour)
		c.step()
		Expect(c.state.Phase).To(Equal(state.RollingOut))
	})

	It("is not refused for an object that was stuck before it", func() {
		c.refuses[helper("").ID] = rollout.Rejected
		c.commit(helper("2"))
		c.run(0)
		c.refusesDryRun = true
		c.commit(helper("2"), config("2"))
		c.run(0)
		Expect(c.holds(config("2"))).To(BeTrue())
	})

	It("that was rolled back is tried again only for what may be a fix, or on request", func() {
		c.commit(agent(missing))
		c.run(2 * deadline)
		c.log = nil
		c.commit(agent(missing), policy("shop", "web", "1"))
		c.run(0)
		Expect(c.reason()).To(Equal(v1alpha1.ReasonRolledBack))
		Expect(c.log).To(BeEmpty())
		c.spec.Retry, c.spec.Delay = "now", time.Hour
		c.run(0)
		Expect(c.holds(agent(missing))).To(BeTrue())
	})

	It("with the files that run is not applied, though a newer release renders them differently", func() {
		c.source.Commit.Render.Objects = first.With(agent("newer"))
		c.run(0)
		Expect(c.state.Findings.Admission.NewerBase).To(BeTrue())
		Expect(c.log).To(BeEmpty())
	})

	It("that changes the MTU has the time noted", func() {
		c.commit(config("jumbo"), agent("2"))
		c.run(0)
		Expect(c.stored.MTUChangedAt).To(Equal(c.now))
	})

	It("joins a history of the last ten renders", func() {
		for i := range 12 {
			c.commit(config(fmt.Sprint("edition-", i)))
			c.run(0)
		}
		Expect(c.stored.History).To(HaveLen(10))
		Expect(c.stored.History[0].Objects).To(Equal(first.With(config("edition-11"))))
		Expect(c.stored.History[9].Objects).To(Equal(first.With(config("edition-2"))))
	})

	It("stops where it is when suspended, and the time does not count against it", func() {
		c.commit(config("2"), agent(missing))
		c.runUntil(0, func() bool { return len(c.log) == 1 })
		c.spec.Suspend = true
		c.run(2 * deadline)
		Expect(c.log).To(HaveExactElements("write config"))
		c.spec.Suspend = false
		c.run(deadline - time.Second)
		Expect(c.state.Phase).To(Equal(state.RollingOut))
	})
})

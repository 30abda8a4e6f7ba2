package rollout_test

import (
	"errors"
	"fmt"
	"slices"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/rollout"
	"github.com/calico-gitops/calico-gitops/internal/rollout/state"
)

// in returns a controller that has come to a phase, and would stay there if no time passed.
func in(phase state.Phase) *controller {
	GinkgoHelper()
	if phase == state.Empty {
		c := newController(smallCNI{})
		c.run(0)
		return c
	}
	c := running()
	switch phase {
	case state.Outdated:
		c.source, c.restored = rollout.Source{}, "a test says so"
	case state.RollingOut, state.Halted:
		c.spec.HaltOnFailure = phase == state.Halted
		c.breaksAgent = config("2")
		c.commit(config("2"), helper("2"))
	case state.RollingBack, state.RollbackHalted:
		c.commit(agent(missing))
		c.run(0)
		c.refuses[agent("").ID] = rollout.Rejected
	}
	c.runTo(phase)
	c.run(0)
	Expect(c.state.Phase).To(Equal(phase))
	c.phases = nil
	return c
}

type transition struct {
	from, to state.Phase
	when     string
	cause    func(*controller)
	// after is how long it takes.
	after time.Duration
}

func commitsAFix(c *controller) {
	clear(c.refuses)
	c.commit(agent("fixed"))
}

func restoresABackup(c *controller) {
	c.restored = "a test says so"
	c.restart()
}

func asksToGoBack(c *controller) {
	c.commit(config("2"))
	c.run(0)
	c.phases = nil
	c.askForRollback("")
}

func acceptsWrites(c *controller) { clear(c.refuses) }

func waits(*controller) {}

// transitions lists every change of phase that there is. The random walk fails on any other.
var transitions = []transition{
	{state.Empty, state.RollingOut, "the first commit arrives", func(c *controller) { c.commit() }, 0},
	{state.Steady, state.RollingOut, "a commit changes the render", commitsAFix, 0},
	{state.Steady, state.RollingBack, "a person asks for it", asksToGoBack, 0},
	{state.Steady, state.Outdated, "the state is from a backup", restoresABackup, 0},
	{state.Steady, state.Outdated, "our field manager has written another version", func(c *controller) { c.write(agent("9")) }, 0},
	{state.RollingOut, state.Steady, "the last stage passes its gates", func(c *controller) { c.breaksAgent.Hash = "" }, 0},
	{state.RollingOut, state.RollingBack, "the pods do not advance", waits, deadline},
	{state.RollingOut, state.Halted, "it fails, and onFailure is Halt", func(c *controller) { c.spec.HaltOnFailure = true }, deadline},
	{state.RollingOut, state.Halted, "it fails, and cannot be undone", func(c *controller) { c.commit(config("2"), agent(oneWay)) }, deadline},
	{state.RollingOut, state.Outdated, "the state is from a backup", restoresABackup, 0},
	{state.Halted, state.RollingOut, "a fix is committed", commitsAFix, 0},
	{state.Halted, state.Steady, "the pods recover", func(c *controller) { c.breaksAgent.Hash = "" }, 0},
	{state.Halted, state.RollingBack, "a rollback has become possible", func(c *controller) { c.spec.HaltOnFailure = false }, 0},
	{state.Halted, state.Outdated, "the state is from a backup", restoresABackup, 0},
	{state.RollingBack, state.Steady, "the last stage passes its gates", acceptsWrites, 0},
	{state.RollingBack, state.RollbackHalted, "it fails too", waits, deadline},
	{state.RollingBack, state.RollingOut, "a fix is committed", func(c *controller) { c.commit(agent("fixed")) }, 0},
	{state.RollingBack, state.Outdated, "the state is from a backup", restoresABackup, 0},
	{state.RollbackHalted, state.RollingBack, "its write is accepted", acceptsWrites, 0},
	{state.RollbackHalted, state.Steady, "its pods recover", recoversAfterAHalt, 0},
	{state.RollbackHalted, state.RollingOut, "a fix is committed", func(c *controller) { c.commit(agent("fixed")) }, 0},
	{state.RollbackHalted, state.Outdated, "the state is from a backup", restoresABackup, 0},
	{state.Outdated, state.RollingOut, "a commit has been planned against the live objects", commitsAFix, 0},
}

func recoversAfterAHalt(c *controller) {
	clear(c.refuses)
	c.breaksAgent = agent("1")
	c.run(2 * deadline)
	Expect(c.state.Phase).To(Equal(state.RollbackHalted))
	c.phases, c.breaksAgent.Hash = nil, ""
}

func isTransition(from, to state.Phase) bool {
	return slices.ContainsFunc(transitions, func(t transition) bool { return t.from == from && t.to == to })
}

var _ = Describe("The phase", func() {
	for _, t := range transitions {
		It(fmt.Sprintf("goes from %q to %q when %s", t.from, t.to, t.when), func() {
			c := in(t.from)
			t.cause(c)
			start := c.now
			Expect(c.runUntil(time.Hour, func() bool { return len(c.phases) > 0 })).To(BeTrue())
			Expect(c.phases).To(HaveExactElements(t.to))
			Expect(c.now.Sub(start)).To(Equal(t.after))
			Expect(c.stored.Phase).To(Equal(t.to), "a move is stored by the step that makes it")
		})
	}

	for _, phase := range state.Phases {
		DescribeTable(fmt.Sprintf("stays %q, whatever is committed and however long,", phase),
			func(fault func(*controller), reasons ...string) {
				c := in(phase)
				fault(c)
				c.commit(agent("fixed"))
				c.run(3 * deadline)
				Expect(c.phases).To(BeEmpty())
				Expect(c.reason()).To(BeElementOf(reasons))
			},
			Entry("while suspended", func(c *controller) { c.spec.Suspend = true }, v1alpha1.ReasonSuspended),
			Entry("while the state cannot be stored", func(c *controller) { c.storeErr = errors.New("no") },
				v1alpha1.ReasonApplyFailed, v1alpha1.ReasonHalted, v1alpha1.ReasonRollingBack),
			Entry("while the cluster cannot be read", func(c *controller) { c.clusterErr = errors.New("no") },
				v1alpha1.ReasonApplyFailed, v1alpha1.ReasonHalted, v1alpha1.ReasonRollingBack),
			Entry("while the state is in a newer format", func(c *controller) { c.loadErr = state.ErrNewerFormat }, v1alpha1.ReasonStateUnreadable),
		)

		It(fmt.Sprintf("is still %q after a restart", phase), func() {
			c := in(phase)
			reason := c.reason()
			c.restart()
			c.run(0)
			Expect(c.phases).To(BeEmpty())
			Expect(c.reason()).To(Equal(reason))
		})
	}
})

var _ = It("A step depends on its arguments alone, and changes none of them", func() {
	c, other := running(), running(policy("shop", "web", "1"))
	c.commit(agent(missing), tunnel("b"), policy("shop", "db", "1"))
	other.commit(helper("2"))
	Expect(c.runUntil(time.Hour, func() bool {
		before, obs := fmt.Sprintf("%v %v", c.state.State, c.state.Rollout), c.observation()
		next, effects := c.machine.Step(c.state, c.spec, obs, c.now)
		other.step()
		other.serve(always)
		again, sameEffects := c.machine.Step(c.state, c.spec, obs, c.now)
		Expect([]any{again, sameEffects}).To(Equal([]any{next, effects}))
		Expect(fmt.Sprintf("%v %v", c.state.State, c.state.Rollout)).To(Equal(before))
		return c.reason() == v1alpha1.ReasonRolledBack
	})).To(BeTrue())
})

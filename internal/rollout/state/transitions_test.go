package state

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/plan"
)

func typha(image string) manifest.Object { return object("apps/v1", "Deployment", "typha", image) }
func config(text string) manifest.Object { return object("v1", "ConfigMap", "config", text) }

func begin(s State, revision string, risk plan.Risk, objects ...manifest.Object) State {
	set := manifest.NewSet(objects...)
	return s.Begin(Change{
		Target: Render{Revision: revision, Inputs: "inputs of " + revision, Objects: set}, Old: s.InForce(),
		Plan: plan.Plan{Changes: []plan.Change{{Risk: risk}}, Stages: []plan.Stage{{Objects: set}}},
	})
}

func running(objects ...manifest.Object) State {
	s := begin(State{}, "first", plan.Rolling, objects...)
	return s.RecordWritten(manifest.Changed(nil, s.InForce())...).Advance()
}

func rollBack(s State, culprits ...manifest.ID) State {
	return s.RollBack([]plan.Stage{{Objects: s.Healthy.Objects}}, "cause", culprits, Conditions{})
}

var _ = Describe("A rollout", func() {
	It("records the union of old and new objects, and what is yet to be written", func() {
		s := begin(running(node("1"), config("1")), "second", plan.Rolling, node("2"), typha("1"))
		Expect(s.Inventory).To(HaveExactElements(HaveField("State", Written), HaveField("State", Changing), HaveField("State", Intended)))
		written, pending, stale := s.Split()
		Expect(written).To(BeEmpty())
		Expect(pending).To(Equal(s.InForce()))
		Expect(stale).To(HaveExactElements(HaveField("Name", "config")))
	})

	It("writes an object again when a half-written change is reverted", func() {
		s := begin(running(node("1")), "second", plan.Rolling, node("2"))
		Expect(begin(s, "revert", plan.Rolling, node("1")).Item(node("").ID).State).To(Equal(Changing))
	})

	It("goes back from a half-written stage from what is known to have landed, and checks the rest", func() {
		added := object("v1", "Service", "added", "")
		s := begin(running(node("1"), typha("1"), config("1")), "second", plan.Rolling, node("2"), typha("2"), config("2"), added)
		s = s.RecordWritten(node("").ID).Landed()
		Expect(s.InForce()).To(Equal(manifest.NewSet(node("2"), typha("1"), config("1"))))
		_, pending, stale := rollBack(s, typha("").ID).Split()
		Expect(pending).To(Equal(manifest.NewSet(node("1"), typha("1"), config("1"))))
		Expect(stale).To(HaveExactElements(And(HaveField("ID", added.ID), HaveField("State", Intended))))
	})

	It("goes back no further than the last safe commit, though a pod was unready all along", func() {
		s := begin(running(node("1")), "safe", plan.Safe, node("1"), config("1")).Advance()
		Expect(s.Healthy.Revision).To(Equal("safe"))
	})

	It("can go back to an object as it found it, also if a later commit took it over", func() {
		s := begin(running(node("1")), "second", plan.Rolling, node("2"))
		target := manifest.NewSet(node("2"), config("ours"))
		s = s.Begin(Change{Target: Render{Objects: target}, Old: s.InForce().With(config("theirs")), Plan: plan.Plan{Stages: []plan.Stage{{Objects: target}}}})
		Expect([]manifest.Set{s.Healthy.Objects, s.Rollout.Origin}).To(HaveEach(manifest.NewSet(node("1"), config("theirs"))))
	})

	It("does not take the files of a newer base that failed for those that run", func() {
		s := rollBack(begin(running(node("1")).Retry("now", "digest"), "first", plan.Rolling, node("newer")))
		Expect(s.Target.Inputs).NotTo(Equal(s.Failed.Inputs))
	})

	DescribeTable("that was rolled back is tried again only for what may be a fix",
		func(repeats bool, objects ...manifest.Object) {
			healthy := running(node("1"), typha("1"), config("1"))
			s := rollBack(begin(healthy, "bad", plan.Rolling, node("bad"), typha("2"), config("2")), node("").ID)
			Expect(s.Target).To(Equal(healthy.Target))
			Expect(s.Failed.Repeats("other inputs", manifest.NewSet(objects...))).To(Equal(repeats))
		},
		Entry("the same render", true, node("bad"), typha("2"), config("2")),
		Entry("another object", true, node("bad"), typha("2"), config("2"), object("v1", "Service", "new", "")),
		Entry("a change to a workload that came up", true, node("bad"), typha("3"), config("2")),
		Entry("a change to the workload that failed", false, node("fixed"), typha("2"), config("2")),
		Entry("a change to a setting that came with it", false, node("bad"), typha("2"), config("1")),
	)
})

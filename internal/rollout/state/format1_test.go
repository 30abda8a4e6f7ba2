package state

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/plan"
)

var (
	writtenGate = Gate{Kind: GateWritten}
	healthyGate = Gate{Kind: GateHealthy}
)

func settledGate(d time.Duration) Gate { return Gate{Kind: GateSettled, Duration: d} }

func requirementGate(r plan.Requirement) Gate { return Gate{Kind: GateRequirement, Requirement: r} }

func gatesOf(s State) [][]Gate {
	var gates [][]Gate
	for _, stage := range s.Rollout.Stages {
		gates = append(gates, stage.Gates)
	}
	return gates
}

func mustOpen(sh *shelf) State {
	GinkgoHelper()
	s, err := sh.open()
	Expect(err).NotTo(HaveOccurred())
	return s
}

var _ = Describe("Format 1", func() {
	It("opens as it was first written", func() {
		things, id := crd("schema"), node("").ID
		first := Render{Revision: "first", Inputs: "inputs of first", Objects: manifest.NewSet(things, node("1"), ownConfig())}
		second := Render{Revision: "second", Inputs: "inputs of second", Objects: manifest.NewSet(things, node("2"), scaledTypha())}
		restarted := Gate{Kind: GateRestarted, Workloads: []manifest.ID{id, scaledTypha().ID}}
		Expect(sampleShelf("format-1").open()).To(Equal(State{
			Phase: RollbackHalted, Target: second, Healthy: first, History: []Render{first},
			Inventory: []Item{itemOf(things, Written), itemOf(ownConfig(), Written), itemOf(node(""), Changing), itemOf(scaledTypha(), Intended)},
			Rollout: &Rollout{
				Origin: first.Objects,
				Stages: []Stage{
					{
						Name: "stage-0", Objects: manifest.NewSet(things, node("1"), scaledTypha()),
						Gates: []Gate{writtenGate, restarted, requirementGate(plan.NodeRoutes), settledGate(time.Second)},
					},
					{Name: "stage-1", Objects: second.Objects, Gates: []Gate{writtenGate, healthyGate, settledGate(time.Second)}},
				},
				RolloutProgress: RolloutProgress{
					Current: 1, Risk: plan.Disruptive, Restarts: []manifest.ID{id},
					Undo: true, SkipsApplications: true, Excused: []string{"dead"}, HaltReason: "why",
					UnhealthyAtStart: []manifest.ID{id, scaledTypha().ID},
				},
			},
			Notes: Notes{
				Failed: &Failure{Revision: "bad", Inputs: "inputs", Cause: "cause", Suspects: []Suspect{{ID: ownConfig().ID, Hash: ownConfig().Hash}}},
				Seen:   &Seen{Digest: "digest", At: then}, HandledRetry: "retry", MTUChangedAt: then,
			},
		}))
	})

	DescribeTable("gets its gates",
		func(rollout string, want ...[]Gate) {
			Expect(gatesOf(mustOpen(format1Shelf(`{"rollout":` + rollout + `}`)))).To(Equal(want))
		},
		Entry("a safe commit waits only for its writes", `{"stages":[{}]}`, []Gate{writtenGate}),
		Entry("an unknown requirement still holds the rollout", `{"gated":true,"stages":[{},{"requires":"Later"}]}`,
			[]Gate{writtenGate, healthyGate, requirementGate("Later")}, []Gate{writtenGate, healthyGate}),
	)

	It("takes a render that was seen at no time for one that skips the delay", func() {
		Expect(format1Shelf(`{"seen":{"digest":"d","at":"0001-01-01T00:00:00Z"}}`).open()).
			To(Equal(State{Notes: Notes{Seen: &Seen{Digest: "d", SkipDelay: true}}}))
	})
})

// The samples in testdata/released-1 are the Secret's keys as the binary of commit 2dec63a wrote them. A spec on that
// commit's test/harness, with two nodes and generated CRDs, took it through these steps and copied the Secret at each:
// an install with IPIP; a commit under a delay of an hour; a calico-node that crashes, whose rollback was held, stalled
// and then let finish; another under onFailure: Halt; and an approved move to VXLAN. Never rewrite them.
var _ = DescribeTable("What the first release stored",
	func(dir string, phase Phase, check func(State)) {
		sh := sampleShelf("released-1/" + dir)
		s := mustOpen(sh)
		Expect(s.Phase).To(Equal(phase))
		Expect([]int{len(s.Target.Objects), len(s.Healthy.Objects), len(s.Inventory)}).To(HaveEach(67))
		Expect(s.History).To(Equal([]Render{s.Healthy}))
		for _, o := range s.InForce() {
			Expect(s.Owns(o.ID)).To(BeTrue())
			Expect(manifest.FromJSON(o.JSON)).To(And(HaveField("ID", o.ID), HaveField("Hash", o.Hash)))
		}
		check(s)

		By("saving it in the head alone")
		Expect(sh.save(s)).To(BeEmpty())
		sh.expectHolds(s)
	},
	Entry("at rest", "at-rest", Steady, func(s State) {
		Expect(s.Target).To(Equal(s.Healthy))
		Expect(s.Inventory).To(HaveEach(HaveField("State", Written)))
		Expect(s.Notes).To(BeZero())
	}),
	Entry("during a delay", "delayed", Steady, func(s State) {
		Expect(s.Seen).To(And(HaveField("At", Not(BeZero())), HaveField("SkipDelay", false)))
	}),
	Entry("in mid-migration", "migrating", RollingOut, func(s State) {
		Expect(s.Rollout).To(And(HaveField("Stage().Name", "prepare-nodes"), HaveField("Risk", plan.Disruptive), HaveField("Undo", false)))
		Expect(s.Rollout.Origin).To(Equal(s.Healthy.Objects))
		settle := settledGate(10 * time.Second)
		Expect(gatesOf(s)).To(Equal([][]Gate{
			{writtenGate, healthyGate, settle},
			{writtenGate, healthyGate},
			{writtenGate, healthyGate, requirementGate(plan.VXLANTunnels), settle},
			{writtenGate, healthyGate, settle},
			{writtenGate, healthyGate, requirementGate(plan.TunnelsReturned)},
			{writtenGate, healthyGate, requirementGate(plan.VXLANTunnels), settle},
			{writtenGate, healthyGate},
		}))
	}),
	Entry("halted", "halted", Halted, func(s State) {
		Expect(s.Rollout).To(And(HaveField("HaltReason", "spec.rollout.onFailure is Halt"), HaveField("Undo", false)))
	}),
	Entry("in a rollback", "rolling-back", RollingBack, func(s State) {
		Expect(s.Rollout).To(And(HaveField("Undo", true), HaveField("SkipsApplications", true), HaveField("ChecksHealth()", true)))
		Expect(s.InForce()).To(Equal(s.Healthy.Objects))
	}),
	Entry("in a rollback that has stalled", "rollback-halted", RollbackHalted, func(s State) {
		Expect(s.Rollout).To(And(HaveField("HaltReason", "the rollback has stalled too"), HaveField("Undo", true)))
	}),
	Entry("after a rollback", "rolled-back", Steady, func(s State) {
		Expect(s.Failed.Cause).To(ContainSubstring("CrashLoopBackOff"))
		Expect(s.Failed.Suspects).To(HaveExactElements(HaveField("Name", "calico-node")))
	}),
)

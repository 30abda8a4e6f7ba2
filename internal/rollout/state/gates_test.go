package state

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/calico-gitops/calico-gitops/internal/plan"
)

var _ = Describe("A stage's gates", func() {
	written, healthy := Gate{Kind: GateWritten}, Gate{Kind: GateHealthy}
	settled := func(d time.Duration) Gate { return Gate{Kind: GateSettled, Duration: d} }

	It("count its rest from when the next stage's requirement is met", func() {
		stages := withGates([]plan.Stage{{Settle: time.Minute}, {Requires: plan.VXLANTunnels}}, nil, checkEveryStage, Unverified)
		Expect(stages[0].Gates).To(HaveExactElements(written, healthy, Gate{Kind: GateRequirement, Requirement: plan.VXLANTunnels}, settled(time.Minute)))
	})

	DescribeTable("wait for a setting to take effect",
		func(verification Verification, want ...Gate) {
			Expect(withGates([]plan.Stage{{TakesEffectWithin: time.Minute}}, nil, checkEveryStage, verification)[0].Gates).To(Equal(want))
		},
		Entry("before the probes judge it", VerifyEveryStage, written, healthy, settled(time.Minute), Gate{Kind: GateConnected}),
		Entry("but not without probes", Unverified, written, healthy),
	)
})

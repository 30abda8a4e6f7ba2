package store_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/rollout/state"
	"github.com/calico-gitops/calico-gitops/internal/rollout/state/statetest"
)

var _ = DescribeTable("A large render is stored, and a small change to it writes little",
	func(build func() manifest.Set) {
		n, objects := newSpace(), build()
		Expect(state.CheckSize(objects)).To(Succeed())
		s := steady(state.State{}, objects)
		l := n.start(s)
		Expect(len(n.parts())).To(BeNumerically(">", 20))

		By("committing one policy")
		changed := statetest.Policy(0, 1)
		s = steady(s, statetest.Replace(objects, changed))
		l.save(s)
		Expect(l.takeRequests()).To(HaveExactElements("create part", "update head"))

		By("changing one inventory item")
		s = s.RecordMutated(map[manifest.ID][]string{changed.ID: {"spec.order"}})
		l.save(s)
		Expect(len(l.takeRequests())).To(BeNumerically("<=", 3))

		By("suspecting every object")
		s.Failed = &state.Failure{}
		for _, o := range objects {
			s.Failed.Suspects = append(s.Failed.Suspects, state.Suspect{ID: o.ID, Hash: o.Hash})
		}
		l.save(s)
		Expect(n.stored()).To(be(s))
	},
	Entry("50,000 policies", func() manifest.Set { return statetest.Policies(50_000, 0) }),
	Entry("1,000,000 addresses", func() manifest.Set { return statetest.AddressSets(20, 50_000).With(statetest.Policy(0, 0)) }),
)

package plan_test

import (
	"math/rand/v2"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/plan"
)

var _ = It("remembers of a set what reading it afresh gives, whatever callers do with the answer", func() {
	r := rand.New(rand.NewPCG(uint64(GinkgoRandomSeed()), 7))
	for range 20 {
		before, after := randomPair(r)
		for _, set := range []manifest.Set{before, after, before, after} {
			network := plan.Observe(set)
			Expect(network).To(Equal(plan.ObserveAfresh(set)))
			clear(network.Pools)
			clear(network.Images)
		}
	}
})

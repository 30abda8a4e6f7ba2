package state

import (
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/rollout/state/statetest"
)

func manySized(count, size int) manifest.Set {
	set := make(manifest.Set, count)
	for i := range set {
		set[i] = sized(fmt.Sprintf("%07d", i), "hash", size)
	}
	return set
}

var _ = Describe("The limit for a render", func() {
	DescribeTable("admits",
		func(build func() manifest.Set) { Expect(CheckSize(build())).To(Succeed()) },
		Entry("50,000 objects of 2 KiB", func() manifest.Set { return manySized(50_000, 2<<10) }),
		Entry("1,000,000 addresses", func() manifest.Set { return statetest.AddressSets(20, 50_000) }),
		Entry("exactly the limit", func() manifest.Set { return manySized(1, MaxRenderBytes-objectOverhead) }),
	)

	It("names the size, the limit, the largest objects and the way out", func() {
		set := manifest.NewSet(sized("a", "", 10), sized("b", "", 28<<20), sized("c", "", 1536), sized("d", "", 100<<20))
		Expect(CheckSize(set)).To(MatchError("the render takes 128.1 MiB in 4 objects, and the limit is 128 MiB; " +
			"the largest are ConfigMap/d (100 MiB), ConfigMap/b (28 MiB), ConfigMap/c (1.5 KiB); " +
			"remove or merge objects of your own, or apply some of them with another tool"))
	})

	It("refuses countless small objects", func() {
		Expect(CheckSize(manySized(260_000, 50))).To(MatchError(ContainSubstring("260000 objects")))
	})

	// A state holds the target, the healthy render, the origin, the history, the inventory, the suspects and the stages.
	DescribeTable("leaves the format room for a state of many renders that share nothing",
		func(size int) {
			set := manySized(MaxRenderBytes/(size+objectOverhead), size)
			Expect(CheckSize(set)).To(Succeed())
			parts := 0
			for _, c := range cut(set) {
				parts += 1 + c.bytes/maxPartBytes
			}
			Expect(maxParts / parts).To(BeNumerically(">=", 32))
			Expect(maxReferences / len(set)).To(BeNumerically(">=", 64))
		},
		Entry(nil, 50), Entry(nil, 2<<10), Entry(nil, 460<<10), Entry(nil, 1536<<10),
	)
})

package state

import (
	"fmt"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/rollout/state/statetest"
)

// unshared counts the objects of a whose JSON is other memory than in b.
func unshared(a, b manifest.Set) int {
	count := 0
	for _, o := range a {
		if other, ok := b.Get(o.ID); !ok || &other.JSON[0] != &o.JSON[0] {
			count++
		}
	}
	return count
}

func historyOf(sets ...manifest.Set) []Render {
	var history []Render
	for i, set := range sets {
		history = withHistory(history, Render{Revision: fmt.Sprint(i), Objects: set})
	}
	return history
}

func revisions(history []Render) string {
	var all []string
	for _, render := range history {
		all = append(all, render.Revision)
	}
	return strings.Join(all, " ")
}

// sized returns an object that claims size bytes, and shares them with every other of its kind.
func sized(name, hash string, size int) manifest.Object {
	return manifest.Object{ID: manifest.ID{Kind: "ConfigMap", Name: name}, Hash: hash, JSON: zeros[:size]}
}

var zeros = make([]byte, MaxRenderBytes)

var _ = Describe("The history", func() {
	It("keeps the last ten renders, newest first", func() {
		var sets []manifest.Set
		for i := range 12 {
			sets = append(sets, manifest.NewSet(node(fmt.Sprint(i))))
		}
		Expect(revisions(historyOf(sets...))).To(Equal("11 10 9 8 7 6 5 4 3 2"))
	})

	It("does not repeat the newest render", func() {
		Expect(revisions(historyOf(manifest.NewSet(node("1")), manifest.NewSet(node("1"))))).To(Equal("0"))
	})

	It("shares the memory of equal objects, also with an older render", func() {
		history := historyOf(statetest.Policies(20, 0), statetest.Policies(20, 1), statetest.Policies(20, 0).With(node("1")))
		Expect(unshared(history[0].Objects, history[2].Objects)).To(Equal(1))
		Expect(history[0].Objects).To(Equal(statetest.Policies(20, 0).With(node("1"))))
	})

	It("keeps whose an object is when it shares its memory", func() {
		calicos := ownConfig()
		calicos.Own = false
		Expect(historyOf(manifest.NewSet(calicos, node("1")), manifest.NewSet(ownConfig()))[0].Objects).To(Equal(manifest.NewSet(ownConfig())))
	})

	DescribeTable("is cut short by what older renders add",
		func(shared, changing int, want string) {
			var sets []manifest.Set
			for i := range 5 {
				sets = append(sets, manifest.NewSet(sized("a", "same", shared), sized("b", fmt.Sprint(i), changing)))
			}
			Expect(revisions(historyOf(sets...))).To(Equal(want))
		},
		Entry("large renders that differ little", 100<<20, 1<<20, "4 3 2 1 0"),
		Entry("renders that differ much", 1<<20, 25<<20, "4 3 2"),
		Entry("renders that each exceed the budget", 1<<20, 100<<20, "4"),
	)
})

package diagram_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/calico-gitops/calico-gitops/internal/plan/traffic/diagram"
)

func TestDiagram(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Diagram")
}

// The last value stands for all from there to Max, so a table of every point describes a set whole.
const variables, values = 3, 4

type (
	point [variables]uint32
	table [values * values * values]bool
)

func pointAt(i int) point {
	return point{uint32(i % values), uint32(i / values % values), uint32(i / values / values)}
}

func (p point) index() int { return int(p[0] + values*p[1] + values*values*p[2]) }

func (p point) with(v diagram.Var, value uint32) point {
	p[v] = value
	return p
}

func tableOf(holds func(point) bool) (t table) {
	for i := range t {
		t[i] = holds(pointAt(i))
	}
	return t
}

func (t table) at(p point) bool { return t[p.index()] }

func read(s *diagram.Space, set diagram.Node) table {
	return tableOf(func(p point) bool {
		return s.Bind(set, func(v diagram.Var) diagram.Binding { return diagram.Is(p[v]) }) == diagram.True
	})
}

// randomSet builds the same set as a diagram and as a table.
func randomSet(s *diagram.Space, random *rand.Rand, depth int) (diagram.Node, table) {
	v := diagram.Var(random.IntN(variables))
	if depth == 0 {
		r := diagram.Range{First: random.Uint32N(values)}
		if r.Last = r.First + random.Uint32N(values-r.First); r.Last == values-1 {
			r.Last = diagram.Max
		}
		return s.In(v, r), tableOf(func(p point) bool { return r.First <= p[v] && p[v] <= r.Last })
	}
	a, inA := randomSet(s, random, depth-1)
	b, inB := randomSet(s, random, depth-1)
	switch random.IntN(6) {
	case 0:
		return s.And(a, b), tableOf(func(p point) bool { return inA.at(p) && inB.at(p) })
	case 1:
		return s.Or(a, b), tableOf(func(p point) bool { return inA.at(p) || inB.at(p) })
	case 2:
		return s.Without(a, b), tableOf(func(p point) bool { return inA.at(p) && !inB.at(p) })
	case 3:
		differ := func(x, y diagram.Node) diagram.Node { return diagram.Leaf(x != y) }
		return s.Combine(a, b, differ), tableOf(func(p point) bool { return inA.at(p) != inB.at(p) })
	case 4:
		return s.Project(a, func(other diagram.Var) bool { return other != v }), tableOf(func(p point) bool {
			return slices.ContainsFunc([]uint32{0, 1, 2, 3}, func(value uint32) bool { return inA.at(p.with(v, value)) })
		})
	}
	defined := s.Bind(a, func(other diagram.Var) diagram.Binding {
		if other == v {
			return diagram.Means(b)
		}
		return diagram.Binding{}
	})
	return defined, tableOf(func(p point) bool { return inA.at(p.with(v, uint32(diagram.Leaf(inB.at(p))))) })
}

var _ = Describe("a diagram", func() {
	It("holds the points that a table does, and is one node for one set", func() {
		s, random := diagram.NewSpace(), rand.New(rand.NewPCG(1, 1))
		nodes := map[table]diagram.Node{}
		for range 2000 {
			set, want := randomSet(s, random, random.IntN(5))
			Expect(read(s, set)).To(Equal(want))
			if earlier, seen := nodes[want]; seen {
				Expect(set).To(Equal(earlier))
			}
			if nodes[want] = set; set != diagram.False {
				example := s.All(s.Example(set))
				Expect(example).NotTo(Equal(diagram.False))
				Expect(s.Without(example, set)).To(Equal(diagram.False))
			}
		}
		Expect(len(nodes)).To(BeNumerically(">", 200))
	})

	It("stays sound after work that ran out of its budget", func() {
		s := diagram.NewSpace()
		var stopped int
		for seed := range uint64(200) {
			if !s.Within(int(seed), func() { randomSet(s, rand.New(rand.NewPCG(seed, 2)), 4) }) {
				stopped++
			}
			set, want := randomSet(s, rand.New(rand.NewPCG(seed, 2)), 4)
			Expect(read(s, set)).To(Equal(want))
		}
		Expect(stopped).To(BeNumerically(">", 20))
	})

	It("holds inner work to the outer budget, and passes other panics on", func() {
		s := diagram.NewSpace()
		Expect(s.Within(10, func() {
			Expect(s.Within(100, func() { s.Spend(11) })).To(BeFalse())
			s.Spend(1)
		})).To(BeFalse())
		Expect(func() { s.Within(10, func() { panic("other") }) }).To(PanicWith("other"))
	})
})

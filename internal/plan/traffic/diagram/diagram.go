// Package diagram implements ordered decision diagrams over integer variables.
//
// A diagram maps every assignment of the variables to a leaf, and so stands for a set too large to list, such as all
// connections that a policy allows. Within one Space, equal functions are the same Node.
package diagram

import (
	"math"
	"slices"
)

// Node is a leaf's value, which is not negative, or else a test of a variable.
type Node int32

// The leaves of a diagram that stands for a set. In other diagrams, False means "no value".
const (
	False Node = 0
	True  Node = 1
)

// IsLeaf reports whether the diagram has the same value everywhere.
func (n Node) IsLeaf() bool { return n >= 0 }

// Leaf returns True or False.
func Leaf(holds bool) Node {
	if holds {
		return True
	}
	return False
}

// Var is a variable. Lower ones are tested first.
type Var int32

// Max is the highest value of every variable.
const Max = math.MaxUint32

// noVar is what a leaf tests.
const noVar = Var(math.MaxInt32)

// edge leads to a node for the values after the edge before it, up to last.
type edge struct {
	last uint32
	to   Node
}

type test struct {
	variable Var
	edges    []edge
	// sameHash is the next test with this one's hash, or False.
	sameHash Node
}

// Space holds diagrams. It is for one goroutine.
type Space struct {
	tests   []test
	byHash  map[uint64]Node
	results map[operation]Node
	// pending holds the edges of the tests that are being built, innermost last.
	pending []edge

	spent, limit int
}

// NewSpace returns an empty Space without a limit.
func NewSpace() *Space {
	return &Space{byHash: map[uint64]Node{}, results: map[operation]Node{}, limit: math.MaxInt}
}

func (s *Space) test(n Node) *test { return &s.tests[^n] }

func (s *Space) variable(n Node) Var {
	if n.IsLeaf() {
		return noVar
	}
	return s.test(n).variable
}

// push adds an edge to the test whose edges begin at start.
func (s *Space) push(start int, last uint32, to Node) {
	s.Spend(1)
	if top := len(s.pending) - 1; top >= start && s.pending[top].to == to {
		s.pending[top].last = last
		return
	}
	s.pending = append(s.pending, edge{last, to})
}

// finish returns the node for the edges from start on.
func (s *Space) finish(v Var, start int) Node {
	edges := s.pending[start:]
	s.pending = s.pending[:start]
	if len(edges) == 1 {
		return edges[0].to
	}
	const multiplier = 0x9e3779b97f4a7c15
	hash := uint64(v)
	for _, e := range edges {
		hash = (hash ^ hash>>29 ^ uint64(e.last)<<32 ^ uint64(uint32(e.to))) * multiplier
	}
	first := s.byHash[hash]
	for n := first; n != False; n = s.test(n).sameHash {
		if t := s.test(n); t.variable == v && slices.Equal(t.edges, edges) {
			return n
		}
	}
	n := ^Node(len(s.tests))
	s.tests = append(s.tests, test{v, slices.Clone(edges), first})
	s.byHash[hash] = n
	return n
}

// Range holds the values from First to Last.
type Range struct{ First, Last uint32 }

// One is the range of a single value.
func One(value uint32) Range { return Range{value, value} }

// Merge sorts ranges in place, and joins those that touch.
func Merge(ranges []Range) []Range {
	slices.SortFunc(ranges, func(a, b Range) int { return int(int64(a.First) - int64(b.First)) })
	merged := ranges[:0]
	for _, r := range ranges {
		if last := len(merged) - 1; last >= 0 && uint64(r.First) <= uint64(merged[last].Last)+1 {
			merged[last].Last = max(merged[last].Last, r.Last)
		} else {
			merged = append(merged, r)
		}
	}
	return merged
}

// In returns the set in which a variable lies in one of the ranges.
func (s *Space) In(v Var, ranges ...Range) Node {
	start, reachesMax := len(s.pending), false
	for _, r := range Merge(slices.Clone(ranges)) {
		if r.First > 0 {
			s.push(start, r.First-1, False)
		}
		s.push(start, r.Last, True)
		reachesMax = r.Last == Max
	}
	if !reachesMax {
		s.push(start, Max, False)
	}
	return s.finish(v, start)
}

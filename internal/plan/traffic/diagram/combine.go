package diagram

import "sort"

type operator int8

const (
	when operator = iota
	first
	not
)

type operation struct {
	operator operator
	a, b     Node
}

// When is value where condition has any, and False elsewhere.
func (s *Space) When(condition, value Node) Node {
	switch {
	case condition == False || value == False:
		return False
	case condition.IsLeaf() || condition == value:
		return value
	}
	key := operation{when, condition, value}
	result, known := s.results[key]
	if !known {
		result = s.branch(condition, value, true, s.When)
		s.results[key] = result
	}
	return result
}

// First is, at each point, the first of the diagrams that has a value there.
func (s *Space) First(nodes ...Node) Node {
	switch len(nodes) {
	case 0:
		return False
	case 1:
		return nodes[0]
	}
	// Halving keeps the diagrams on the way small.
	half := len(nodes) / 2
	return s.first(s.First(nodes[:half]...), s.First(nodes[half:]...))
}

func (s *Space) first(a, b Node) Node {
	switch {
	case a == False:
		return b
	case a.IsLeaf() || b == False || a == b:
		return a
	}
	key := operation{first, a, b}
	result, known := s.results[key]
	if !known {
		result = s.branch(a, b, false, s.first)
		s.results[key] = result
	}
	return result
}

// And intersects sets.
func (s *Space) And(sets ...Node) Node {
	result := True
	for _, set := range sets {
		if set != True {
			result = s.When(result, set)
		}
	}
	return result
}

// Or unites sets.
func (s *Space) Or(sets ...Node) Node { return s.First(sets...) }

// Not is the set in which n has no value.
func (s *Space) Not(n Node) Node {
	if n.IsLeaf() {
		return Leaf(n == False)
	}
	key := operation{operator: not, a: n}
	result, known := s.results[key]
	if !known {
		result = s.rebuild(n, s.Not)
		s.results[key] = result
	}
	return result
}

// Domain is the set in which n has a value.
func (s *Space) Domain(n Node) Node { return s.When(n, True) }

// Without is n outside a set.
func (s *Space) Without(n, set Node) Node { return s.When(s.Not(set), n) }

// If is then inside a set, and otherwise outside it.
func (s *Space) If(set, then, otherwise Node) Node {
	return s.first(s.When(set, then), s.Without(otherwise, set))
}

// Combine applies a function to the leaves of two diagrams at each point.
func (s *Space) Combine(a, b Node, f func(a, b Node) Node) Node {
	results := map[[2]Node]Node{}
	var combine func(a, b Node) Node
	combine = func(a, b Node) Node {
		result, known := results[[2]Node{a, b}]
		switch {
		case known:
			return result
		case a.IsLeaf() && b.IsLeaf():
			result = f(a, b)
		default:
			result = s.branch(a, b, false, combine)
		}
		results[[2]Node{a, b}] = result
		return result
	}
	return combine(a, b)
}

// Where is the set in which the leaf is one that accept takes. It never holds where n has no value.
func (s *Space) Where(n Node, accept func(leaf Node) bool) Node {
	return s.Map(n, func(leaf Node) Node { return Leaf(leaf != False && accept(leaf)) })
}

// Map replaces each leaf.
func (s *Space) Map(n Node, f func(leaf Node) Node) Node {
	return memoised(n, func(n Node, recurse func(Node) Node) Node {
		if n.IsLeaf() {
			return f(n)
		}
		return s.rebuild(n, recurse)
	})
}

func memoised(n Node, f func(n Node, recurse func(Node) Node) Node) Node {
	results := map[Node]Node{}
	var recurse func(Node) Node
	recurse = func(n Node) Node {
		result, known := results[n]
		if !known {
			result = f(n, recurse)
			results[n] = result
		}
		return result
	}
	return recurse(n)
}

// rebuild replaces a test's children with diagrams over later variables.
func (s *Space) rebuild(n Node, replace func(child Node) Node) Node {
	t, start := *s.test(n), len(s.pending)
	for _, e := range t.edges {
		s.push(start, e.last, replace(e.to))
	}
	return s.finish(t.variable, start)
}

// branch splits two diagrams at their first variable, and joins the parts. With
// skipFalse, the result is False wherever a is, so b need not be read there.
func (s *Space) branch(a, b Node, skipFalse bool, join func(a, b Node) Node) Node {
	v := min(s.variable(a), s.variable(b))
	edgesA, edgesB := []edge{{Max, a}}, []edge{{Max, b}}
	if s.variable(a) == v {
		edgesA = s.test(a).edges
	}
	if s.variable(b) == v {
		edgesB = s.test(b).edges
	}
	start := len(s.pending)
	for len(edgesA) > 0 {
		if skipFalse && edgesA[0].to == False {
			edgesB = edgesB[find(edgesB, edgesA[0].last):]
		}
		last := min(edgesA[0].last, edgesB[0].last)
		s.push(start, last, join(edgesA[0].to, edgesB[0].to))
		if edgesA[0].last == last {
			edgesA = edgesA[1:]
		}
		if edgesB[0].last == last {
			edgesB = edgesB[1:]
		}
	}
	return s.finish(v, start)
}

// find returns the position of the edge for a value.
func find(edges []edge, value uint32) int {
	return sort.Search(len(edges), func(i int) bool { return edges[i].last >= value })
}

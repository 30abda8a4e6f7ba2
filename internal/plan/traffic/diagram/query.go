package diagram

import "slices"

// Binding says what is known of a variable. The zero value leaves it open.
type Binding struct {
	fixed, defined bool
	value          uint32
	set            Node
}

// Is binds a variable to a value.
func Is(value uint32) Binding { return Binding{fixed: true, value: value} }

// Means binds a variable to 1 inside a set, and to 0 outside it.
func Means(set Node) Binding { return Binding{defined: true, set: set} }

// Bind returns what is left of a diagram once some of its variables are known.
func (s *Space) Bind(n Node, binding func(Var) Binding) Node {
	return memoised(n, func(n Node, recurse func(Node) Node) Node {
		if n.IsLeaf() {
			return n
		}
		s.Spend(1)
		t := *s.test(n)
		at := func(value uint32) Node { return recurse(t.edges[find(t.edges, value)].to) }
		switch b := binding(t.variable); {
		case b.fixed:
			return at(b.value)
		case b.defined:
			return s.If(b.set, at(1), at(0))
		}
		return s.rebuildInOrder(n, recurse)
	})
}

// rebuildInOrder is rebuild for children that may have come to test earlier variables.
func (s *Space) rebuildInOrder(n Node, replace func(child Node) Node) Node {
	t := *s.test(n)
	if !slices.ContainsFunc(t.edges, func(e edge) bool { return s.variable(replace(e.to)) <= t.variable }) {
		return s.rebuild(n, replace)
	}
	parts := make([]Node, len(t.edges))
	for i, e := range t.edges {
		parts[i] = s.When(s.In(t.variable, rangeOf(t.edges, i)), replace(e.to))
	}
	return s.First(parts...)
}

func rangeOf(edges []edge, i int) Range {
	if i == 0 {
		return Range{0, edges[0].last}
	}
	return Range{edges[i-1].last + 1, edges[i].last}
}

// Project returns the values of the kept variables at which a set holds for some values of the others.
func (s *Space) Project(set Node, keep func(Var) bool) Node {
	return memoised(set, func(n Node, recurse func(Node) Node) Node {
		if n.IsLeaf() {
			return n
		}
		t := *s.test(n)
		if keep(t.variable) {
			return s.rebuild(n, recurse)
		}
		s.Spend(len(t.edges))
		parts := make([]Node, len(t.edges))
		for i, e := range t.edges {
			if parts[i] = recurse(e.to); parts[i] == True {
				return True
			}
		}
		slices.Sort(parts)
		return s.Or(slices.Compact(parts)...)
	})
}

// Values returns those that a variable takes in a set.
func (s *Space) Values(set Node, v Var) []Range {
	switch n := s.Project(set, func(other Var) bool { return other == v }); n {
	case False:
		return nil
	case True:
		return []Range{{0, Max}}
	default:
		return s.leadingTo(n, True)
	}
}

func (s *Space) leadingTo(n, child Node) []Range {
	var ranges []Range
	edges := s.test(n).edges
	for i, e := range edges {
		if e.to == child {
			ranges = append(ranges, rangeOf(edges, i))
		}
	}
	return ranges
}

// walk visits each node of a diagram once.
func (s *Space) walk(n Node, visit func(Node)) {
	memoised(n, func(n Node, recurse func(Node) Node) Node {
		if visit(n); !n.IsLeaf() {
			edges := s.test(n).edges
			s.Spend(len(edges))
			for _, e := range edges {
				recurse(e.to)
			}
		}
		return n
	})
}

// Leaves returns the values that a diagram takes, other than False, in rising order.
func (s *Space) Leaves(n Node) []Node {
	var leaves []Node
	s.walk(n, func(n Node) {
		if n > False {
			leaves = append(leaves, n)
		}
	})
	slices.Sort(leaves)
	return leaves
}

// Variables returns those on which a diagram depends, in order.
func (s *Space) Variables(n Node) []Var {
	var variables []Var
	s.walk(n, func(n Node) {
		if !n.IsLeaf() {
			variables = append(variables, s.variable(n))
		}
	})
	slices.Sort(variables)
	return slices.Compact(variables)
}

// Partition cuts a variable's values into ranges, within each of which a diagram does not depend on it.
func (s *Space) Partition(n Node, v Var) []Range {
	ends := []edge{{last: Max}}
	s.walk(n, func(n Node) {
		if s.variable(n) == v {
			for _, e := range s.test(n).edges {
				ends = append(ends, edge{last: e.last})
			}
		}
	})
	slices.SortFunc(ends, func(a, b edge) int { return int(int64(a.last) - int64(b.last)) })
	ends = slices.Compact(ends)
	ranges := make([]Range, len(ends))
	for i := range ends {
		ranges[i] = rangeOf(ends, i)
	}
	return ranges
}

// Condition says that a variable has one of some values.
type Condition struct {
	Var    Var
	Values []Range
}

// Example returns conditions that together imply a set, which must not be empty.
func (s *Space) Example(set Node) []Condition {
	var conditions []Condition
	for !set.IsLeaf() {
		t := s.test(set)
		s.Spend(len(t.edges))
		next := t.edges[slices.IndexFunc(t.edges, func(e edge) bool { return e.to != False })].to
		conditions, set = append(conditions, Condition{t.variable, s.leadingTo(set, next)}), next
	}
	return conditions
}

// All returns the set in which every condition holds.
func (s *Space) All(conditions []Condition) Node {
	set := True
	for _, c := range slices.Backward(conditions) {
		set = s.And(s.In(c.Var, c.Values...), set)
	}
	return set
}

// Package selector parses and evaluates Calico's label selectors.
package selector

import (
	"slices"
	"strings"
)

// Op is what one node of a selector tests.
type Op int

// The operators. == is In with one value, and != and "not in" are Not of an In.
const (
	All Op = iota
	// Global is true of everything, except where Calico rewrites it in a rule's namespaceSelector.
	Global
	Has
	In
	Contains
	StartsWith
	EndsWith
	Not
	And
	Or
)

// Selector is a node of a parsed selector. It is never changed.
type Selector struct {
	Op Op
	// Key is the label that Has, In, Contains, StartsWith and EndsWith test.
	Key string
	// Values holds the set of In, sorted, or the one string of Contains, StartsWith and EndsWith.
	Values []string
	// Operands holds the one operand of Not, or those of And and Or.
	Operands []*Selector
}

// Everything is all().
func Everything() *Selector { return &Selector{Op: All} }

// HasKey is has(key).
func HasKey(key string) *Selector { return &Selector{Op: Has, Key: key} }

// OneOf is key in {values}.
func OneOf(key string, values ...string) *Selector {
	return &Selector{Op: In, Key: key, Values: slices.Compact(slices.Sorted(slices.Values(values)))}
}

// Negate is !s.
func Negate(s *Selector) *Selector { return &Selector{Op: Not, Operands: []*Selector{s}} }

// AllOf joins selectors with &&. It leaves out those that are nil, and returns nil if none is left.
func AllOf(selectors ...*Selector) *Selector {
	return join(And, slices.DeleteFunc(slices.Clone(selectors), func(s *Selector) bool { return s == nil }))
}

func join(op Op, operands []*Selector) *Selector {
	switch len(operands) {
	case 0:
		return nil
	case 1:
		return operands[0]
	}
	return &Selector{Op: op, Operands: operands}
}

// Matches reports whether something with these labels is selected.
func (s *Selector) Matches(labels map[string]string) bool {
	switch s.Op {
	case All, Global:
		return true
	case Not:
		return !s.Operands[0].Matches(labels)
	case And:
		return !slices.ContainsFunc(s.Operands, func(o *Selector) bool { return !o.Matches(labels) })
	case Or:
		return slices.ContainsFunc(s.Operands, func(o *Selector) bool { return o.Matches(labels) })
	}
	value, present := labels[s.Key]
	return present && s.Accepts(value)
}

// Accepts reports whether a node that tests a label holds when the label has this value.
func (s *Selector) Accepts(value string) bool {
	switch s.Op {
	case In:
		_, found := slices.BinarySearch(s.Values, value)
		return found
	case Contains:
		return strings.Contains(value, s.Values[0])
	case StartsWith:
		return strings.HasPrefix(value, s.Values[0])
	case EndsWith:
		return strings.HasSuffix(value, s.Values[0])
	}
	return s.Op == Has
}

// Walk calls visit for each node that has no operands, from left to right.
func (s *Selector) Walk(visit func(term *Selector)) {
	if len(s.Operands) == 0 {
		visit(s)
	}
	for _, operand := range s.Operands {
		operand.Walk(visit)
	}
}

// Rewrite returns a copy in which replace has replaced each node that has no operands.
func (s *Selector) Rewrite(replace func(term *Selector) *Selector) *Selector {
	if len(s.Operands) == 0 {
		return replace(s)
	}
	rewritten := &Selector{Op: s.Op, Operands: make([]*Selector, len(s.Operands))}
	for i, operand := range s.Operands {
		rewritten.Operands[i] = operand.Rewrite(replace)
	}
	return rewritten
}

package selector

import "slices"

// Contradicts reports whether no labels can match. It takes one pass and no search, so false proves nothing.
func (s *Selector) Contradicts() bool {
	d := demands{byKey: map[string]*demand{}}
	d.add(s, true)
	for _, label := range d.byKey {
		isAllowed := func(value string) bool { return !label.excluded[value] }
		hasNoValue := label.isListed && !slices.ContainsFunc(label.values, isAllowed)
		if hasNoValue || label.present && label.absent {
			return true
		}
	}
	return d.impossible
}

// demands holds what a selector needs of each label, whatever the others are.
type demands struct {
	byKey      map[string]*demand
	impossible bool
}

type demand struct {
	present, absent bool
	// isListed says that the label must have one of values.
	isListed bool
	values   []string
	excluded map[string]bool
}

// add records what it takes for s to have that result.
func (d *demands) add(s *Selector, result bool) {
	switch {
	case s.Op == Not:
		d.add(s.Operands[0], !result)
	case s.Op == All || s.Op == Global:
		d.impossible = d.impossible || !result
	case s.Op == And && result, s.Op == Or && !result:
		for _, operand := range s.Operands {
			d.add(operand, result)
		}
	case s.Op == Or:
		d.impossible = d.impossible || !slices.ContainsFunc(s.Operands, func(o *Selector) bool { return !o.Contradicts() })
	case s.Op != And:
		if d.byKey[s.Key] == nil {
			d.byKey[s.Key] = &demand{excluded: map[string]bool{}}
		}
		d.byKey[s.Key].add(s, result)
	}
}

func (d *demand) add(term *Selector, result bool) {
	d.present = d.present || result
	switch {
	case term.Op == Has:
		d.absent = d.absent || !result
	case term.Op != In:
	case !result:
		for _, value := range term.Values {
			d.excluded[value] = true
		}
	case d.isListed:
		d.values = slices.DeleteFunc(d.values, func(value string) bool { return !term.Accepts(value) })
	default:
		d.isListed, d.values = true, slices.Clone(term.Values)
	}
}

package traffic

import (
	"slices"
	"strings"

	"github.com/calico-gitops/calico-gitops/internal/calico/selector"
	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
	"github.com/calico-gitops/calico-gitops/internal/plan/traffic/datastore"
	"github.com/calico-gitops/calico-gitops/internal/plan/traffic/diagram"
)

// A description has at most mostAlternatives for each kind of end, each of at most mostConditions, which name mostValues.
const (
	mostAlternatives = 3
	mostConditions   = 6
	mostValues       = 3
)

// description is a text, with the set that it stands for. That holds all that was described, and perhaps more.
type description struct {
	text string
	set  diagram.Node
}

// describeEnd says who is at one side of the connections in a set.
func (m *model) describeEnd(set, possible diagram.Node, at hook, s side) description {
	isAboutEnd := func(v diagram.Var) bool { return m.variables[v].side == s && !m.isAboutPorts(v) }
	d := describer{model: m, side: s, possible: m.Project(possible, isAboutEnd)}
	set = m.Project(set, isAboutEnd)
	everyone := "anywhere"
	if s == at.subject {
		everyone = "all pods"
		if m.anyHost(s) != diagram.False {
			everyone = "all pods and nodes"
		}
	}
	rest := m.Without(d.possible, set)
	if rest == diagram.False {
		return description{everyone, diagram.True}
	}
	if addresses, ok := d.byAddressAlone(set); ok {
		return description{d.addressText(addresses), addresses}
	}
	included := d.describe(set, s != at.subject)
	excluded := d.describe(rest, s != at.subject)
	isExact := func(described description, set diagram.Node) bool { return m.And(described.set, d.possible) == set }
	readsBetter := !isExact(included, set) || len(everyone)+len(excluded.text) < len(included.text)
	if readsBetter && isExact(excluded, rest) && !strings.Contains(excluded.text, " but ") {
		return description{everyone + " but " + excluded.text, set}
	}
	return included
}

type describer struct {
	*model
	side side
	// possible is every end that the side can be.
	possible diagram.Node
}

// byAddressAlone returns the addresses of a set, if they are not all, and no end is in the set for its labels alone.
func (d describer) byAddressAlone(set diagram.Node) (diagram.Node, bool) {
	isAddress := func(v diagram.Var) bool { return v == d.address(d.side) }
	addresses := d.Project(set, isAddress)
	ofOutside := d.Project(d.withPlain(set, d.side, outside), isAddress)
	return addresses, addresses == ofOutside && addresses != d.Project(d.possible, isAddress) && !d.holdsInternet(addresses)
}

func (d describer) holdsInternet(addresses diagram.Node) bool {
	return contains(d.Values(addresses, d.address(d.side)), d.addresses.largest(d.families[0]))
}

// describe names first the addresses at which every end is in the set, and then the rest by kind.
func (d describer) describe(set diagram.Node, byAddress bool) description {
	var texts []string
	described := diagram.False
	add := func(part description) { texts, described = append(texts, part.text), d.Or(described, part.set) }
	if byAddress {
		isAddress := func(v diagram.Var) bool { return v == d.address(d.side) }
		whole := d.Without(d.Project(set, isAddress), d.Project(d.Without(d.possible, set), isAddress))
		// What holds for all addresses outside the pools is better said by kind.
		if allOutside := d.Without(d.And(d.possible, d.is(d.side, outside)), set) == diagram.False; whole != diagram.False && !allOutside {
			add(description{d.addressText(whole), whole})
		}
	}
	kinds := []uint32{pod, node, outside}
	for _, id := range d.hosts {
		kinds = append(kinds, d.hostKind(id))
	}
	for _, kind := range kinds {
		possible := d.Without(d.And(d.possible, d.is(d.side, kind)), described)
		for _, conditions := range d.cover(d.And(set, possible), possible) {
			add(description{d.text(kind, conditions), d.And(d.is(d.side, kind), d.All(conditions))})
		}
	}
	return description{strings.Join(bounded(texts, 2*mostAlternatives), " or "), described}
}

// cover returns a few lists of conditions that together are the set, within what is possible. If there are none, it returns one that is wider.
func (d describer) cover(set, possible diagram.Node) [][]diagram.Condition {
	excluded := d.Without(possible, set)
	var cover [][]diagram.Condition
	for rest := set; rest != diagram.False; {
		conditions := d.Example(rest)
		if len(cover) == mostAlternatives || len(conditions) > 4*mostConditions {
			return [][]diagram.Condition{d.hull(set, possible)}
		}
		if conditions = d.widen(conditions, possible, excluded); len(conditions) > mostConditions {
			return [][]diagram.Condition{d.hull(set, possible)}
		}
		cover, rest = append(cover, conditions), d.Without(rest, d.All(conditions))
	}
	return cover
}

// widen drops each condition that is not needed to stay clear of a set, and lets the others take every value that is.
func (d describer) widen(conditions []diagram.Condition, possible, excluded diagram.Node) []diagram.Condition {
	conditions = slices.DeleteFunc(conditions, func(c diagram.Condition) bool { return c.Var == d.kind(d.side) })
	for i := len(conditions) - 1; i >= 0; i-- {
		others, v := slices.Delete(slices.Clone(conditions), i, i+1), conditions[i].Var
		if barred := d.Values(d.And(d.All(others), excluded), v); len(barred) == 0 {
			conditions = others
		} else {
			conditions[i].Values = d.Values(d.Without(d.And(d.All(others), possible), d.In(v, barred...)), v)
		}
	}
	return conditions
}

// hull returns conditions that hold throughout a set.
func (d describer) hull(set, possible diagram.Node) []diagram.Condition {
	var conditions []diagram.Condition
	for _, v := range firstOf(d.Variables(set), 4*mostConditions) {
		if values := d.Values(set, v); len(conditions) < mostConditions && !slices.Equal(values, d.Values(possible, v)) {
			conditions = append(conditions, diagram.Condition{Var: v, Values: values})
		}
	}
	return conditions
}

// addressText names a set of addresses: by its ranges, or by those that it lacks if that is shorter.
func (d describer) addressText(set diagram.Node) string {
	var families []diagram.Node
	for _, version := range d.families {
		families = append(families, d.within(d.side, family(version)))
	}
	list := func(set diagram.Node) (string, int) {
		names, complete := d.addresses.runs(d.Values(d.And(set, d.Or(families...)), d.address(d.side)), mostValues)
		if !complete {
			return strings.Join(names, ", ") + " and more", mostValues + 1
		}
		return strings.Join(names, ", "), len(names)
	}
	included, count := list(set)
	excluded, excludedCount := list(d.Not(set))
	readsBetter := excludedCount < count || count > mostValues || strings.Contains(included, "-")
	if d.holdsInternet(set) && excludedCount > 0 && readsBetter {
		return "any address but " + excluded
	}
	return included
}

// text writes pods as a question names them, NAMESPACE/LABELS, and adds in words what that cannot say.
func (d describer) text(kind uint32, conditions []diagram.Condition) string {
	namespace := "*"
	var labels, namespaceLabels, accountLabels, clauses []string
	for _, c := range conditions {
		v := d.variables[c.Var]
		switch {
		case v.property == addressOf:
			clauses = append(clauses, "at "+d.addressText(d.All([]diagram.Condition{c})))
		case v.property == serviceOf:
			clauses = append(clauses, negated(c, "not ")+"behind Service/"+v.namespace+"/"+v.key)
		case v.property == namedPortOf:
			clauses = append(clauses, negated(c, "not ")+"sending from the port named "+v.key)
		case v.property == labelOf && v.key == datastore.NamespaceLabel:
			if names, allBut := d.namesIn(v.key, c.Values); allBut {
				clauses = slices.Insert(clauses, 0, "outside "+diag.Enumerate(names, mostValues))
			} else {
				namespace = alternatives(names)
			}
		case strings.HasPrefix(v.key, datastore.NamespacePrefix):
			namespaceLabels = append(namespaceLabels, d.labelText(c, strings.TrimPrefix(v.key, datastore.NamespacePrefix)))
		case strings.HasPrefix(v.key, datastore.AccountPrefix):
			accountLabels = append(accountLabels, d.labelText(c, strings.TrimPrefix(v.key, datastore.AccountPrefix)))
		case v.key == datastore.AccountLabel:
			clauses = append(clauses, "with "+d.labelText(c, "account"))
		case v.key == datastore.NamespaceLabel:
			clauses = append(clauses, "with "+d.labelText(c, "namespace"))
		default:
			labels = append(labels, d.labelText(c, v.key))
		}
	}
	if len(namespaceLabels) > 0 {
		clauses = append(clauses, "in a namespace with "+strings.Join(namespaceLabels, ","))
	}
	if len(accountLabels) > 0 {
		clauses = append(clauses, "whose account has "+strings.Join(accountLabels, ","))
	}
	return strings.Join(slices.Insert(clauses, 0, d.noun(kind, namespace, strings.Join(labels, ","), len(clauses) > 0)), " ")
}

func (d describer) noun(kind uint32, namespace, labels string, hasClauses bool) string {
	switch {
	case kind == outside && hasClauses:
		return "addresses"
	case kind == outside:
		return "any address that is no endpoint"
	case kind == node && labels == "":
		return "nodes"
	case kind == node:
		return "nodes with " + labels
	case kind != pod:
		return d.hosts[kind-firstHost].String()
	case namespace != "*" || labels != "":
		return namespace + "/" + orAny(labels)
	case hasClauses:
		return "pods"
	}
	return "all pods"
}

// negated returns a word if a condition says no.
func negated(c diagram.Condition, word string) string {
	if contains(c.Values, 0) {
		return word
	}
	return ""
}

// namesIn returns the named values among some, or, if these include every other text, the named values that they lack.
func (d describer) namesIn(key string, values []diagram.Range) (names []string, allBut bool) {
	all := d.labels[key]
	if allBut = contains(values, all.firstOther()); allBut {
		v := d.label(d.side, key)
		values = d.Values(d.Not(d.In(v, values...)), v)
	}
	return all.textsOf(values), allBut
}

func alternatives(names []string) string {
	if len(names) == 1 {
		return names[0]
	}
	return "{" + diag.Enumerate(names, mostValues) + "}"
}

func (d describer) labelText(c diagram.Condition, key string) string {
	v := d.variables[c.Var]
	if v.property == patternOf {
		term := &selector.Selector{Op: v.op, Key: key, Values: []string{v.pattern}}
		return negated(c, "!") + "(" + term.String() + ")"
	}
	names, allBut := d.namesIn(v.key, c.Values)
	mayBeAbsent := contains(c.Values, absent) && !isAlwaysPresent(v.key)
	switch {
	case len(names) == 0 && allBut:
		return "has(" + key + ")"
	case len(names) == 0:
		return "!has(" + key + ")"
	case allBut && !mayBeAbsent && !isAlwaysPresent(v.key):
		return "has(" + key + ")," + key + "!=" + alternatives(names)
	case allBut:
		return key + "!=" + alternatives(names)
	case mayBeAbsent:
		return "(" + key + "=" + alternatives(names) + " or none)"
	}
	return key + "=" + alternatives(names)
}

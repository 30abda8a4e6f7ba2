package traffic

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/plan/traffic/datastore"
	"github.com/calico-gitops/calico-gitops/internal/plan/traffic/diagram"
)

const (
	// mostFlows bounds the essential cuts, the other cuts and the openings, each.
	mostFlows = 40
	// A finding is split by at most mostRuleGroups deciding rules, and each part by mostPortGroups sets of ports.
	mostRuleGroups = 8
	mostPortGroups = 3
	// Listing a finding may take half an edit's budget, and stepsPerWorkload for each known workload.
	stepsPerWorkload = 200
	mostFailures     = 10
)

// flowList gathers flows, without repeats.
type flowList struct {
	// byRank holds the essential cuts, the other cuts, and the openings.
	byRank  [3][]Flow
	listed  map[string]bool
	omitted int
	// failures counts the findings that were too large to describe.
	failures int
}

func rankOf(effect Effect, essential bool) int {
	switch {
	case effect == Opened:
		return 2
	case essential:
		return 0
	}
	return 1
}

func (l *flowList) hasRoomFor(effect Effect, essential bool) bool {
	return len(l.byRank[rankOf(effect, essential)]) < mostFlows
}

func (l *flowList) add(f Flow) {
	key := fmt.Sprintf("%s %q %q %q %q %q", f.Effect, f.From, f.To, f.Ports, f.Rule, f.Was)
	switch essential := len(f.Essential) > 0; {
	case l.listed[key]:
	case !l.hasRoomFor(f.Effect, essential):
		l.omitted++
	default:
		if l.listed == nil {
			l.listed = map[string]bool{}
		}
		rank := rankOf(f.Effect, essential)
		l.listed[key], l.byRank[rank] = true, append(l.byRank[rank], f)
	}
}

func (l *flowList) sorted() []Flow { return slices.Concat(l.byRank[:]...) }

// list adds a finding's flows. One that is too large to describe gets one that names only a rule.
func (c *comparison) list(f finding, cause manifest.ID) {
	if f.set == diagram.False {
		return
	}
	if !c.flows.hasRoomFor(f.effect, len(f.essential) > 0) {
		c.flows.omitted++
		return
	}
	finished := c.flows.failures < mostFailures && c.Within(c.budget/2+stepsPerWorkload*len(c.known.Workloads), func() {
		for _, g := range c.groupByRule(f, cause) {
			for _, set := range c.splitByPorts(g.set) {
				c.flows.add(c.flowOf(f, g, set))
			}
		}
	})
	if !finished {
		c.flows.failures++
		c.flows.add(Flow{
			Effect: f.effect, From: "anywhere", To: "anywhere", Ports: []string{"all ports"}, Partly: true, Essential: f.essential,
			Rule: c.decider(f.turns.values[c.Leaves(f.decisions)[0]].after).rule(),
		})
	}
}

// group is the connections that the same rules decide.
type group struct {
	before, after decider
	// mixed says that several rules decided before.
	mixed bool
	set   diagram.Node
}

// groupByRule takes all the policies that isolate an endpoint in one tier for one rule, named for the cause if it is among them.
func (c *comparison) groupByRule(f finding, cause manifest.ID) []*group {
	type key struct{ before, after decider }
	general := func(d decider) decider {
		if d.reason == ByTierDefault {
			d.policy = manifest.ID{}
		}
		return d
	}
	turns := c.Leaves(f.decisions)
	keyOf := func(leaf diagram.Node) key {
		t := f.turns.values[leaf]
		return key{general(*c.decider(t.before)), general(*c.decider(t.after))}
	}
	distinct := map[key]bool{}
	for _, leaf := range turns {
		distinct[keyOf(leaf)] = true
	}
	var groups []*group
	byKey, byLeaf := map[key]*group{}, map[diagram.Node]*group{}
	for _, leaf := range turns {
		k, t := keyOf(leaf), f.turns.values[leaf]
		before, after := *c.decider(t.before), *c.decider(t.after)
		if len(distinct) > mostRuleGroups {
			k.before = decider{}
		}
		g := byKey[k]
		if g == nil {
			g = &group{before: before, after: after}
			byKey[k], groups = g, append(groups, g)
		}
		byLeaf[leaf], g.mixed = g, g.mixed || general(before) != general(g.before)
		g.before, g.after = preferred(g.before, before, cause), preferred(g.after, after, cause)
	}
	c.flows.omitted += max(len(groups)-mostFlows, 0)
	groups = firstOf(groups, mostFlows)
	for _, g := range groups {
		g.set = c.Where(f.decisions, func(leaf diagram.Node) bool { return byLeaf[leaf] == g })
	}
	return groups
}

// preferred picks, of two policies that isolate, the one that a reviewer looks for: the changed one, or else one in the namespace.
func preferred(a, b decider, cause manifest.ID) decider {
	isBetter := b.policy == cause || a.policy.Namespace == "" && b.policy.Namespace != "" && b.policy.Namespace == cause.Namespace
	if b.reason == ByTierDefault && a.reason == ByTierDefault && a.policy != cause && isBetter {
		return b
	}
	return a
}

// splitByPorts parts a set where different ports concern different ends. The part with the most ports comes first.
func (m *model) splitByPorts(set diagram.Node) []diagram.Node {
	const mostRanges = 64
	ranges := m.Partition(set, m.port())
	if len(ranges) > mostRanges {
		return []diagram.Node{set}
	}
	isAboutEnds := func(v diagram.Var) bool { return m.variables[v].side != noSide && !m.isAboutPorts(v) }
	type part struct {
		ends   diagram.Node
		ranges []diagram.Range
		size   int
	}
	var parts []part
	// ICMP comes last, since it joins a part from which it differs only in its family.
	isNoICMP := func(r diagram.Range) bool { return !isICMP(r) }
	for _, r := range slices.Concat(slices.DeleteFunc(slices.Clone(ranges), isICMP), slices.DeleteFunc(ranges, isNoICMP)) {
		onThese := m.And(set, m.In(m.port(), r))
		if onThese == diagram.False {
			continue
		}
		ends := m.Project(onThese, isAboutEnds)
		i := slices.IndexFunc(parts, func(p part) bool { return p.ends == ends })
		if i < 0 && isICMP(r) {
			ofFamily := m.Project(m.And(m.anyPacket(m.families), m.In(m.port(), r)), isAboutEnds)
			i = slices.IndexFunc(parts, func(p part) bool { return m.And(p.ends, ofFamily) == ends })
		}
		if i < 0 {
			i, parts = len(parts), append(parts, part{ends: ends})
		}
		parts[i].ranges, parts[i].size = append(parts[i].ranges, r), parts[i].size+int(r.Last-r.First)+1
	}
	if len(parts) > mostPortGroups {
		return []diagram.Node{set}
	}
	slices.SortStableFunc(parts, func(a, b part) int { return cmp.Compare(b.size, a.size) })
	sets := make([]diagram.Node, len(parts))
	for i, p := range parts {
		sets[i] = m.And(set, m.In(m.port(), p.ranges...))
	}
	return sets
}

func (c *comparison) flowOf(f finding, g *group, set diagram.Node) Flow {
	possible := c.possible(f.at)
	if usual := c.withUsualNamespaces(set, f.at); c.And(set, usual) != diagram.False {
		set, possible = c.And(set, usual), c.And(possible, usual)
	}
	onItsPorts := c.And(possible, c.Project(set, c.isAboutPorts))
	from, to := c.describeEnd(set, onItsPorts, f.at, f.at.source), c.describeEnd(set, onItsPorts, f.at, f.at.destination)
	flow := Flow{
		Effect: f.effect, From: from.text, To: to.text, Rule: g.after.rule(),
		Ports:   c.describePorts(set, c.And(possible, from.set, to.set)),
		Partly:  c.Without(c.And(onItsPorts, from.set, to.set), set) != diagram.False,
		Sources: c.workloadsAt(set, f.at.source), Destinations: c.workloadsAt(set, f.at.destination),
	}
	if !g.mixed {
		was := g.before.rule()
		flow.Was = &was
	}
	if len(f.essential) > 0 {
		flow.Essential = c.essentialIn(set, f.at)
	}
	return flow
}

// withUsualNamespaces is the set in which kube-system and the known namespaces have the labels that are known, as far
// as a set tells them apart. The verdict allows for any labels, but a description that did would be hard to read.
func (m *model) withUsualNamespaces(set diagram.Node, at hook) diagram.Node {
	usual := diagram.True
	for _, number := range m.Variables(set) {
		v := m.variables[number]
		isOfAnEnd := v.side == at.source || v.side == at.destination
		if !isOfAnEnd || v.property != labelOf || !strings.HasPrefix(v.key, datastore.NamespacePrefix) {
			continue
		}
		for _, namespace := range m.namespacesSingledOut(set, v.side) {
			if _, known := m.known.Namespaces[namespace]; !known && namespace != dnsService.Namespace {
				continue
			}
			value := uint32(absent)
			if text, present, _ := m.labelOf(&end{namespace: namespace}, v.key); present {
				value = m.number(v.key, text)
			}
			usual = m.Without(usual, m.Without(m.podIn(v.side, namespace), m.In(number, diagram.One(value))))
		}
	}
	return usual
}

func (m *model) namespacesSingledOut(set diagram.Node, s side) []string {
	ranges := slices.DeleteFunc(m.Partition(set, m.label(s, datastore.NamespaceLabel)), func(r diagram.Range) bool { return r.First != r.Last })
	return m.labels[datastore.NamespaceLabel].textsOf(ranges)
}

// workloadsAt names the known workloads that can be at one side of the connections in a set.
func (m *model) workloadsAt(set diagram.Node, s side) Names {
	if len(m.known.Workloads) == 0 {
		return Names{}
	}
	// Where a port's name matters, a workload is involved only if it gives that name to the right port, or does not.
	byName := slices.ContainsFunc(m.Variables(set), func(v diagram.Var) bool { return m.variables[v].side == s && m.isAboutPorts(v) })
	set = m.Project(set, func(v diagram.Var) bool { return m.variables[v].side == s || byName && v == m.port() })
	if set = m.And(set, m.is(s, pod)); set == diagram.False {
		return Names{}
	}
	required := m.requiredOf(set, s)
	var names nameSet
	for _, w := range m.known.Workloads {
		if w.HostNetwork || !required.admits(w) {
			continue
		}
		if e := workloadEnd(w); m.involves(set, s, &e) {
			names.add(e.name)
		}
	}
	return names.names()
}

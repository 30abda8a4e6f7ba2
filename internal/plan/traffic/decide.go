package traffic

import (
	"fmt"
	"slices"

	"github.com/calico-gitops/calico-gitops/internal/calico/policy"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/plan/traffic/datastore"
	"github.com/calico-gitops/calico-gitops/internal/plan/traffic/diagram"
)

// hook is a place on a connection's way at which Felix enforces policy.
type hook struct {
	direction policy.Direction
	// subject is the endpoint whose policies apply: an end, or a node that forwards.
	subject, source, destination side
}

var (
	localIngress = hook{policy.Ingress, local, remote, local}
	localEgress  = hook{policy.Egress, local, local, remote}
)

func (h hook) forwards() bool { return h.subject != h.source && h.subject != h.destination }

// otherEnd is the hook of the same connection at its other end.
func (h hook) otherEnd() hook {
	if h.direction == policy.Ingress {
		return hook{policy.Egress, h.source, h.source, h.destination}
	}
	return hook{policy.Ingress, h.destination, h.source, h.destination}
}

// decider is a leaf of a diagram: what decides a connection at one hook.
type decider struct {
	action    policy.Action
	reason    Reason
	direction policy.Direction
	forwarded bool
	tier      string
	policy    manifest.ID
	index     int
}

func (d decider) rule() Rule {
	rule := Rule{Action: d.action, Reason: d.reason, Direction: d.direction, Forwarded: d.forwarded, Tier: d.tier, Policy: d.policy}
	if d.reason == ByRule {
		rule.Index = &d.index
	}
	return rule
}

// leaves gives values a leaf each. Its first two are False and True.
type leaves[T comparable] struct {
	values  []T
	numbers map[T]diagram.Node
}

type deciders = leaves[decider]

func newLeaves[T comparable]() leaves[T] {
	return leaves[T]{values: make([]T, 2), numbers: map[T]diagram.Node{}}
}

func (l *leaves[T]) leaf(value T) diagram.Node {
	leaf, known := l.numbers[value]
	if !known {
		leaf = diagram.Node(len(l.values))
		l.numbers[value], l.values = leaf, append(l.values, value)
	}
	return leaf
}

func (m *model) decider(leaf diagram.Node) *decider { return &m.deciders.values[leaf] }

func (m *model) allowed(decisions diagram.Node) diagram.Node {
	return m.Where(decisions, func(leaf diagram.Node) bool { return m.decider(leaf).action == policy.Allow })
}

type compilation struct {
	policy *datastore.Policy
	in     *selectable
	at     hook
}

// compiledPolicy holds a policy's parts apart, so that they can be narrowed before they are joined.
type compiledPolicy struct {
	applies diagram.Node
	// rules have their decider where they match.
	rules []diagram.Node
	// tierDefault is the decider for what no rule of the tier matches.
	tierDefault diagram.Node
}

func (m *model) compile(in *selectable, p *datastore.Policy, at hook) compiledPolicy {
	rules, governs := p.Rules(at.direction)
	if !governs || !isEnforcedAt(p, at) {
		return compiledPolicy{}
	}
	key := compilation{p, in, at}
	if c, known := m.compiled[key]; known {
		return c
	}
	d := decider{action: policy.Deny, reason: ByTierDefault, direction: at.direction, forwarded: at.forwards(), tier: p.Tier, policy: p.ID}
	c := compiledPolicy{applies: m.appliesTo(in, at.subject, p.Selector), tierDefault: m.deciders.leaf(d)}
	if p.Layer != datastore.Normal {
		c.applies = m.Without(c.applies, m.is(at.subject, pod))
	}
	if p.Layer == datastore.Untracked {
		c.applies = m.And(c.applies, m.onNamedInterface(in, at.subject))
	}
	for i := range rules {
		rule := &rules[i]
		match := m.matches(in, rule, at)
		if rule.Uncertain {
			match = m.And(match, m.holds(variable{side: noSide, property: guessOf, key: fmt.Sprint(p.Hash, at.direction, i)}))
		}
		d.action, d.reason, d.index = rule.Action, ByRule, rule.Index
		c.rules = append(c.rules, m.When(match, m.deciders.leaf(d)))
	}
	m.compiled[key] = c
	return c
}

// onNamedInterface leaves out the host endpoints for "*", automatic ones too, on which Felix ignores doNotTrack policies.
func (m *model) onNamedInterface(in *selectable, at side) diagram.Node {
	var kinds []uint32
	for id, peer := range in.hosts {
		if !peer.Host.AllInterfaces {
			kinds = append(kinds, m.hostKind(id))
		}
	}
	return m.is(at, kinds...)
}

func isEnforcedAt(p *datastore.Policy, at hook) bool {
	switch {
	case !at.forwards():
		return true
	case p.Layer == datastore.Normal:
		return p.OnForward
	}
	return at.direction == policy.Ingress
}

// narrowing restricts a diagram to the connections of interest. It keeps diagrams small, and so is applied early.
type narrowing func(diagram.Node) diagram.Node

func (m *model) to(set diagram.Node) narrowing {
	return func(n diagram.Node) diagram.Node { return m.When(set, n) }
}

// outcome returns where a policy's rules decide, and where it applies.
func (m *model) outcome(c compiledPolicy, narrow narrowing) (rules, applies diagram.Node) {
	m.Spend(1)
	if applies = narrow(c.applies); applies == diagram.False {
		return diagram.False, diagram.False
	}
	narrowed := make([]diagram.Node, len(c.rules))
	for i, rule := range c.rules {
		narrowed[i] = m.When(applies, narrow(rule))
	}
	return m.First(narrowed...), m.When(applies, c.tierDefault)
}

// decide returns the decider of each connection at a hook. The policies are in order, and include all that can apply.
func (m *model) decide(s *state, policies []*datastore.Policy, at hook, narrow narrowing) diagram.Node {
	var early, normal []diagram.Node
	for len(policies) > 0 {
		first := policies[0]
		count := slices.IndexFunc(policies, func(p *datastore.Policy) bool { return p.Layer != first.Layer || p.Tier != first.Tier })
		if count < 0 {
			count = len(policies)
		}
		if tier := m.decideTier(s, policies[:count], at, narrow); first.Layer == datastore.Normal {
			normal = append(normal, tier)
		} else {
			early = append(early, tier)
		}
		policies = policies[count:]
	}
	failsafe := narrow(m.failsafe(s, at))
	ahead := m.First(failsafe, m.First(early...))
	if at.forwards() {
		// A failsafe port skips the early layers, but does not let a packet be forwarded.
		ahead = m.Without(m.First(early...), failsafe)
	}
	return m.First(ahead, m.First(normal...), narrow(m.fallback(s, at)))
}

// decideTier has no value where the next tier decides.
func (m *model) decideTier(s *state, policies []*datastore.Policy, at hook, narrow narrowing) diagram.Node {
	deniesByDefault := policies[0].Layer == datastore.Normal && !s.tiers[policies[0].Tier].Passes
	var rules, defaults []diagram.Node
	for _, p := range policies {
		decided, applies := m.outcome(m.compile(s.selectable, p, at), narrow)
		if decided != diagram.False {
			rules = append(rules, decided)
		}
		if applies != diagram.False && deniesByDefault {
			defaults = append(defaults, applies)
		}
	}
	return m.Map(m.First(m.First(rules...), m.First(defaults...)), func(leaf diagram.Node) diagram.Node {
		if m.decider(leaf).action == policy.Pass {
			return diagram.False
		}
		return leaf
	})
}

func (m *model) builtIn(action policy.Action, reason Reason, at hook) diagram.Node {
	return m.deciders.leaf(decider{action: action, reason: reason, direction: at.direction, forwarded: at.forwards()})
}

func (m *model) matchesAny(in *selectable, rules []datastore.Rule, at hook) diagram.Node {
	sets := make([]diagram.Node, len(rules))
	for i := range rules {
		sets[i] = m.matches(in, &rules[i], at)
	}
	return m.Or(sets...)
}

func (m *model) failsafe(s *state, at hook) diagram.Node {
	return m.onceFor(s, at, ByFailsafe, func() diagram.Node {
		allowing, denying := m.hostsByProfile(s, at.subject)
		hosts, rules := m.Or(allowing, denying), s.felix.FailsafeIn
		if hosts == diagram.False {
			return diagram.False
		}
		if at.direction == policy.Egress {
			rules = s.felix.FailsafeOut
		}
		return m.When(m.And(hosts, m.matchesAny(s.selectable, rules, at)), m.builtIn(policy.Allow, ByFailsafe, at))
	})
}

// fallback decides what no tier does.
func (m *model) fallback(s *state, at hook) diagram.Node {
	return m.onceFor(s, at, ByProfile, func() diagram.Node {
		noEndpoint := m.builtIn(policy.Allow, NoEndpoint, at)
		if at.forwards() {
			return noEndpoint
		}
		allowing, denying := m.hostsByProfile(s, at.subject)
		return m.First(m.When(m.Or(m.is(at.subject, pod), allowing), m.builtIn(policy.Allow, ByProfile, at)),
			m.When(denying, m.builtIn(policy.Deny, ByProfile, at)), noEndpoint)
	})
}

type builtInKey struct {
	state  *state
	at     hook
	reason Reason
}

func (m *model) onceFor(s *state, at hook, reason Reason, compile func() diagram.Node) diagram.Node {
	key := builtInKey{s, at, reason}
	result, known := m.builtIns[key]
	if !known {
		result = compile()
		m.builtIns[key] = result
	}
	return result
}

// hostsByProfile returns where a side is a host endpoint that allows what no tier decides, and where it is one that denies it.
func (m *model) hostsByProfile(s *state, at side) (allowing, denying diagram.Node) {
	var allow, deny []uint32
	if s.autoHostEndpoints {
		allow = append(allow, node)
	}
	for id, peer := range s.hosts {
		if peer.Host.ProfileAllows {
			allow = append(allow, m.hostKind(id))
		} else {
			deny = append(deny, m.hostKind(id))
		}
	}
	return m.is(at, allow...), m.is(at, deny...)
}

// candidates returns the policies that may select a side within a set.
func (m *model) candidates(s *state, required requirements) []*datastore.Policy {
	policies, read := s.policies.candidates(required)
	m.Spend(read)
	return policies
}

// requiredOf returns the labels of a side that a set limits to a few named values.
func (m *model) requiredOf(set diagram.Node, at side) requirements {
	const mostKeys = 8
	required, tried := requirements{}, 0
	for _, number := range m.Variables(set) {
		v := m.variables[number]
		if v.side != at || v.property != labelOf || datastore.IsInherited(v.key) {
			continue
		}
		if tried++; tried > mostKeys {
			break
		}
		values, names := m.Values(set, number), m.labels[v.key]
		if values[0].First >= firstNamedValue && values[len(values)-1].Last < names.firstOther() {
			required[v.key] = names.textsOf(values)
		}
	}
	return required
}

// textsOf returns the named values among some of a label's variable.
func (l *labelValues) textsOf(values []diagram.Range) []string {
	var texts []string
	for _, r := range values {
		if first, end := max(r.First, firstNamedValue), min(r.Last, l.firstOther()-1)+1; first < end {
			texts = append(texts, l.texts[first-firstNamedValue:end-firstNamedValue]...)
		}
	}
	return texts
}

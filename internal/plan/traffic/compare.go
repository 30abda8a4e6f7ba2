package traffic

import (
	"cmp"
	"slices"

	"github.com/calico-gitops/calico-gitops/internal/calico/endpoints"
	"github.com/calico-gitops/calico-gitops/internal/calico/policy"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/plan/traffic/datastore"
	"github.com/calico-gitops/calico-gitops/internal/plan/traffic/diagram"
)

// The budgets, in steps.
const (
	// An edit may take stepsPerEdit and stepsPerPolicy for each of the cluster's policies, in each layout.
	stepsPerEdit   = 1_000_000
	stepsPerPolicy = 2000
	// mostStepsPerEdit bounds the memory.
	mostStepsPerEdit = 20_000_000
	// A change may take as much as editsPerChange such edits, and stepsPerFurtherEdit for each that it has.
	editsPerChange      = 10
	stepsPerFurtherEdit = 10_000
	// A model that has taken stepsPerModel is replaced, which bounds the memory.
	stepsPerModel = 1_000_000
)

// comparison works out one Difference.
type comparison struct {
	*change
	*model
	vocabulary *vocabulary
	known      endpoints.Known
	layout     layout
	// budget is one edit's, and remaining what is left of the change's.
	budget, remaining int

	impacts map[manifest.ID]Impact
	flows   flowList
}

// Compare finds the flows that are cut or opened on the way from one state of a cluster to another.
func Compare(before, after Cluster) Difference {
	c := &comparison{change: newChange(before, after), impacts: map[manifest.ID]Impact{}}
	if len(c.edits) == 0 {
		return Difference{Sets: c.sets}
	}
	c.vocabulary = newVocabulary(slices.Concat(before.PodRanges, after.PodRanges), c.before, c.after)
	c.known = c.vocabulary.tellingApart(after.Known)
	c.budget = min(stepsPerEdit+stepsPerPolicy*len(c.pairs), mostStepsPerEdit)
	c.remaining = editsPerChange*c.budget + stepsPerFurtherEdit*len(c.edits)
	for _, e := range c.edits {
		impact := c.impacts[e.cause]
		impact.Unknown = cmp.Or(impact.Unknown, e.doubt())
		if !c.attempt(e, &impact) {
			impact.Unknown = "its effect is past the budget of the analysis"
		}
		c.impacts[e.cause] = impact
	}
	return Difference{Flows: c.flows.sorted(), Omitted: c.flows.omitted, Impacts: c.impacts, Sets: c.sets}
}

// doubt says why the flows of an edit may not be all that it changes.
func (e edit) doubt() string {
	for _, p := range e.existing() {
		switch {
		case p != nil && p.Unreadable != "" && p.ID == e.cause:
			return p.Unreadable
		case p != nil && p.Layer == datastore.Untracked:
			return "with doNotTrack, replies need rules of their own, which are not analysed"
		}
	}
	return e.unknown
}

// attempt tries the layout that served last, and then the other.
func (c *comparison) attempt(e edit, impact *Impact) bool {
	for range 2 {
		if c.remaining <= 0 {
			return false
		}
		if c.model == nil || c.Spent() > stepsPerModel {
			c.model = newModel(c.vocabulary, c.known, c.layout)
		}
		start := c.Spent()
		var findings []finding
		finished := c.Within(min(c.budget, c.remaining), func() {
			findings = c.analyse(e)
			for i := range findings {
				c.judge(&findings[i], e.cause, impact)
			}
		})
		if c.remaining -= c.Spent() - start; finished {
			for _, f := range findings {
				c.list(f, e.cause)
			}
			return true
		}
		c.model, c.layout = nil, portsFirst-c.layout
	}
	return false
}

// finding is the connections that an edit cuts, or opens, at one hook.
type finding struct {
	effect Effect
	at     hook
	// decisions holds a leaf of turns for each such connection.
	decisions diagram.Node
	turns     *leaves[turn]
	set       diagram.Node
	essential []string
}

// turn is the deciders of a connection whose verdict changes.
type turn struct{ before, after diagram.Node }

func (c *comparison) hooks() []hook {
	hooks := []hook{localIngress, localEgress}
	if c.vocabulary.forwards {
		hooks = append(hooks, hook{policy.Ingress, localNode, remote, local}, hook{policy.Egress, localNode, remote, local})
	}
	return hooks
}

// possible is the set of connections that can meet a hook.
func (m *model) possible(at hook) diagram.Node {
	return m.onceFor(nil, at, NoEndpoint, func() diagram.Node {
		return m.And(m.possibleAt(at, at.subject), m.possibleAt(at, local), m.possibleAt(at, remote), m.anyPacket(m.families))
	})
}

func (m *model) possibleAt(at hook, s side) diagram.Node {
	switch {
	case s != at.subject:
		return m.anyPeer(s)
	case at.forwards():
		return m.anyHost(s)
	}
	return m.Or(m.anyPod(s), m.anyHost(s))
}

func (c *comparison) analyse(e edit) []finding {
	var findings []finding
	for _, at := range c.hooks() {
		suspects := c.suspects(e, at)
		if suspects == diagram.False {
			continue
		}
		region := c.Domain(suspects)
		required := c.requiredOf(region, at.subject)
		before := c.decide(c.before, c.candidates(c.before, required), at, c.to(region))
		after := c.decide(c.after, c.candidates(c.after, required), at, c.to(region))
		turns := newLeaves[turn]()
		turned := c.Combine(before, after, func(before, after diagram.Node) diagram.Node {
			if c.decider(before).action == c.decider(after).action {
				return diagram.False
			}
			return turns.leaf(turn{before, after})
		})
		for _, effect := range []Effect{Cut, Opened} {
			decisions := c.Combine(suspects, turned, func(suspicion, leaf diagram.Node) diagram.Node {
				if leaf == diagram.False || !c.explains(e, suspicion, effect, turns.values[leaf]) {
					return diagram.False
				}
				return leaf
			})
			if decisions != diagram.False {
				findings = append(findings, finding{effect: effect, at: at, decisions: decisions, turns: &turns})
			}
		}
	}
	return findings
}

// The ways in which an edit may be the reason for a new verdict. A leaf of suspects is a sum of them.
const (
	mayCut diagram.Node = 1 << iota
	mayOpen
	// mayChangeDefault means that the policy begins or ends to apply, which matters only to its tier's default.
	mayChangeDefault
)

// suspects has a value for each connection on which an edit can have an effect.
func (c *comparison) suspects(e edit, at hook) diagram.Node {
	suspects := mayCut | mayOpen
	if e.pair != (pair{}) {
		suspects = c.Combine(c.alone(c.before, e.before, at), c.alone(c.after, e.after, at), func(before, after diagram.Node) diagram.Node {
			return suspicion(c.decider(before), c.decider(after), e.moved)
		})
	}
	if e.involves != nil && suspects != diagram.False {
		suspects = c.When(e.involves(c.model, at), suspects)
	}
	return c.When(c.possible(at), suspects)
}

// alone is what a policy does when its turn comes. It has no value where the policy does not apply.
func (m *model) alone(s *state, p *datastore.Policy, at hook) diagram.Node {
	if p == nil {
		return diagram.False
	}
	return m.First(m.outcome(m.compile(s.selectable, p, at), m.to(diagram.True)))
}

// suspicion rests on this: the first policy that treats a connection differently is reached both before and
// after. If the connection is cut, that policy did not deny it before, and does not allow it now.
func suspicion(before, after *decider, moved bool) diagram.Node {
	ruled := func(d *decider) policy.Action {
		if d.reason == ByRule {
			return d.action
		}
		return ""
	}
	was, is := ruled(before), ruled(after)
	var suspicion diagram.Node
	switch {
	case before.reason == "" && after.reason == "":
	case moved:
		suspicion = mayCut | mayOpen
	case was != is:
		if was != policy.Deny && is != policy.Allow {
			suspicion |= mayCut
		}
		if was != policy.Allow && is != policy.Deny {
			suspicion |= mayOpen
		}
	case before.reason != after.reason:
		suspicion = mayChangeDefault
	}
	return suspicion
}

func (c *comparison) explains(e edit, suspicion diagram.Node, effect Effect, t turn) bool {
	denying, direct := c.decider(t.after), mayCut
	if effect == Opened {
		denying, direct = c.decider(t.before), mayOpen
	}
	switch {
	case denying.action != policy.Deny:
		return false
	case suspicion == mayChangeDefault:
		return denying.reason == ByTierDefault && denying.tier == cmp.Or(e.after, e.before).Tier
	}
	return suspicion&direct != 0
}

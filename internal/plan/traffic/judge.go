package traffic

import (
	"slices"

	"github.com/calico-gitops/calico-gitops/internal/calico/policy"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/plan/traffic/diagram"
)

// The other end's policies are read only within these bounds. Past them, a flow may be listed that the other end denies anyway.
const (
	mostPoliciesAtOtherEnd = 200
	stepsAtOtherEnd        = 200_000
)

// judge drops from a finding what the other end denies anyway, and adds the rest to an impact.
func (c *comparison) judge(f *finding, cause manifest.ID, impact *Impact) {
	f.set = c.Domain(f.decisions)
	if f.effect == Opened && c.isUnbounded(f.set, f.at) {
		impact.OpensEverything = true
	}
	c.applyOtherEnd(f)
	switch {
	case f.set == diagram.False:
		return
	case f.effect == Opened:
		impact.Opens = true
		return
	}
	impact.Cuts, f.essential = true, c.essentialIn(f.set, f.at)
	for _, name := range f.essential {
		if !slices.Contains(impact.Essential, name) {
			impact.Essential = append(impact.Essential, name)
		}
	}
	elsewhere := f.set
	if cause.Namespace != "" {
		elsewhere = c.Without(c.Without(f.set, c.podIn(local, cause.Namespace)), c.podIn(remote, cause.Namespace))
	}
	impact.CutsElsewhere = impact.CutsElsewhere || elsewhere != diagram.False
}

// applyOtherEnd keeps the cut connections that the other end allowed, or the opened ones that it now allows.
func (c *comparison) applyOtherEnd(f *finding) {
	// Nothing filters at an outside address, so where there is one, the other end only sharpens the description.
	if f.at.forwards() || !c.flows.hasRoomFor(f.effect, false) && c.And(f.set, c.is(remote, outside)) != diagram.False {
		return
	}
	s := c.before
	if f.effect == Opened {
		s = c.after
	}
	c.Within(stepsAtOtherEnd, func() {
		if policies := c.candidates(s, c.requiredOf(f.set, remote)); len(policies) <= mostPoliciesAtOtherEnd {
			set := c.allowed(c.decide(s, policies, f.at.otherEnd(), c.to(f.set)))
			if f.at == localEgress {
				// A node's ingress policies do not apply to its own pods.
				set = c.Or(set, c.And(f.set, c.is(local, pod), c.is(remote, node)))
			}
			f.set, f.decisions = set, c.When(set, f.decisions)
		}
	})
}

// isUnbounded reports whether a set holds most ports of a peer that nothing singles out: the internet, or a pod without labels.
func (m *model) isUnbounded(set diagram.Node, at hook) bool {
	for _, peer := range []side{remote, local} {
		if peer == at.subject {
			continue
		}
		pods, addresses := m.withPlain(set, peer, pod), m.withPlain(set, peer, outside)
		var internet []diagram.Range
		for _, version := range m.families {
			internet = append(internet, diagram.One(m.addresses.largest(version)))
		}
		// A range that happens to cover the pods does single them out.
		if !m.hasMostPorts(m.Or(m.Without(pods, addresses), m.And(addresses, m.In(m.address(peer), internet...)))) {
			return false
		}
	}
	return true
}

// withPlain is what a set holds for an end of some kind that has no label, named port or Service.
func (m *model) withPlain(set diagram.Node, s side, kind uint32) diagram.Node {
	return m.Bind(set, func(number diagram.Var) diagram.Binding {
		switch v := m.variables[number]; {
		case v.side != s || v.property == addressOf:
			return diagram.Binding{}
		case v.property == kindOf:
			return diagram.Is(kind)
		}
		return diagram.Is(absent)
	})
}

func (m *model) hasMostPorts(set diagram.Node) bool {
	numbered := m.Bind(set, func(number diagram.Var) diagram.Binding {
		if m.variables[number].property == namedPortOf {
			return diagram.Is(0)
		}
		return diagram.Binding{}
	})
	count := map[policy.Protocol]int{}
	for _, ports := range m.portsOf(numbered) {
		count[ports.Protocol] += int(ports.Last-ports.First) + 1
	}
	return max(count[policy.TCP], count[policy.UDP]) > maxPort/2
}

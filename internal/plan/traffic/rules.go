package traffic

import (
	"github.com/calico-gitops/calico-gitops/internal/calico/endpoints"
	"github.com/calico-gitops/calico-gitops/internal/calico/policy"
	"github.com/calico-gitops/calico-gitops/internal/calico/selector"
	"github.com/calico-gitops/calico-gitops/internal/plan/traffic/datastore"
	"github.com/calico-gitops/calico-gitops/internal/plan/traffic/diagram"
)

// role is a side as the source or the destination of a connection.
type role struct {
	side     side
	isSource bool
}

// matches is the set of connections that a rule matches.
func (m *model) matches(in *selectable, rule *datastore.Rule, at hook) diagram.Node {
	set := diagram.True
	if rule.Protocol != 0 {
		set = m.protocol(rule.Protocol)
	}
	if rule.NotProtocol != 0 {
		set = m.Without(set, m.protocol(rule.NotProtocol))
	}
	if rule.ICMP != nil && rule.ICMP.Type != nil {
		set = m.And(set, m.icmp(*rule.ICMP))
	}
	if rule.NotICMP != nil && rule.NotICMP.Type != nil {
		set = m.Without(set, m.icmp(*rule.NotICMP))
	}
	if rule.IPVersion == 4 || rule.IPVersion == 6 {
		set = m.And(m.within(at.source, family(rule.IPVersion)), set)
	}
	return m.And(set, m.entity(in, &rule.Destination, role{side: at.destination}), m.entity(in, &rule.Source, role{at.source, true}))
}

func (m *model) entity(in *selectable, e *datastore.Entity, as role) diagram.Node {
	set := diagram.True
	if e.Ports != nil {
		set = m.usesPorts(in, e.Ports, e, as)
	}
	if e.NotPorts != nil {
		set = m.Without(set, m.usesPorts(in, e.NotPorts, e, as))
	}
	if e.Nets != nil {
		set = m.And(m.within(as.side, e.Nets), set)
	}
	if e.NotNets != nil {
		set = m.And(m.outsideOf(as.side, e.NotNets), set)
	}
	if e.Service != nil {
		set = m.And(m.behind(in, *e.Service, as), set)
	}
	if e.Selector != nil {
		set = m.And(m.selects(in, as.side, e.CombinedSelector()), set)
	} else if e.NotSelector != nil {
		set = m.Without(set, m.selects(in, as.side, e.NotSelector))
	}
	return set
}

// outsideOf leaves out a family of which the list has no entry, since Felix then drops the rule for that family.
func (m *model) outsideOf(s side, list *datastore.Nets) diagram.Node {
	var families []diagram.Node
	for _, version := range []int{4, 6} {
		if hasFamily(list.Prefixes, version) {
			families = append(families, m.within(s, family(version)))
		}
	}
	return m.Without(m.Or(families...), m.within(s, list))
}

var protocolsWithPorts = []policy.Protocol{policy.TCP, policy.UDP, policy.SCTP}

// numbered is the set in which an end uses a port of a range. Protocol 0 is any that has ports.
func (m *model) numbered(as role, protocol policy.Protocol, first, last uint16) diagram.Node {
	protocols := protocolsWithPorts
	if protocol != 0 {
		protocols = []policy.Protocol{protocol}
	}
	var ranges []diagram.Range
	for _, p := range protocols {
		if as.isSource {
			ranges = append(ranges, wholeProtocol(p))
		} else {
			ranges = append(ranges, Ports{p, first, last}.values())
		}
	}
	if as.isSource {
		return m.And(m.In(m.port(), ranges...), m.In(m.sourcePort(), diagram.Range{First: uint32(first), Last: uint32(last)}))
	}
	return m.In(m.port(), ranges...)
}

// named is the set in which an end uses the port to which one of these definitions gives a name.
func (m *model) named(as role, name string, definitions []endpoints.NamedPort) diagram.Node {
	set := diagram.False
	for _, d := range definitions {
		if d.Name == name {
			set = m.Or(set, m.numbered(as, d.Protocol, d.Port, d.Port))
		}
	}
	return set
}

// namedByPod is the set in which a pod uses the port that it calls by a name.
func (m *model) namedByPod(as role, protocol policy.Protocol, name string) diagram.Node {
	uses := m.holds(variable{side: as.side, property: namedPortOf, key: name, isSource: as.isSource})
	return m.And(m.is(as.side, pod), m.numbered(role{side: as.side}, protocol, 0, maxPort), uses)
}

// usesPorts resolves names on the endpoints that the entity selects.
func (m *model) usesPorts(in *selectable, ports []policy.Port, e *datastore.Entity, as role) diagram.Node {
	var sets []diagram.Node
	for _, port := range ports {
		if port.Name == "" {
			sets = append(sets, m.numbered(as, 0, port.First, port.Last))
			continue
		}
		s := selector.Everything()
		if e.Selector != nil {
			s = e.CombinedSelector()
		}
		sets = append(sets, m.And(m.selectsPodOrNode(in, as.side, s), m.namedByPod(as, 0, port.Name)))
		for _, peer := range in.peers.candidates(s) {
			if peer.Host != nil {
				sets = append(sets, m.And(m.selectsPeer(in, peer, s), m.within(as.side, peer.Nets), m.named(as, port.Name, peer.Host.Ports)))
			}
		}
	}
	return m.Or(sets...)
}

// behind is the set in which an end is an endpoint of a Service: as a destination, on one of its target ports.
func (m *model) behind(in *selectable, name endpoints.Name, as role) diagram.Node {
	service, known := in.services[name]
	if !known {
		return m.holds(variable{side: as.side, property: serviceOf, key: name.Name, namespace: name.Namespace, isSource: as.isSource})
	}
	members := m.within(as.side, datastore.NetsOf(prefixesOf(service.Addresses)...))
	if service.Selector != nil {
		pods := m.And(m.podIn(as.side, name.Namespace), m.selectsPodOrNode(in, as.side, datastore.MatchLabels(service.Selector)))
		members = m.Or(members, m.And(pods, m.ofFamily(as.side, service.Family)))
	}
	if as.isSource {
		return members
	}
	var targets []diagram.Node
	for _, target := range service.Targets {
		if target.Name != "" {
			targets = append(targets, m.namedByPod(as, target.Protocol, target.Name))
		} else {
			targets = append(targets, m.numbered(as, target.Protocol, target.Port, target.Port))
		}
	}
	return m.And(members, m.Or(targets...))
}

// primaryIsIPv4 is the guess at a dual-stack cluster's primary family, which no object in Git gives.
var primaryIsIPv4 = variable{side: noSide, property: guessOf, key: "primary family"}

// ofFamily is the set in which an end's address is of a Service's families.
func (m *model) ofFamily(s side, f endpoints.Family) diagram.Node {
	isDualStack := m.podRanges != nil && hasFamily(m.podRanges.Prefixes, 4) && hasFamily(m.podRanges.Prefixes, 6)
	switch {
	case f == endpoints.OnlyIPv4 || f == endpoints.OnlyIPv6:
		return m.within(s, family(int(f)))
	case f == endpoints.PrimaryFamily && isDualStack:
		guess := m.holds(primaryIsIPv4)
		return m.Or(m.And(m.within(s, family(4)), guess), m.Without(m.within(s, family(6)), guess))
	}
	return diagram.True
}

func (m *model) protocol(p policy.Protocol) diagram.Node { return m.In(m.port(), wholeProtocol(p)) }

func (m *model) icmp(match policy.ICMP) diagram.Node {
	first := uint16(*match.Type) << 8
	last := first | 0xff
	if match.Code != nil {
		first |= uint16(*match.Code) & 0xff
		last = first
	}
	return m.In(m.port(), Ports{policy.ICMPv4, first, last}.values(), Ports{policy.ICMPv6, first, last}.values())
}

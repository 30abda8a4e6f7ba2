package traffic

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/calico-gitops/calico-gitops/internal/calico/policy"
	"github.com/calico-gitops/calico-gitops/internal/plan/traffic/diagram"
)

const (
	maxPort = math.MaxUint16
	// mostPortsNamed bounds a description.
	mostPortsNamed = 12
)

// Ports is a range of one protocol's ports. For ICMP they stand for type*256+code. The zero value is every protocol and port.
type Ports struct {
	Protocol    policy.Protocol
	First, Last uint16
}

func (p Ports) values() diagram.Range {
	base := uint32(p.Protocol) << 16
	return diagram.Range{First: base | uint32(p.First), Last: base | uint32(p.Last)}
}

func wholeProtocol(p policy.Protocol) diagram.Range { return Ports{p, 0, maxPort}.values() }

func isICMP(r diagram.Range) bool {
	protocol := policy.Protocol(r.First >> 16)
	return r.Last <= wholeProtocol(protocol).Last && (protocol == policy.ICMPv4 || protocol == policy.ICMPv6)
}

// allPorts leaves out protocol 0 and port 0, which nothing uses.
func allPorts() []diagram.Range {
	var ranges []diagram.Range
	next := wholeProtocol(1).First
	for _, p := range protocolsWithPorts {
		ranges, next = append(ranges, diagram.Range{First: next, Last: wholeProtocol(p).First - 1}), wholeProtocol(p).First+1
	}
	return append(ranges, diagram.Range{First: next, Last: wholeProtocol(math.MaxUint8).Last})
}

// portsIn splits values of the port's variable by protocol.
func portsIn(values []diagram.Range) []Ports {
	var ports []Ports
	for _, r := range values {
		for p := r.First >> 16; p <= min(r.Last>>16, math.MaxUint8); p++ {
			whole := wholeProtocol(policy.Protocol(p))
			ports = append(ports, Ports{policy.Protocol(p), uint16(max(r.First, whole.First)), uint16(min(r.Last, whole.Last))})
		}
	}
	return ports
}

func (p Ports) String() string {
	protocol := p.Protocol.String()
	if protocol[0] <= '9' {
		protocol = "protocol " + protocol
	}
	switch {
	case p.First <= 1 && p.Last == maxPort:
		return protocol
	case !p.Protocol.HasPorts():
		return protocol + " " + icmpName(p.First, p.Last)
	case p.First == p.Last:
		return fmt.Sprintf("%d/%s", p.First, protocol)
	}
	return fmt.Sprintf("%d-%d/%s", p.First, p.Last, protocol)
}

func icmpName(first, last uint16) string {
	switch {
	case first == last:
		return fmt.Sprintf("type %d code %d", first>>8, first&0xff)
	case first>>8 == last>>8:
		return fmt.Sprintf("type %d", first>>8)
	}
	return fmt.Sprintf("types %d-%d", first>>8, last>>8)
}

func (m *model) isAboutPorts(number diagram.Var) bool {
	v := m.variables[number]
	return v.property == portOf || v.property == namedPortOf && !v.isSource
}

// describePorts names the ports of a set of connections, out of those that possible has.
func (m *model) describePorts(set, possible diagram.Node) []string {
	set, possible = m.Project(set, m.isAboutPorts), m.Project(possible, func(v diagram.Var) bool { return v == m.port() })
	// using is the ports of the set, given that the port has this one name, or for -1 none.
	using := func(name diagram.Var) diagram.Node {
		return m.Bind(set, func(v diagram.Var) diagram.Binding {
			if v == m.port() {
				return diagram.Binding{}
			}
			return diagram.Is(uint32(diagram.Leaf(v == name)))
		})
	}
	numbered := using(-1)
	included, excluded := m.portsOf(numbered), m.portsOf(m.Without(possible, numbered))
	var namedIn, namedOut []string
	for _, v := range m.Variables(set) {
		if v != m.port() {
			namedIn = append(namedIn, m.namedPortNames(v, m.Without(using(v), numbered))...)
			namedOut = append(namedOut, m.namedPortNames(v, m.Without(numbered, using(v)))...)
		}
	}
	switch {
	case len(excluded)+len(namedOut) == 0:
		return []string{"all ports"}
	case len(excluded) < len(included) || len(excluded) == 0:
		return []string{"all ports but " + strings.Join(bounded(append(portNames(excluded), namedOut...), mostPortsNamed), ", ")}
	}
	return bounded(append(portNames(included), namedIn...), mostPortsNamed)
}

func (m *model) portsOf(set diagram.Node) []Ports { return portsIn(m.Values(set, m.port())) }

func portNames(list []Ports) []string {
	names := make([]string, len(list))
	for i, ports := range list {
		names[i] = ports.String()
	}
	return names
}

func (m *model) namedPortNames(name diagram.Var, set diagram.Node) []string {
	var names []string
	for _, ports := range m.portsOf(set) {
		names = append(names, m.variables[name].key+"/"+ports.Protocol.String())
	}
	return slices.Compact(names)
}

// bounded keeps the first entries of a list, and counts the rest in a last one.
func bounded(entries []string, limit int) []string {
	if len(entries) <= limit {
		return entries
	}
	return append(entries[:limit-1:limit-1], fmt.Sprintf("%d more", len(entries)-limit+1))
}

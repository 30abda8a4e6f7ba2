package policytest

import (
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/calico-gitops/calico-gitops/internal/calico/policy"
)

// The ranges cover outside addresses, pods, nodes, and parts of each.
var (
	ipv4Nets = []string{
		"198.51.100.0/24", "203.0.113.10/32", "192.0.0.0/2", "10.244.0.0/16", "10.244.1.0/24", "10.244.2.0/23",
		"10.244.1.32/32", "10.0.0.0/8", "10.250.0.12/31",
	}
	ipv6Nets = []string{"2001:db8:1::/48", "2001:db8::/32", "fd00:244::/56", "fd00:244:0:1::/64", "fd00:244:0:2::/63", "fd00:250::/64"}
)

func (g *generator) rules(direction policy.Direction) (rules []policy.Rule) {
	g.repeat(1, 4, func() { rules = append(rules, g.rule(direction)) })
	// Without a last rule that takes the rest, nearly everything would be denied.
	if g.chance(45) {
		rules = append(rules, policy.Rule{Action: pick(g, policy.Allow, policy.Allow, policy.Pass)})
	}
	return rules
}

func (g *generator) rule(direction policy.Direction) policy.Rule {
	rule := policy.Rule{Action: pick(g, policy.Allow, policy.Allow, policy.Allow, policy.Allow, policy.Deny, policy.Deny, policy.Pass, policy.Log)}
	family := pick(g, 4, 4, 6)
	if g.chance(8) {
		rule.IPVersion = &family
	}
	peer, own := &rule.Source, &rule.Destination
	if direction == policy.Egress {
		peer, own = own, peer
	}
	switch {
	case g.chance(10):
		peer.Services = new(pick(g, services...))
	case g.chance(80):
		*peer = g.entity(family)
	}
	if g.chance(15) {
		*own = g.entity(family)
	}
	if rule.Destination.Services == nil && g.chance(55) {
		g.matchProtocol(&rule, family)
	} else if g.chance(15) {
		rule.Protocol = new(intstr.FromString(pick(g, "TCP", "UDP")))
	}
	return rule
}

var services = []policy.ServiceMatch{
	{Namespace: "bank", Name: "db"}, {Namespace: "labs", Name: "dns"}, {Namespace: "shop", Name: "web"}, {Namespace: "shop", Name: "web"},
}

// entity sets one or two fields, as more would seldom match.
func (g *generator) entity(family int) (entity policy.Entity) {
	nets, everything := ipv4Nets, "0.0.0.0/0"
	if family == 6 {
		nets, everything = ipv6Nets, "::/0"
	}
	g.repeat(1, 2, func() {
		switch g.IntN(10) {
		case 0, 1, 2:
			entity.Selector = g.selector(podTerms)
		case 3, 4:
			entity.NamespaceSelector = pick(g, g.selector(namespaceTerms), g.selector(namespaceTerms), "all()", "global()")
		case 5:
			entity.NotSelector = g.selector(podTerms)
		case 6:
			entity.ServiceAccounts = g.accounts()
		case 7, 8:
			entity.Nets = some(g, 3, append([]string{everything}, nets...)...)
		case 9:
			entity.NotNets = some(g, 2, nets...)
		}
	})
	return entity
}

func (g *generator) accounts() *policy.ServiceAccountMatch {
	var match policy.ServiceAccountMatch
	if g.chance(60) {
		match.Names = some(g, 2, "front", "back", "default")
	}
	if match.Names == nil || g.chance(30) {
		match.Selector = g.selector(accountTerms)
	}
	return &match
}

func (g *generator) matchProtocol(rule *policy.Rule, family int) {
	icmp, icmpTypes := "ICMP", []int{8, 8, 13}
	if family == 6 {
		icmp, icmpTypes = "ICMPv6", []int{128, 128, 139}
	}
	switch g.IntN(10) {
	case 0:
		rule.Protocol = new(intstr.Parse(pick(g, "TCP", "UDP", "SCTP", "UDPLite", "1", "58", "253", icmp)))
	case 1:
		rule.NotProtocol = new(intstr.Parse(pick(g, "TCP", "UDP", "17", "SCTP", icmp)))
	case 2, 3:
		rule.Protocol = new(intstr.FromString(icmp))
		match := &policy.ICMP{Type: new(pick(g, icmpTypes...))}
		if g.chance(50) {
			match.Code = new(g.IntN(2))
		}
		if g.chance(50) {
			rule.ICMP = match
		} else {
			rule.NotICMP = match
		}
	default:
		g.matchPorts(rule)
	}
}

func (g *generator) matchPorts(rule *policy.Rule) {
	if !g.isV331() && g.chance(8) {
		// From v3.32 on, names need no protocol.
		rule.Destination.Ports = g.ports("http", "dns", "metrics")
		return
	}
	rule.Protocol = new(intstr.Parse(pick(g, "TCP", "TCP", "TCP", "6", "UDP", "UDP", "SCTP")))
	destinations := []string{"53", "80", "443", "5432", "80:443", "8000:8080", "1:1023", "http", "http", "dns", "sql", "metrics"}
	sources := []string{"32768:45000", "45001:65535", "1024:32767", "beacon"}
	g.repeat(1, 2, func() {
		switch g.IntN(8) {
		case 0:
			rule.Source.Ports = g.ports(sources...)
		case 1:
			rule.Source.NotPorts = g.ports(sources...)[:1]
		case 2, 3:
			rule.Destination.NotPorts = g.ports(destinations...)
		default:
			rule.Destination.Ports = g.ports(destinations...)
		}
	})
}

func (g *generator) ports(choices ...string) (ports []intstr.IntOrString) {
	for _, text := range some(g, 3, choices...) {
		ports = append(ports, intstr.Parse(text))
	}
	return ports
}

package policy

import (
	"cmp"
	"net/netip"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/calico-gitops/calico-gitops/internal/calico/selector"
)

// warnOfDeadRules finds rules that the API takes, but that no packet can match. The spec has no defects.
func (s *Spec) warnOfDeadRules(r *reader) {
	if selectsNothing(s.Selector, "") || selectsNothing(s.NamespaceSelector, "") || selectsNothing(s.ServiceAccountSelector, "") {
		r.warn(specPath.to("selector"), "correct it, or remove the policy", "the policy's selectors can never match")
	}
	for _, direction := range []Direction{Ingress, Egress} {
		rules := s.rules(direction)
		if len(rules) > 0 && len(s.Types) > 0 && !slices.Contains(s.Types, direction) {
			r.warn(specPath.to(direction.key()), "add it to types, or remove the rules", "can never match: types leaves out %s", direction)
			continue
		}
		for i, rule := range rules {
			if cause := rule.contradiction(); cause != "" {
				r.warn(specPath.item(direction.key(), i), "correct or remove the rule", "can never match: %s", cause)
			}
			if i+1 < len(rules) && rule.decidesEverything() {
				r.warn(specPath.item(direction.key(), i+1), "move it up, or remove it", "can never match: the rule before it decides every packet")
				break
			}
		}
	}
}

func (rule *Rule) decidesEverything() bool {
	return rule.Action != Log && reflect.DeepEqual(*rule, Rule{Action: rule.Action, Metadata: rule.Metadata})
}

// contradiction says why no packet matches the rule, or returns "".
func (rule *Rule) contradiction() string {
	if rule.Protocol != nil && rule.NotProtocol != nil {
		wanted, _ := ParseProtocol(*rule.Protocol)
		if unwanted, _ := ParseProtocol(*rule.NotProtocol); wanted == unwanted {
			return "notProtocol excludes its protocol"
		}
	}
	if rule.ICMP != nil && rule.ICMP.Type != nil && rule.NotICMP != nil {
		if reflect.DeepEqual(rule.ICMP, rule.NotICMP) || reflect.DeepEqual(ICMP{Type: rule.ICMP.Type}, *rule.NotICMP) {
			return "notICMP excludes its icmp"
		}
	}
	for _, s := range rule.sides() {
		switch {
		case hasOtherFamily(s.Nets, familyOf(rule.Protocol)) || hasOtherFamily(s.NotNets, familyOf(rule.Protocol)):
			return "its protocol and the nets of its " + s.key + " are of different families"
		case coversNets(s.NotNets, s.Nets):
			return s.key + ".notNets excludes all its nets"
		case coversPorts(s.NotPorts, s.Ports):
			return s.key + ".notPorts excludes all its ports"
		case selectsNothing(s.Selector, s.NotSelector) || selectsNothing(s.NamespaceSelector, ""):
			return "no labels satisfy the selectors of its " + s.key
		}
	}
	return ""
}

// hasOtherFamily looks at the first entry, as the others have its family.
func hasOtherFamily(nets []string, family int) bool {
	if family == 0 || len(nets) == 0 {
		return false
	}
	prefix, _ := ParseNet(nets[0])
	return versionOf(prefix) != family
}

func selectsNothing(wanted, unwanted string) bool {
	if wanted == "" {
		return false
	}
	parsed, _ := selector.Parse(wanted)
	if unwanted != "" {
		excluded, _ := selector.Parse(unwanted)
		if excluded.String() == parsed.String() {
			return true
		}
		parsed = selector.AllOf(parsed, selector.Negate(excluded))
	}
	return parsed.Contradicts()
}

// coversNets reports whether there are nets, and each lies within one of excluded.
func coversNets(excluded, nets []string) bool {
	if len(excluded) == 0 || len(nets) == 0 {
		return false
	}
	covers := make(map[netip.Prefix]bool, len(excluded))
	for _, text := range excluded {
		prefix, _ := ParseNet(text)
		covers[prefix] = true
	}
	return !slices.ContainsFunc(nets, func(text string) bool {
		prefix, _ := ParseNet(text)
		for bits := range prefix.Bits() + 1 {
			if covers[netip.PrefixFrom(prefix.Addr(), bits).Masked()] {
				return false
			}
		}
		return true
	})
}

// coversPorts reports whether there are ports, and excluded holds them all.
func coversPorts(excluded, ports []intstr.IntOrString) bool {
	if len(excluded) == 0 || len(ports) == 0 {
		return false
	}
	ranges, names := mergePorts(excluded)
	return !slices.ContainsFunc(ports, func(value intstr.IntOrString) bool {
		port, _ := ParsePort(value)
		if port.Name != "" {
			return !names[port.Name]
		}
		i, _ := slices.BinarySearchFunc(ranges, port.Last, func(p Port, last uint16) int { return cmp.Compare(p.Last, last) })
		return i == len(ranges) || ranges[i].First > port.First
	})
}

// mergePorts returns the numbers as rising ranges that do not touch, and the names.
func mergePorts(values []intstr.IntOrString) (merged []Port, names map[string]bool) {
	var ranges []Port
	names = map[string]bool{}
	for _, value := range values {
		if port, _ := ParsePort(value); port.Name != "" {
			names[port.Name] = true
		} else {
			ranges = append(ranges, port)
		}
	}
	slices.SortFunc(ranges, func(a, b Port) int { return cmp.Compare(a.First, b.First) })
	for _, port := range ranges {
		if last := len(merged) - 1; last >= 0 && port.First-1 <= merged[last].Last {
			merged[last].Last = max(merged[last].Last, port.Last)
		} else {
			merged = append(merged, port)
		}
	}
	return merged, names
}

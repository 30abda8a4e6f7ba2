package policy

import (
	"cmp"
	"net/netip"
	"reflect"
	"slices"
	"strings"

	metavalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/calico-gitops/calico-gitops/internal/calico/selector"
	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
)

const (
	stagedSet    = "Set"
	stagedDelete = "Delete"
)

func (s *Spec) rules(direction Direction) []Rule {
	if direction == Ingress {
		return s.Ingress
	}
	return s.Egress
}

// key is the field that holds the rules of a direction.
func (d Direction) key() string { return strings.ToLower(string(d)) }

func (s *Spec) setDefaults(r *reader) {
	switch {
	case s.StagedAction == stagedDelete:
		s.Types = nil
	case len(s.Types) > 0:
	case len(s.Egress) == 0:
		s.Types = []Direction{Ingress}
	case len(s.Ingress) == 0:
		s.Types = []Direction{Egress}
	default:
		s.Types = []Direction{Ingress, Egress}
	}
	if !r.release.tierInName() {
		s.Tier = cmp.Or(s.Tier, DefaultTier)
		if strings.HasPrefix(r.id.Kind, "Staged") {
			s.StagedAction = cmp.Or(s.StagedAction, stagedSet)
		}
	}
}

func (s *Spec) check(r *reader) {
	r.checkPolicyName(cmp.Or(s.Tier, DefaultTier))
	if s.StagedAction == stagedDelete {
		if !reflect.DeepEqual(*s, Spec{StagedAction: stagedDelete, Tier: s.Tier}) {
			r.fail(specPath.to("stagedAction"), "keep only stagedAction and tier", "is Delete, but the spec has other fields")
		}
		return
	}
	if len(s.Types) == 0 {
		r.warn(specPath.to("types"), "set it, or write apiVersion: projectcalico.org/v3, which derives it from the rules",
			"is missing, and Felix reads a stored policy without types as both directions, Ingress and Egress")
	}
	s.checkHostFlags(r)
	r.checkNotBlank(s.Selector, specPath, "selector")
	for _, direction := range []Direction{Ingress, Egress} {
		for i, rule := range s.rules(direction) {
			rule.check(r, direction, specPath.item(direction.key(), i))
		}
	}
	if len(r.defects) == 0 {
		s.warnOfDeadRules(r)
	}
}

// checkNotBlank is stricter than Calico's API, since Felix may drop the whole policy for such a selector, or crash.
func (r *reader) checkNotBlank(text string, at Path, keys ...string) {
	if selector.IsBlank(text) {
		r.fail(at.to(keys...), "remove it, or write all()", "has only blanks, which Felix cannot read")
	}
}

func (r *reader) checkPolicyName(tier string) {
	name := r.id.Name
	prefix, rest, dotted := strings.Cut(name, ".")
	switch {
	case hasReservedPrefix(name) && strings.Contains(rest, "."):
		r.fail(namePath, "choose another", "%s begins like the policies that Calico derives from other APIs", diag.Quote(name))
	case strings.Contains(rest, "."):
		r.fail(namePath, "use - in place of the others", "%s has more than one dot", diag.Quote(name))
	case !r.release.tierInName():
	case dotted && prefix != tier:
		r.fail(namePath, "name it "+tier+"."+prefix+"-"+rest+", or set spec.tier to "+prefix,
			"Calico v3.%d reads %s as a policy of the tier %s, not of %s", r.release, diag.Quote(name), prefix, tier)
	case !dotted && tier != DefaultTier:
		r.fail(namePath, "name it "+tier+"."+name, "Calico v3.%d reads the tier from the name, and %s lacks it", r.release, diag.Quote(name))
	}
}

func (s *Spec) checkHostFlags(r *reader) {
	if s.PreDNAT && s.DoNotTrack {
		r.fail(specPath.to("preDNAT"), "keep one of them", "cannot be set together with doNotTrack")
	}
	if s.PreDNAT && (len(s.Egress) > 0 || slices.Contains(s.Types, Egress)) {
		r.fail(specPath.to("preDNAT"), "remove the egress rules, and Egress from types", "works only on ingress")
	}
	if (s.PreDNAT || s.DoNotTrack) && !s.ApplyOnForward {
		r.fail(specPath.to("applyOnForward"), "set it to true", "is needed by preDNAT and doNotTrack")
	}
}

// side is the source or the destination of a rule.
type side struct {
	*Entity
	key string
}

func (rule *Rule) sides() [2]side {
	return [2]side{{&rule.Source, "source"}, {&rule.Destination, "destination"}}
}

func (rule *Rule) check(r *reader, direction Direction, at Path) {
	rule.checkICMP(r, at)
	rule.checkFamily(r, at)
	if rule.HTTP != nil {
		rule.checkHTTP(r, direction, at.to("http"))
	}
	for _, s := range rule.sides() {
		r.checkNotBlank(s.Selector, at, s.key, "selector")
		r.checkNotBlank(s.NotSelector, at, s.key, "notSelector")
		rule.checkPorts(r, s.Ports, at, s.key, "ports")
		rule.checkPorts(r, s.NotPorts, at, s.key, "notPorts")
		if s.Services != nil {
			s.checkService(r, direction, at.to(s.key, "services"))
		}
	}
	if rule.Metadata != nil {
		for _, err := range metavalidation.ValidateAnnotations(rule.Metadata.Annotations, nil) {
			r.fail(at.to("metadata", "annotations"), "write it as an object's annotation", "%s", diag.Truncate(err.ErrorBody(), 200))
		}
	}
}

func (rule *Rule) checkPorts(r *reader, ports []intstr.IntOrString, at Path, keys ...string) {
	if len(ports) == 0 {
		return
	}
	const fix = "set the rule's protocol to TCP, UDP or SCTP"
	if rule.Protocol != nil {
		if protocol, _ := ParseProtocol(*rule.Protocol); !protocol.HasPorts() {
			r.fail(at.to(keys...), fix, "the protocol %s has no ports", protocol)
		}
		return
	}
	isNumeric := func(port intstr.IntOrString) bool { return !isPortName(port.String()) }
	if r.release < 32 || slices.ContainsFunc(ports, isNumeric) {
		r.fail(at.to(keys...), fix, "needs a protocol")
	}
}

// familyOf returns the IP version that the name of a protocol implies, or 0.
func familyOf(protocol *intstr.IntOrString) int {
	switch {
	case protocol == nil:
	case protocol.StrVal == ICMPv4.String():
		return 4
	case protocol.StrVal == ICMPv6.String():
		return 6
	}
	return 0
}

func versionOf(prefix netip.Prefix) int {
	if prefix.Addr().Is4() {
		return 4
	}
	return 6
}

func (rule *Rule) checkICMP(r *reader, at Path) {
	if rule.ICMP != nil && familyOf(rule.Protocol) == 0 {
		r.fail(at.to("icmp"), "set the rule's protocol to ICMP or ICMPv6, by name", "needs an ICMP protocol")
	}
	rule.ICMP.check(r, at, "icmp")
	rule.NotICMP.check(r, at, "notICMP")
	for _, protocol := range []*intstr.IntOrString{rule.Protocol, rule.NotProtocol} {
		if family := familyOf(protocol); family != 0 && rule.IPVersion != nil && *rule.IPVersion != family {
			r.fail(at.to("ipVersion"), "remove it", "is %d, but %s belongs to IPv%d", *rule.IPVersion, protocol, family)
		}
	}
}

func (icmp *ICMP) check(r *reader, at Path, key string) {
	if icmp != nil && icmp.Code != nil && icmp.Type == nil {
		r.fail(at.to(key, "code"), "set type too", "means nothing without a type")
	}
}

func (rule *Rule) checkFamily(r *reader, at Path) {
	family := 0
	if rule.IPVersion != nil {
		family = *rule.IPVersion
	}
	check := func(side, key string, nets []string) {
		for i, text := range nets {
			prefix, _ := ParseNet(text)
			switch family = cmp.Or(family, versionOf(prefix)); {
			case versionOf(prefix) != family:
				r.fail(at.to(side).item(key, i), "write one rule for each family",
					"%s is IPv%d, in a rule for IPv%d, and so can never match", text, versionOf(prefix), family)
			case key == "notNets" && prefix.Bits() == 0:
				r.fail(at.to(side).item(key, i), "remove the entry or the rule", "%s leaves no address, so the rule can never match", text)
			}
		}
	}
	for _, s := range rule.sides() {
		check(s.key, "nets", s.Nets)
		check(s.key, "notNets", s.NotNets)
	}
}

// Limits on an HTTP match, from v3.32 on.
const (
	maxHTTPEntries = 20
	maxHTTPPath    = 1024
)

func (rule *Rule) checkHTTP(r *reader, direction Direction, at Path) {
	isTCP := rule.Protocol == nil || rule.Protocol.StrVal == TCP.String()
	if direction != Ingress || rule.Action != Allow || !isTCP {
		r.fail(at, "remove it, or change the rule", "works only in an ingress rule with the action Allow, and the protocol TCP or none")
	}
	isLimited := r.release >= 32
	if isLimited && max(len(rule.HTTP.Methods), len(rule.HTTP.Paths)) > maxHTTPEntries {
		r.fail(at, "split the rule", "has more than %d methods or paths", maxHTTPEntries)
	}
	for i, path := range rule.HTTP.Paths {
		if (path.Exact == "") == (path.Prefix == "") {
			r.fail(at.item("paths", i), "give each path an entry of its own", "needs either exact or prefix")
		} else if isLimited && len(path.Exact+path.Prefix) > maxHTTPPath {
			r.fail(at.item("paths", i), "use a shorter prefix", "is longer than %d characters", maxHTTPPath)
		}
	}
}

func (s side) checkService(r *reader, direction Direction, at Path) {
	hasSelector := s.Selector+s.NotSelector+s.NamespaceSelector != "" || s.ServiceAccounts != nil
	if hasSelector || len(s.Nets)+len(s.NotNets) > 0 {
		r.fail(at, "give the Service a rule of its own", "cannot be combined with selectors, serviceAccounts or nets")
	}
	isDestination := s.key == "destination"
	if isDestination && len(s.Ports)+len(s.NotPorts) > 0 {
		r.fail(at, "remove the ports; those of the Service apply", "cannot be combined with ports or notPorts")
	}
	if isDestination == (direction == Ingress) {
		r.fail(at, "select those pods with the policy's selector", "cannot be the %s of an %s rule", s.key, direction.key())
	}
	if s.Services.Namespace == "" && strings.Contains(r.id.Kind, "Global") {
		r.fail(at.to("namespace"), "name the Service's namespace", "is missing, and a global policy has none of its own")
	}
}

package datastore

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/calico-gitops/calico-gitops/internal/calico/endpoints"
	"github.com/calico-gitops/calico-gitops/internal/calico/policy"
	"github.com/calico-gitops/calico-gitops/internal/calico/selector"
	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

// calicoReader reads one stored policy, with the mistakes that Calico's API would have refused.
type calicoReader struct {
	namespace string
	release   release
	// ignored means that Felix treats the whole policy as absent.
	ignored    bool
	unreadable string
}

// readCalicoPolicy returns nil for a policy that Felix does not enforce.
func readCalicoPolicy(o manifest.Object, release release) *Policy {
	var content struct {
		Spec policy.Spec `json:"spec"`
	}
	if err := o.Decode(&content); err != nil {
		return unreadablePolicy(o, manifest.TypeError(errors.Unwrap(err)).Error())
	}
	spec, r := content.Spec, calicoReader{namespace: o.ID.Namespace, release: release}
	p := &Policy{
		Position: Position{Layer: Normal, Tier: release.tierOf(o.ID.Name, spec.Tier), Order: math.Inf(1)},
		Meaning: Meaning{
			Selector: r.subject(spec), Ingress: r.rules(spec.Ingress), Egress: r.rules(spec.Egress),
			GovernsIngress: governs(spec.Types, policy.Ingress), GovernsEgress: governs(spec.Types, policy.Egress),
		},
	}
	if spec.Order != nil {
		p.Order = *spec.Order
	}
	if o.ID.Namespace == "" {
		p.OnForward = spec.ApplyOnForward
		switch {
		case spec.DoNotTrack:
			p.Layer = Untracked
		case spec.PreDNAT:
			p.Layer, p.GovernsEgress = PreDNAT, false
		}
	}
	if r.ignored {
		return nil
	}
	p.TieBreak, p.Unreadable = release.tieBreak(o.ID, "", o.ID.Kind), r.unreadable
	return p
}

// governs takes a policy without types for one of both directions, as Felix does.
func governs(types []policy.Direction, direction policy.Direction) bool {
	return len(types) == 0 || slices.ContainsFunc(types, func(t policy.Direction) bool { return strings.EqualFold(string(t), string(direction)) })
}

// unreadablePolicy may do anything to whatever it could select.
func unreadablePolicy(o manifest.Object, why string) *Policy {
	return &Policy{
		Position: Position{Layer: Normal, Tier: policy.DefaultTier, Order: math.Inf(-1)},
		Meaning: Meaning{
			Selector: cmp.Or(inNamespace(o.ID.Namespace), selector.Everything()), GovernsIngress: true, GovernsEgress: true,
			Ingress: guesses(Rule{}), Egress: guesses(Rule{}),
		},
		Unreadable: why,
	}
}

func guesses(rule Rule) []Rule {
	var rules []Rule
	for _, action := range []policy.Action{policy.Allow, policy.Deny, policy.Pass} {
		rule.Action, rule.Uncertain = action, true
		rules = append(rules, rule)
	}
	return rules
}

// subject edits the selector as text where Calico does, so all( ) with a space stays as it is.
func (r *calicoReader) subject(spec policy.Spec) *selector.Selector {
	text, accounts := spec.Selector, inherited(spec.ServiceAccountSelector, AccountPrefix)
	scope := inNamespace(r.namespace)
	if r.namespace == "" {
		if spec.NamespaceSelector != "" {
			text = strings.ReplaceAll(text, "all()", "has("+NamespaceLabel+")")
			scope = replacing(inherited(spec.NamespaceSelector, NamespacePrefix), selector.All, selector.HasKey(NamespaceLabel))
		}
		if spec.ServiceAccountSelector != "" {
			text = strings.ReplaceAll(text, "all()", "has("+AccountLabel+")")
			accounts = replacing(accounts, selector.All, selector.HasKey(AccountLabel))
		}
	}
	r.joins(text, scope, accounts)
	return cmp.Or(selector.AllOf(scope, r.selector(text), accounts), selector.Everything())
}

// joins notes that Calico puts a selector in parentheses to join it to others. One of only blanks then no longer parses.
func (r *calicoReader) joins(text string, others ...*selector.Selector) {
	r.ignored = r.ignored || selector.IsBlank(text) && selector.AllOf(others...) != nil
}

// selector returns nil for an empty one.
func (r *calicoReader) selector(text string) *selector.Selector {
	if text == "" {
		return nil
	}
	s, err := selector.Parse(text)
	r.ignored = r.ignored || err != nil
	return s
}

// inherited returns nil for a selector that is empty or does not parse, since Calico drops that.
func inherited(text, prefix string) *selector.Selector {
	s, err := selector.Parse(text)
	if text == "" || err != nil {
		return nil
	}
	return prefixed(s, prefix)
}

var actions = map[string]policy.Action{"": policy.Allow, "allow": policy.Allow, "deny": policy.Deny, "pass": policy.Pass, "log": policy.Log}

func (r *calicoReader) rules(written []policy.Rule) []Rule {
	var rules []Rule
	for i, w := range written {
		rule := Rule{Index: i, Protocol: r.protocol(w.Protocol), NotProtocol: r.protocol(w.NotProtocol), ICMP: w.ICMP, NotICMP: w.NotICMP}
		rule.IPVersion = ipVersionOf(w)
		rule.Source, rule.Destination = r.entity(w.Source, rule.Protocol), r.entity(w.Destination, rule.Protocol)
		action, known := actions[strings.ToLower(string(w.Action))]
		switch rule.Action = action; {
		case !known:
			r.unreadable = "Felix fails on the action " + diag.Quote(string(w.Action))
			rules = append(rules, guesses(rule)...)
		case action != policy.Log:
			rules = append(rules, rule)
		}
	}
	return rules
}

// ipVersionOf lets ICMP imply a family only where it is given by name, as Felix does.
func ipVersionOf(rule policy.Rule) int {
	switch {
	case rule.IPVersion != nil:
		return *rule.IPVersion
	case rule.Protocol == nil:
		return 0
	}
	return map[string]int{"icmp": 4, "icmpv6": 6}[strings.ToLower(rule.Protocol.String())]
}

func (r *calicoReader) protocol(value *intstr.IntOrString) policy.Protocol {
	if value == nil {
		return 0
	}
	protocol, ok := policy.ParseProtocol(*value)
	r.ignored = r.ignored || !ok
	return protocol
}

func (r *calicoReader) entity(w policy.Entity, protocol policy.Protocol) Entity {
	e := Entity{
		NotSelector: r.selector(w.NotSelector), Nets: parseNets(w.Nets), NotNets: parseNets(w.NotNets),
		Ports: r.ports(w.Ports, protocol), NotPorts: r.ports(w.NotPorts, protocol),
	}
	if w.Services != nil && w.Services.Name != "" {
		e.Service = &endpoints.Name{Namespace: w.Services.Namespace, Name: w.Services.Name}
	}
	accounts := accountsOf(w.ServiceAccounts)
	var scope *selector.Selector
	switch {
	case w.NamespaceSelector != "":
		scope = namespacesOf(inherited(w.NamespaceSelector, NamespacePrefix))
	case accounts != nil || w.Selector != "" || w.NotSelector != "":
		scope = inNamespace(r.namespace)
	}
	r.joins(w.Selector, scope, accounts)
	if selector.IsBlank(w.NotSelector) {
		r.unreadable = "Felix fails on a notSelector of only blanks"
	}
	e.Selector = selector.AllOf(scope, accounts, r.selector(w.Selector))
	return e
}

// namespacesOf gives all() and global() their meaning in a rule's namespaceSelector.
func namespacesOf(s *selector.Selector) *selector.Selector {
	namespaced := selector.HasKey(NamespaceLabel)
	return replacing(replacing(s, selector.All, namespaced), selector.Global, selector.Negate(namespaced))
}

func accountsOf(match *policy.ServiceAccountMatch) *selector.Selector {
	if match == nil {
		return nil
	}
	s := inherited(match.Selector, AccountPrefix)
	if len(match.Names) > 0 {
		return selector.AllOf(s, selector.OneOf(AccountLabel, match.Names...))
	}
	return s
}

func (r *calicoReader) ports(written []intstr.IntOrString, protocol policy.Protocol) []policy.Port {
	var ports []policy.Port
	for _, value := range written {
		port, ok := policy.ParsePort(value)
		if !ok {
			r.unreadable = "Calico cannot read the port " + diag.Quote(value.String())
			continue
		}
		numeric := port.Name == ""
		needsProtocol := numeric || r.release == before32
		if numeric && port.First == 0 || needsProtocol && !protocol.HasPorts() {
			r.ignored = true
		}
		ports = append(ports, port)
	}
	return ports
}

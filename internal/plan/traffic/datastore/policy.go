package datastore

import (
	"crypto/sha256"
	"net/netip"
	"slices"
	"strings"

	"github.com/calico-gitops/calico-gitops/internal/calico/endpoints"
	"github.com/calico-gitops/calico-gitops/internal/calico/policy"
	"github.com/calico-gitops/calico-gitops/internal/calico/selector"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

// The labels that Calico gives a pod, and the prefixes under which it inherits those of its namespace and account.
const (
	NamespaceLabel    = "projectcalico.org/namespace"
	AccountLabel      = "projectcalico.org/serviceaccount"
	OrchestratorLabel = "projectcalico.org/orchestrator"
	NamespacePrefix   = "pcns."
	AccountPrefix     = "pcsa."
)

// Layer is where in a packet's path a policy is enforced.
type Layer int

// The layers, in a packet's order. Pods have only the last.
const (
	Untracked Layer = iota
	PreDNAT
	Normal
)

// Policy is a policy of any kind, as Felix enforces it.
type Policy struct {
	ID   manifest.ID
	Hash string
	Position
	Meaning
	// Unreadable says why it is not known what Felix makes of the policy.
	Unreadable string
}

// Position is a policy's place among the others.
type Position struct {
	Layer Layer
	Tier  string
	// Order is infinite if the policy has none.
	Order float64
	// TieBreak orders policies of equal Order.
	TieBreak string
}

// Meaning is what a policy does when its turn comes.
type Meaning struct {
	// Selector includes the policy's namespace, and its selectors of namespaces and accounts.
	Selector                      *selector.Selector
	GovernsIngress, GovernsEgress bool
	Ingress, Egress               []Rule
	OnForward                     bool
}

// Rules returns those of one direction, and whether the policy governs it.
func (p *Policy) Rules(direction policy.Direction) ([]Rule, bool) {
	if direction == policy.Ingress {
		return p.Ingress, p.GovernsIngress
	}
	return p.Egress, p.GovernsEgress
}

// Entities visits the source and the destination of every rule.
func (p *Policy) Entities(yield func(*Entity) bool) {
	for _, rules := range [][]Rule{p.Ingress, p.Egress} {
		for i := range rules {
			if !yield(&rules[i].Source) || !yield(&rules[i].Destination) {
				return
			}
		}
	}
}

// Terms visits every term of every selector.
func (p *Policy) Terms(visit func(term *selector.Selector)) {
	p.Selector.Walk(visit)
	for entity := range p.Entities {
		for _, s := range entity.Selectors() {
			s.Walk(visit)
		}
	}
}

// Rule is one of Felix's rules. One in a Kubernetes policy becomes several.
type Rule struct {
	// Index is the position of the rule that the user wrote.
	Index int
	// Action is Allow, Deny or Pass.
	Action policy.Action
	// IPVersion, Protocol and NotProtocol are 0 if they are not set.
	IPVersion             int
	Protocol, NotProtocol policy.Protocol
	ICMP, NotICMP         *policy.ICMP
	Source, Destination   Entity
	// Uncertain marks a guess at what an unreadable rule does. It may or may not match.
	Uncertain bool
}

// Entity is the source or the destination of a rule. What is nil matches everything.
type Entity struct {
	Selector, NotSelector *selector.Selector
	Nets, NotNets         *Nets
	Ports, NotPorts       []policy.Port
	Service               *endpoints.Name
}

// Selectors returns those that are set.
func (e *Entity) Selectors() []*selector.Selector {
	var selectors []*selector.Selector
	for _, s := range []*selector.Selector{e.Selector, e.NotSelector} {
		if s != nil {
			selectors = append(selectors, s)
		}
	}
	return selectors
}

// Nets is a list of ranges. Equal lists have the same Digest.
type Nets struct {
	Prefixes []netip.Prefix
	Digest   [sha256.Size]byte
}

// NetsOf returns nil for an empty list.
func NetsOf(prefixes ...netip.Prefix) *Nets {
	if len(prefixes) == 0 {
		return nil
	}
	var text []byte
	for _, prefix := range prefixes {
		text = append(prefix.AppendTo(text), ' ')
	}
	return &Nets{Prefixes: prefixes, Digest: sha256.Sum256(text)}
}

// parseNets skips what does not parse, as Calico does.
func parseNets(texts []string) *Nets {
	var prefixes []netip.Prefix
	for _, text := range texts {
		if prefix, ok := policy.ParseNet(text); ok {
			prefixes = append(prefixes, prefix)
		}
	}
	return NetsOf(prefixes...)
}

// prefixed moves a selector to the labels that a pod inherits.
func prefixed(s *selector.Selector, prefix string) *selector.Selector {
	return s.Rewrite(func(term *selector.Selector) *selector.Selector {
		if term.Key == "" {
			return term
		}
		return &selector.Selector{Op: term.Op, Key: prefix + term.Key, Values: term.Values}
	})
}

// replacing puts another selector in the place of all() or global().
func replacing(s *selector.Selector, op selector.Op, with *selector.Selector) *selector.Selector {
	if s == nil {
		return nil
	}
	return s.Rewrite(func(term *selector.Selector) *selector.Selector {
		if term.Op == op {
			return with
		}
		return term
	})
}

func inNamespace(namespace string) *selector.Selector {
	if namespace == "" {
		return nil
	}
	return selector.OneOf(NamespaceLabel, namespace)
}

// IsInherited reports whether a pod has the label from its namespace or its account.
func IsInherited(key string) bool {
	return strings.HasPrefix(key, NamespacePrefix) || strings.HasPrefix(key, AccountPrefix)
}

// CombinedSelector is Selector less NotSelector. Felix tests both on the same endpoint or set, if Selector is set.
func (e *Entity) CombinedSelector() *selector.Selector {
	if e.NotSelector == nil {
		return e.Selector
	}
	return selector.AllOf(e.Selector, selector.Negate(e.NotSelector))
}

// HasNamedPort reports whether a port must be resolved on each endpoint.
func (e *Entity) HasNamedPort() bool {
	isNamed := func(port policy.Port) bool { return port.Name != "" }
	return slices.ContainsFunc(e.Ports, isNamed) || slices.ContainsFunc(e.NotPorts, isNamed)
}

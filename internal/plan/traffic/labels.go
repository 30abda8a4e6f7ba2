package traffic

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/calico-gitops/calico-gitops/internal/calico/endpoints"
	"github.com/calico-gitops/calico-gitops/internal/calico/selector"
	"github.com/calico-gitops/calico-gitops/internal/plan/traffic/datastore"
	"github.com/calico-gitops/calico-gitops/internal/plan/traffic/diagram"
)

// termTest compiles a term that tests a label, whose canonical key is given.
type termTest func(key string, term *selector.Selector) diagram.Node

func (m *model) evaluate(s *selector.Selector, test termTest) diagram.Node {
	m.Spend(1)
	switch s.Op {
	case selector.All, selector.Global:
		return diagram.True
	case selector.Not:
		return m.Not(m.evaluate(s.Operands[0], test))
	case selector.And:
		all := diagram.True
		for _, operand := range s.Operands {
			if all = m.And(all, m.evaluate(operand, test)); all == diagram.False {
				break
			}
		}
		return all
	case selector.Or:
		parts := make([]diagram.Node, len(s.Operands))
		for i, operand := range s.Operands {
			parts[i] = m.evaluate(operand, test)
		}
		return m.Or(parts...)
	}
	return test(canonicalKey(s.Key), s)
}

// selectsPodOrNode is the set in which a selector matches an end by labels that could be any.
func (m *model) selectsPodOrNode(in *selectable, at side, s *selector.Selector) diagram.Node {
	pods := m.And(m.is(at, pod), m.evaluate(s, func(key string, term *selector.Selector) diagram.Node { return m.podLabel(in, at, key, term) }))
	if !in.autoHostEndpoints {
		return pods
	}
	return m.Or(pods, m.And(m.is(at, node), m.evaluate(s, func(key string, term *selector.Selector) diagram.Node {
		if onlyOnPods := isAlwaysPresent(key) || key == datastore.OrchestratorLabel || datastore.IsInherited(key); onlyOnPods {
			return diagram.False
		}
		return m.labelMatches(variable{side: at, key: key}, term)
	})))
}

func (m *model) podLabel(in *selectable, at side, key string, term *selector.Selector) diagram.Node {
	switch {
	case key == datastore.OrchestratorLabel:
		return diagram.Leaf(term.Accepts("k8s"))
	case datastore.IsInherited(key):
		return m.inheritedLabel(in, at, key, term)
	}
	return m.labelMatches(variable{side: at, key: key}, term)
}

// labelMatches tests a label that may have any value.
func (m *model) labelMatches(label variable, term *selector.Selector) diagram.Node {
	label.property = labelOf
	values := m.labels[label.key]
	var accepted []diagram.Range
	switch term.Op {
	case selector.Has:
		if isAlwaysPresent(label.key) {
			return diagram.True
		}
		return m.holds(label)
	case selector.In:
		for _, text := range term.Values {
			accepted = append(accepted, diagram.One(values.numbers[text]))
		}
		return m.In(m.variable(label), accepted...)
	}
	m.Spend(len(values.texts))
	for _, text := range values.texts {
		if term.Accepts(text) {
			accepted = append(accepted, diagram.One(values.numbers[text]))
		}
	}
	others := []diagram.Range{{First: values.firstOther(), Last: diagram.Max}}
	if isAlwaysPresent(label.key) {
		others = append(others, diagram.One(absent))
	}
	// Patterns count as independent, so some texts are considered that cannot exist. None is missed.
	pattern := label
	pattern.property, pattern.op, pattern.pattern = patternOf, term.Op, term.Values[0]
	return m.Or(m.In(m.variable(label), accepted...), m.And(m.In(m.variable(label), others...), m.holds(pattern)))
}

type inheritedTerm struct {
	in   *selectable
	at   side
	text string
}

// inheritedLabel tests a label of a pod's namespace or account. It has the declared value, if there is one.
func (m *model) inheritedLabel(in *selectable, at side, key string, term *selector.Selector) diagram.Node {
	cacheKey := inheritedTerm{in, at, term.String()}
	if result, known := m.inheritors[cacheKey]; known {
		return result
	}
	var accepting, refusing []diagram.Node
	sort := func(labels declaredLabels, name string, where func() diagram.Node) {
		m.Spend(1)
		if accepted, declared := labels.accepts(name, term); accepted {
			accepting = append(accepting, where())
		} else if declared {
			refusing = append(refusing, where())
		}
	}
	has := func(key, text string) diagram.Node { return m.In(m.label(at, key), diagram.One(m.number(key, text))) }
	if name, ofNamespace := strings.CutPrefix(key, datastore.NamespacePrefix); ofNamespace {
		for _, namespace := range slices.Sorted(maps.Keys(in.namespaces)) {
			sort(in.namespaces[namespace], name, func() diagram.Node { return has(datastore.NamespaceLabel, namespace) })
		}
	} else {
		for _, account := range slices.SortedFunc(maps.Keys(in.accounts), compareNames) {
			sort(in.accounts[account], strings.TrimPrefix(key, datastore.AccountPrefix), func() diagram.Node {
				return m.And(has(datastore.NamespaceLabel, account.Namespace), has(datastore.AccountLabel, account.Name))
			})
		}
	}
	result := m.Or(m.Or(accepting...), m.Without(m.labelMatches(variable{side: at, key: key}, term), m.Or(refusing...)))
	m.inheritors[cacheKey] = result
	return result
}

func compareNames(a, b endpoints.Name) int {
	return cmp.Or(strings.Compare(a.Namespace, b.Namespace), strings.Compare(a.Name, b.Name))
}

// selectsPeer is True or False, unless it depends on labels of a network set's namespace that Git does not declare.
func (m *model) selectsPeer(in *selectable, peer *datastore.Peer, s *selector.Selector) diagram.Node {
	return m.evaluate(s, func(key string, term *selector.Selector) diagram.Node {
		value, present := peer.Labels[key]
		name, inherited := strings.CutPrefix(key, datastore.NamespacePrefix)
		if present || !inherited || peer.ID.Namespace == "" {
			return diagram.Leaf(present && term.Accepts(value))
		}
		if accepted, declared := in.namespaces[peer.ID.Namespace].accepts(name, term); declared {
			return diagram.Leaf(accepted)
		}
		return m.labelMatches(variable{side: noSide, key: key, namespace: peer.ID.Namespace}, term)
	})
}

// appliesTo is the set in which a policy's selector matches an endpoint.
func (m *model) appliesTo(in *selectable, at side, s *selector.Selector) diagram.Node {
	matches := []diagram.Node{m.selectsPodOrNode(in, at, s)}
	if len(in.hosts) > 0 {
		for _, peer := range in.peers.candidates(s) {
			if peer.Host != nil {
				matches = append(matches, m.And(m.selectsPeer(in, peer, s), m.is(at, m.hostKind(peer.ID))))
			}
		}
	}
	return m.Or(matches...)
}

// selects is the set in which a rule's selector matches an end: by its labels, or by an address that a matching peer holds.
func (m *model) selects(in *selectable, at side, s *selector.Selector) diagram.Node {
	matches := []diagram.Node{m.selectsPodOrNode(in, at, s)}
	for _, peer := range in.peers.candidates(s) {
		if selected := m.selectsPeer(in, peer, s); selected != diagram.False {
			matches = append(matches, m.And(selected, m.within(at, peer.Nets)))
		}
	}
	return m.Or(matches...)
}

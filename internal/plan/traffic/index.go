package traffic

import (
	"maps"
	"slices"
	"strings"

	"github.com/calico-gitops/calico-gitops/internal/calico/endpoints"
	"github.com/calico-gitops/calico-gitops/internal/calico/selector"
	"github.com/calico-gitops/calico-gitops/internal/plan/traffic/datastore"
)

// requirements lists, by key, the values of which an endpoint has one. A key with no values is absent.
type requirements map[string][]string

// requiredBy returns what a selector asks of an endpoint's own labels in every case.
func requiredBy(s *selector.Selector) requirements {
	required := requirements{}
	var visit func(*selector.Selector)
	visit = func(s *selector.Selector) {
		switch key := canonicalKey(s.Key); {
		case s.Op == selector.And:
			for _, operand := range s.Operands {
				visit(operand)
			}
		case s.Op == selector.In && !datastore.IsInherited(key) && key != datastore.OrchestratorLabel:
			required[key] = s.Values
		}
	}
	visit(s)
	return required
}

func (r requirements) compatible(other requirements) bool {
	for key, values := range r {
		others, constrained := other[key]
		if constrained && !slices.ContainsFunc(values, func(value string) bool { return slices.Contains(others, value) }) {
			return false
		}
	}
	return true
}

func (r requirements) admits(w endpoints.Workload) bool {
	for key, values := range r {
		value := w.Labels[key]
		switch key {
		case datastore.NamespaceLabel:
			value = w.Namespace
		case datastore.AccountLabel:
			value = w.Account
		}
		if !slices.Contains(values, value) {
			return false
		}
	}
	return true
}

type label struct{ key, value string }

// policyIndex finds the policies that can select an endpoint without reading the others.
type policyIndex struct {
	all      []*datastore.Policy
	required []requirements
	byLabel  map[label][]int
	// constrained counts the policies that require a key. unconstrained lists the others, once it is asked for.
	constrained   map[string]int
	unconstrained map[string][]int
}

func newPolicyIndex(policies []*datastore.Policy) *policyIndex {
	x := &policyIndex{all: policies, byLabel: map[label][]int{}, constrained: map[string]int{}, unconstrained: map[string][]int{}}
	for i, p := range policies {
		x.required = append(x.required, requiredBy(p.Selector))
		for key, values := range x.required[i] {
			x.constrained[key]++
			for _, value := range values {
				x.byLabel[label{key, value}] = append(x.byLabel[label{key, value}], i)
			}
		}
	}
	return x
}

// candidates returns, in order, the policies that may select an endpoint, and how many it read to find them.
func (x *policyIndex) candidates(endpoint requirements) (policies []*datastore.Policy, read int) {
	best, fewest := "", len(x.all)
	for _, key := range slices.Sorted(maps.Keys(endpoint)) {
		count := len(x.all) - x.constrained[key]
		for _, value := range endpoint[key] {
			count += len(x.byLabel[label{key, value}])
		}
		if count < fewest {
			best, fewest = key, count
		}
	}
	if best == "" {
		return x.all, len(x.all)
	}
	positions := slices.Clone(x.indifferentTo(best))
	for _, value := range endpoint[best] {
		positions = append(positions, x.byLabel[label{best, value}]...)
	}
	slices.Sort(positions)
	for _, i := range slices.Compact(positions) {
		if x.required[i].compatible(endpoint) {
			policies = append(policies, x.all[i])
		}
	}
	return policies, fewest
}

func (x *policyIndex) indifferentTo(key string) []int {
	positions, known := x.unconstrained[key]
	if !known {
		for i, required := range x.required {
			if _, constrained := required[key]; !constrained {
				positions = append(positions, i)
			}
		}
		x.unconstrained[key] = positions
	}
	return positions
}

// peerIndex finds the network sets and host endpoints that a selector can match.
type peerIndex struct {
	all     []*datastore.Peer
	byLabel map[label][]*datastore.Peer
}

func newPeerIndex(peers []*datastore.Peer) *peerIndex {
	x := &peerIndex{all: peers, byLabel: map[label][]*datastore.Peer{}}
	for _, peer := range peers {
		for key, value := range peer.Labels {
			x.byLabel[label{key, value}] = append(x.byLabel[label{key, value}], peer)
		}
	}
	return x
}

func (x *peerIndex) candidates(s *selector.Selector) []*datastore.Peer {
	fewest := x.all
	if len(fewest) == 0 {
		return nil
	}
	required := requiredBy(s)
	for _, key := range slices.Sorted(maps.Keys(required)) {
		var found []*datastore.Peer
		for _, value := range required[key] {
			found = append(found, x.byLabel[label{key, value}]...)
		}
		if len(found) < len(fewest) {
			fewest = found
		}
	}
	return fewest
}

// couldSelect reports whether a selector matches a peer, given some labels of the peer's namespace.
func couldSelect(s *selector.Selector, peer *datastore.Peer, wanted bool) bool {
	return couldBe(s, wanted, func(key string, term *selector.Selector, wanted bool) bool {
		if peer.ID.Namespace != "" && strings.HasPrefix(key, datastore.NamespacePrefix) {
			return true
		}
		value, present := peer.Labels[key]
		return wanted == (present && term.Accepts(value))
	})
}

// couldSelectPod goes by the labels that Calico gives every pod.
func couldSelectPod(s *selector.Selector) bool {
	return couldBe(s, true, func(key string, term *selector.Selector, wanted bool) bool {
		if key == datastore.OrchestratorLabel {
			return wanted == term.Accepts("k8s")
		}
		return wanted || !isAlwaysPresent(key) || term.Op != selector.Has
	})
}

// couldBe reports whether a selector may have the wanted result, given whether each term on a label may. In doubt it says yes.
func couldBe(s *selector.Selector, wanted bool, termCouldBe func(key string, term *selector.Selector, wanted bool) bool) bool {
	could := func(operand *selector.Selector) bool { return couldBe(operand, wanted, termCouldBe) }
	cannot := func(operand *selector.Selector) bool { return !could(operand) }
	switch {
	case s.Op == selector.Not:
		return couldBe(s.Operands[0], !wanted, termCouldBe)
	case s.Op == selector.And && wanted, s.Op == selector.Or && !wanted:
		return !slices.ContainsFunc(s.Operands, cannot)
	case len(s.Operands) > 0:
		return slices.ContainsFunc(s.Operands, could)
	case s.Key == "":
		return wanted
	}
	return termCouldBe(canonicalKey(s.Key), s, wanted)
}

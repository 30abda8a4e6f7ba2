package traffic

import (
	"maps"
	"slices"

	"github.com/calico-gitops/calico-gitops/internal/calico/endpoints"
	"github.com/calico-gitops/calico-gitops/internal/calico/selector"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/plan/traffic/datastore"
)

// state is a cluster on one side of a change.
type state struct {
	*selectable
	policies *policyIndex
	tiers    map[string]datastore.Tier
	felix    datastore.Felix
}

// selectable is all that gives a rule its meaning. Two states that agree on it share it, and with it their compiled rules.
type selectable struct {
	peers             *peerIndex
	hosts             map[manifest.ID]*datastore.Peer
	autoHostEndpoints bool
	// namespaces and accounts hold the labels whose value Git decides.
	namespaces map[string]declaredLabels
	accounts   map[endpoints.Name]declaredLabels
	services   map[endpoints.Name]endpoints.Service
}

// declaredLabels maps a key to its value, or to nil if the label is known to be absent.
type declaredLabels map[string]*string

func (l declaredLabels) accepts(key string, term *selector.Selector) (accepted, declared bool) {
	value, declared := l[key]
	return value != nil && term.Accepts(*value), declared
}

// newState takes the store on the other side of the change too, or the same one again.
func newState(c Cluster, store, other *datastore.Store) *state {
	s := &selectable{
		peers: newPeerIndex(store.Peers), hosts: map[manifest.ID]*datastore.Peer{}, autoHostEndpoints: c.AutoHostEndpoints,
		namespaces: declare(store.Namespaces, other.Namespaces), accounts: declare(store.Accounts, other.Accounts),
		services: map[endpoints.Name]endpoints.Service{},
	}
	for _, peer := range store.Peers {
		if peer.Host != nil {
			s.hosts[peer.ID] = peer
		}
	}
	for _, p := range slices.Concat(store.Policies, other.Policies) {
		for entity := range p.Entities {
			if entity.Service != nil {
				s.learnService(*entity.Service, c.Known, store, other)
			}
		}
	}
	return &state{selectable: s, policies: newPolicyIndex(store.Policies), tiers: store.Tiers, felix: store.Felix}
}

// learnService leaves out a Service of which it is not known where it leads.
func (s *selectable) learnService(name endpoints.Name, known endpoints.Known, store, other *datastore.Store) {
	service, found := store.Services[name]
	if !found {
		service, found = known.Services[name]
	}
	_, comesOrGoes := other.Services[name]
	hasEndpoints := service.Selector != nil || len(service.Addresses) > 0
	// Calico fills in no namespace, so a rule that gives none matches nothing.
	if hasEndpoints || !found && comesOrGoes || name.Namespace == "" {
		s.services[name] = service
	}
}

// declare gives both sides of a change the same keys. What only one side holds has its labels on
// both: before a namespace or an account exists it has no pods, and those that it leaves keep theirs.
func declare[Name comparable](own, other map[Name]map[string]string) map[Name]declaredLabels {
	declared := map[Name]declaredLabels{}
	for _, name := range slices.Concat(slices.Collect(maps.Keys(own)), slices.Collect(maps.Keys(other))) {
		labels, exists := own[name]
		if !exists {
			labels = other[name]
		}
		declared[name] = declaredLabels{}
		for key := range other[name] {
			declared[name][key] = nil
		}
		for key, value := range labels {
			declared[name][key] = &value
		}
	}
	return declared
}

// expectHostEndpoints assumes that nodes have host endpoints where none is known, but a policy has no other use.
func expectHostEndpoints(states ...*state) {
	isForHosts := func(p *datastore.Policy) bool { return p.Layer != datastore.Normal || p.OnForward }
	expected := false
	for _, s := range states {
		if s.autoHostEndpoints || len(s.hosts) > 0 {
			return
		}
		expected = expected || slices.ContainsFunc(s.policies.all, isForHosts)
	}
	for _, s := range states {
		s.autoHostEndpoints = expected
	}
}

package traffic

import (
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
		namespaces: declared(store.Namespaces), accounts: declared(store.Accounts), services: map[endpoints.Name]endpoints.Service{},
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
	_, comesOrGoes := other.Services[name]
	if !found && !comesOrGoes {
		service = known.Services[name]
	}
	hasEndpoints := service.Selector != nil || len(service.Addresses) > 0
	// Calico fills in no namespace, so a rule that gives none matches nothing.
	if hasEndpoints || !found && comesOrGoes || name.Namespace == "" {
		s.services[name] = service
	}
}

func declared[Name comparable](objects map[Name]map[string]string) map[Name]declaredLabels {
	all := map[Name]declaredLabels{}
	for name, labels := range objects {
		all[name] = declaredLabels{}
		for key, value := range labels {
			all[name][key] = &value
		}
	}
	return all
}

// alignLabels says what holds for the labels that only one side of a change declares. One that leaves Git is
// removed. One that joins it overwrites what is known, or else any value. The labels of an object that
// leaves Git stay only if it is kept, and one that joins it unknown is new, and so has had no pods.
func alignLabels[Name comparable](before, after map[Name]declaredLabels, known map[Name]map[string]string, kept bool) {
	for name, labels := range before {
		if _, stays := after[name]; !stays && kept {
			after[name] = labels
			continue
		} else if !stays {
			after[name] = declaredLabels{}
		}
		for key := range labels {
			if _, stays := after[name][key]; !stays {
				after[name][key] = nil
			}
		}
	}
	for name, labels := range after {
		found, isKnown := known[name]
		if _, existed := before[name]; !existed && !isKnown {
			before[name] = labels
			continue
		} else if !existed {
			before[name] = declaredLabels{}
		}
		for key := range labels {
			if _, wasDeclared := before[name][key]; wasDeclared || !isKnown {
				continue
			}
			before[name][key] = nil
			if value, has := found[key]; has {
				before[name][key] = &value
			}
		}
	}
}

// expectHostEndpoints assumes that nodes have host endpoints where none is known, but a policy has no other use.
func expectHostEndpoints(states ...*state) {
	isForHosts := func(p *datastore.Policy) bool {
		return p.Layer != datastore.Normal || p.OnForward || !couldSelectPod(p.Selector)
	}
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

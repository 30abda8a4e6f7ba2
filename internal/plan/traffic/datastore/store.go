// Package datastore reads stored objects as Felix does: policies of every kind in one form and
// in their order, tiers, and the network sets and host endpoints that selectors match.
package datastore

import (
	"cmp"
	"slices"
	"strings"

	"github.com/calico-gitops/calico-gitops/internal/calico/endpoints"
	"github.com/calico-gitops/calico-gitops/internal/calico/policy"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/lib/memo"
)

// Store is what Felix knows. It is never changed.
type Store struct {
	// Policies are in the order in which they are enforced.
	Policies []*Policy
	Tiers    map[string]Tier
	// Peers holds the network sets and the host endpoints.
	Peers []*Peer
	// Namespaces and Accounts hold the labels that the objects declare. Others may add more.
	Namespaces map[string]map[string]string
	Accounts   map[endpoints.Name]map[string]string
	Services   map[endpoints.Name]endpoints.Service
	Felix      Felix
}

// Tier is a tier's place and default. The zero value is a tier that a policy names but that does not exist.
type Tier struct {
	Exists bool
	// Order is the default tier's if the tier has none, since Calico fills that in whenever it reads one.
	Order  float64
	Passes bool
}

// Read ignores the objects that have no bearing on policy, and staged policies.
func Read(objects manifest.Set, version string) *Store {
	release := releaseOf(version)
	s := &Store{Tiers: release.builtInTiers(), Felix: readFelix(objects)}
	var selectable manifest.Set
	for _, o := range objects {
		isCalico := o.ID.Group == manifest.CalicoGroup
		switch kind := o.ID.Kind; {
		case o.ID.Group == "" && (kind == "Namespace" || kind == "ServiceAccount" || kind == "Service"):
			selectable = append(selectable, o)
		case isCalico && kind == "Tier":
			s.Tiers[o.ID.Name] = readTier(o)
		case isCalico && (strings.HasSuffix(kind, "NetworkSet") || kind == "HostEndpoint"):
			s.Peers = append(s.Peers, readPeer(o))
		case o.ID.IsPolicy():
			if p := readPolicy(o, release); p != nil {
				s.Policies = append(s.Policies, p)
			}
		}
	}
	known := endpoints.Read(selectable)
	s.Namespaces, s.Accounts, s.Services = known.Namespaces, known.Accounts, known.Services
	slices.SortStableFunc(s.Policies, s.compare)
	return s
}

func (s *Store) compare(a, b *Policy) int {
	if a.Layer != b.Layer {
		return cmp.Compare(a.Layer, b.Layer)
	}
	if a.Tier == b.Tier {
		return cmp.Or(cmp.Compare(a.Order, b.Order), strings.Compare(a.TieBreak, b.TieBreak))
	}
	tierA, tierB := s.Tiers[a.Tier], s.Tiers[b.Tier]
	switch {
	case tierA.Exists && !tierB.Exists:
		return -1
	case tierB.Exists && !tierA.Exists:
		return 1
	}
	return cmp.Or(cmp.Compare(tierA.Order, tierB.Order), strings.Compare(a.Tier, b.Tier))
}

func readTier(o manifest.Object) Tier {
	var content struct {
		Spec policy.TierSpec `json:"spec"`
	}
	// A field that cannot be read counts as absent.
	_ = o.Decode(&content)
	tier := Tier{Exists: true, Order: policy.DefaultTierOrder}
	if order := content.Spec.Order; order != nil {
		tier.Order = *order
	}
	if action := content.Spec.DefaultAction; action != nil {
		tier.Passes = *action == policy.Pass
	}
	return tier
}

// policies spares reading those again that both sides of a change, or many clusters, share.
var policies = memo.New(64<<20, func(p *Policy) int {
	if p == nil {
		return 0
	}
	return 512 + 512*(len(p.Ingress)+len(p.Egress))
})

func readPolicy(o manifest.Object, release release) *Policy {
	var read func() *Policy
	switch kind := o.ID.Kind; {
	case o.ID.Group == manifest.CalicoGroup && (kind == "NetworkPolicy" || kind == "GlobalNetworkPolicy"):
		read = func() *Policy { return readCalicoPolicy(o, release) }
	case o.ID.Group == "networking.k8s.io":
		read = func() *Policy { return readKubernetesPolicy(o, release) }
	case o.ID.Group == "policy.networking.k8s.io":
		read = func() *Policy { return readAdminPolicy(o, release) }
	default:
		return nil
	}
	p, _ := policies.Do(string(release)+o.Hash, func() (*Policy, error) {
		p := read()
		if p != nil {
			p.ID, p.Hash = o.ID, o.Hash
		}
		return p, nil
	})
	return p
}

package traffic

import (
	"net/netip"
	"slices"

	"github.com/calico-gitops/calico-gitops/internal/calico"
	"github.com/calico-gitops/calico-gitops/internal/calico/selector"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/plan/traffic/datastore"
)

// SinglingOut names the policies, and the sets in use, whose ranges treat a new pool unlike one of the cluster's
// own of that family. A pod that is recreated there may lose flows that it had.
func SinglingOut(c Cluster, pool netip.Prefix) []manifest.ID {
	others := slices.DeleteFunc(slices.Clone(c.PodRanges), func(other netip.Prefix) bool { return other.Addr().Is4() != pool.Addr().Is4() })
	if len(others) == 0 {
		return nil
	}
	tellsApart := func(nets *datastore.Nets) bool {
		return nets != nil && slices.ContainsFunc(others, func(other netip.Prefix) bool { return !treatsAlike(nets.Prefixes, other, pool) })
	}
	store := datastore.Read(c.Objects, c.Version)
	var found []manifest.ID
	for _, p := range store.Policies {
		for e := range p.Entities {
			if tellsApart(e.Nets) || tellsApart(e.NotNets) {
				found = append(found, p.ID)
				break
			}
		}
	}
	for _, set := range store.Peers {
		if tellsApart(set.Nets) && slices.ContainsFunc(store.Policies, func(p *datastore.Policy) bool { return mayUse(p, set) }) {
			found = append(found, set.ID)
		}
	}
	return found
}

// treatsAlike holds for a list with all of both ranges, or with none of the new one and less than half of the old.
func treatsAlike(list []netip.Prefix, old, next netip.Prefix) bool {
	ofOld, ofNext := calico.ShareOf(old, list), calico.ShareOf(next, list)
	return ofOld == 1 && ofNext == 1 || ofOld < 0.5 && ofNext == 0
}

func mayUse(p *datastore.Policy, set *datastore.Peer) bool {
	return slices.ContainsFunc(ruleSelectors(pair{after: p}), func(s *selector.Selector) bool { return couldSelect(s, set, true) })
}

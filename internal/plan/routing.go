package plan

import (
	"cmp"
	"slices"
	"time"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

// routes reports whether Calico itself takes packets between nodes to the pods of a pool.
func (n Network) routes(p Pool) bool {
	switch {
	case !n.hasFamilyOf(p), p.isIPv4() && slices.Contains(n.tunnelsOff, p.tunnel()):
		return false
	case p.usesVXLAN():
		return n.Backend != v1alpha1.BackendNone && n.givesVXLANAddresses(p)
	}
	return n.Backend == v1alpha1.BackendBIRD
}

// NeedsBIRD reports whether some pods' routes come from BGP sessions, and so go when a node's BIRD stays away.
func (n Network) NeedsBIRD() bool {
	return n.runsBIRD() && slices.ContainsFunc(n.Pools, func(p Pool) bool { return p.mayHoldPods() && !p.ExemptsFromNAT() && !p.usesVXLAN() })
}

// defaultRestartTime is BIRD's.
const defaultRestartTime = 2 * time.Minute

// RoutesOutliveBIRD is how long a node's peers keep its routes once its BIRD has stopped, or 0 if no pod needs them.
// A time below the default is left to whoever set it.
func RoutesOutliveBIRD(set manifest.Set) time.Duration {
	network := Observe(set)
	if !network.NeedsBIRD() {
		return 0
	}
	var shortest time.Duration
	note := func(setting string) {
		restartTime, _ := time.ParseDuration(setting)
		restartTime = max(restartTime, defaultRestartTime)
		shortest = min(cmp.Or(shortest, restartTime), restartTime)
	}
	if network.Mesh {
		var configuration struct {
			Spec struct{ NodeMeshMaxRestartTime string }
		}
		o, _ := set.Get(bgpID)
		decode(o, &configuration)
		note(configuration.Spec.NodeMeshMaxRestartTime)
	}
	for _, peer := range set.OfKind(manifest.BGPPeer) {
		note(peerOf(peer).MaxRestartTime)
	}
	return cmp.Or(shortest, defaultRestartTime)
}

// HasRunCalico is false for a node that has only just joined, and so has no routes to lose.
func (n Node) HasRunCalico() bool {
	return n.NetworkReason == calicoIsUp || n.NetworkReason == calicoIsDown
}

// leavesToUnderlay reports whether the nodes' own network has to route a pool.
func (n Network) leavesToUnderlay(p Pool) bool {
	return n.hasFamilyOf(p) && p.tunnel() == v1alpha1.EncapsulationNone && n.Backend != v1alpha1.BackendBIRD
}

// cutsOff reports whether the pods of a pool lose their routes on the way from
// before to n. Nothing says that the underlay can take Calico's place.
func (n Network) cutsOff(before Network, p Pool) bool {
	was, now := before.formOf(p), n.formOf(p)
	losesUnderlay := before.leavesToUnderlay(was) && !n.leavesToUnderlay(now)
	needsCalicoRoutes := before.routes(was) || losesUnderlay
	return p.mayHoldPods() && needsCalicoRoutes && !n.routes(now)
}

// formOf returns the network's own pool of that name, if it has one.
func (n Network) formOf(p Pool) Pool {
	if own, ok := n.pool(p.Name); ok {
		return own
	}
	return p
}

func (n Network) hasFamilyOf(p Pool) bool {
	if p.isIPv4() {
		return n.ipv4
	}
	return n.ipv6
}

// givesVXLANAddresses reports whether nodes get a VXLAN address of a pool's family. They give
// it up once no enabled VXLAN pool offers one, and Felix routes nothing to a node without.
func (n Network) givesVXLANAddresses(family Pool) bool {
	return slices.ContainsFunc(n.Pools, func(p Pool) bool {
		return p.givesVXLANAddresses() && p.isIPv4() == family.isIPv4()
	})
}

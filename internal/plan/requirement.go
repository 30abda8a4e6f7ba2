package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

// The states of the cluster for which a stage can wait.
const (
	// NodeRoutes holds when no node is known to lack its cloud route.
	NodeRoutes Requirement = "NodeRoutes"
	// VXLANTunnels holds when every node has a VXLAN tunnel address, of each family that is on its way to VXLAN.
	VXLANTunnels Requirement = "VXLANTunnels"
	// TunnelsReturned holds when no node has its tunnel address from a temporary pool.
	TunnelsReturned Requirement = "TunnelsReturned"
	// NoAdminPolicies holds when no AdminNetworkPolicy or BaselineAdminNetworkPolicy is left.
	NoAdminPolicies Requirement = "NoAdminPolicies"
)

const vacatedPrefix = "PoolVacated/"

// vacated holds when no pod has an address in a pool that a rollback would cut off.
func vacated(pool string) Requirement { return Requirement(vacatedPrefix + pool) }

// Reasons of the NetworkUnavailable condition.
const (
	routeCreated   = "RouteCreated"
	noRouteCreated = "NoRouteCreated"
	calicoIsUp     = "CalicoIsUp"
	calicoIsDown   = "CalicoIsDown"
)

// Known reports whether this release can judge the requirement.
func (r Requirement) Known() bool {
	return slices.Contains([]Requirement{NodeRoutes, VXLANTunnels, TunnelsReturned, NoAdminPolicies}, r) || strings.HasPrefix(string(r), vacatedPrefix)
}

// Requirements lists all that must hold before the stage starts.
func (s Stage) Requirements() []Requirement {
	if s.Requires == "" {
		return nil
	}
	return []Requirement{s.Requires}
}

// Check says what a cluster that holds inForce still waits for, or returns "".
func (r Requirement) Check(facts *Facts, inForce manifest.Set) string { return r.Unmet(facts) }

// Unmet says what the stage still waits for, or returns "". What the cluster
// cannot tell counts as met: the approval stands for it.
func (r Requirement) Unmet(facts *Facts) string {
	if facts == nil {
		return ""
	}
	if pool, ok := strings.CutPrefix(string(r), vacatedPrefix); ok && facts.holdsPods(pool) {
		return fmt.Sprintf("pods have addresses in pool %s, which the last healthy Calico cannot carry; it opens once none has", pool)
	}
	some := func(test func(Node) bool) bool { return slices.ContainsFunc(facts.Nodes, test) }
	switch r {
	case NodeRoutes:
		routed := some(func(n Node) bool { return n.NetworkReason == routeCreated })
		return waitFor("a cloud route to the pods of", facts, func(n Node) bool {
			return n.NetworkUnavailable && n.NetworkReason != calicoIsDown || n.NetworkReason == noRouteCreated || routed && n.NetworkReason == ""
		})
	case VXLANTunnels:
		allocating := some(func(n Node) bool { return n.VXLANTunnel || n.VXLANTunnelV6 })
		return waitFor("Calico to give a VXLAN tunnel address to", facts, func(n Node) bool {
			return lacksTunnel(n, facts) && (allocating || n.NetworkReason == calicoIsUp)
		})
	case TunnelsReturned:
		if nodes := lent(facts); nodes > 0 {
			return fmt.Sprintf("waiting for %d of the nodes to give back a tunnel address to the temporary pool", nodes)
		}
	case NoAdminPolicies:
		if facts.AdminPolicies > 0 {
			return fmt.Sprintf("waiting for the removal of %d AdminNetworkPolicy and BaselineAdminNetworkPolicy objects, which the new version does not enforce", facts.AdminPolicies)
		}
	}
	return ""
}

func waitFor(what string, facts *Facts, lacks func(Node) bool) string {
	var names []string
	for _, node := range facts.Nodes {
		if !node.Dead && lacks(node) {
			names = append(names, node.Name)
		}
	}
	if len(names) == 0 {
		return ""
	}
	slices.Sort(names)
	return "waiting for " + what + " " + diag.Enumerate(names, 5)
}

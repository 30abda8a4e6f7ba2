package plan

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

// Requirement is a state of the cluster for which a stage waits. Its values are stored.
type Requirement string

// The states of the cluster for which a stage can wait. Only the nodes on which calico-node is meant to run count.
const (
	// NodeRoutes holds when no node is known to lack its cloud route.
	NodeRoutes Requirement = "NodeRoutes"
	// VXLANTunnels holds when every node has a VXLAN tunnel address, of each family that is on its way to VXLAN.
	VXLANTunnels Requirement = "VXLANTunnels"
	// TunnelsReturned holds when no node has its tunnel address from a temporary pool.
	TunnelsReturned Requirement = "TunnelsReturned"
	// NoAdminPolicies holds when no AdminNetworkPolicy or BaselineAdminNetworkPolicy is left.
	NoAdminPolicies Requirement = "NoAdminPolicies"
	// OperatorStopped holds when no pod of the Tigera operator exists.
	OperatorStopped Requirement = "OperatorStopped"
	// HandoverRights holds when the controller has been given the rights for a handover.
	HandoverRights Requirement = "HandoverRights"
)

const noPodsInPoolPrefix = "PoolVacated/"

// noPodsInPool holds when no pod has an address in a pool that a rollback would cut off.
func noPodsInPool(pool string) Requirement { return Requirement(noPodsInPoolPrefix + pool) }

// Reasons of the NetworkUnavailable condition.
const (
	routeCreated   = "RouteCreated"
	noRouteCreated = "NoRouteCreated"
	calicoIsUp     = "CalicoIsUp"
	calicoIsDown   = "CalicoIsDown"
)

// checkInput is what a requirement is judged by.
type checkInput struct {
	*Facts
	// agentNodes are those on which calico-node is meant to run.
	agentNodes, otherNodes []Node
}

// checks say what each requirement still waits for, or return "".
var checks = map[Requirement]func(checkInput) string{
	NodeRoutes:      checkNodeRoutes,
	VXLANTunnels:    checkVXLANTunnels,
	TunnelsReturned: checkTunnelsReturned,
	NoAdminPolicies: checkNoAdminPolicies,
	OperatorStopped: checkOperatorStopped,
	HandoverRights:  checkHandoverRights,
}

// Known reports whether this release can judge the requirement.
func (r Requirement) Known() bool {
	return checks[r] != nil || strings.HasPrefix(string(r), noPodsInPoolPrefix)
}

// Check says what a cluster that holds inForce still waits for, or returns "". Nothing passes without
// facts, and nor does an unknown requirement. The empty Requirement asks for nothing.
func (r Requirement) Check(facts *Facts, inForce manifest.Set) string {
	switch {
	case r == "":
		return ""
	case !r.Known():
		return fmt.Sprintf("waiting for %q, which this release of calico-gitops cannot check", string(r))
	case facts == nil:
		return fmt.Sprintf("waiting to read the cluster, to check %s", r)
	}
	if pool, ok := strings.CutPrefix(string(r), noPodsInPoolPrefix); ok {
		return checkNoPodsInPool(facts, pool)
	}
	in := checkInput{Facts: facts}
	in.agentNodes, in.otherNodes = splitNodes(inForce, facts.Nodes)
	return checks[r](in)
}

func checkNoPodsInPool(facts *Facts, pool string) string {
	if !facts.holdsPods(pool) {
		return ""
	}
	return fmt.Sprintf("pods have addresses in pool %s, which the last healthy Calico cannot carry; the rollback starts once none has", pool)
}

func checkNoAdminPolicies(in checkInput) string {
	if in.AdminPolicies == 0 {
		return ""
	}
	return fmt.Sprintf("waiting for the removal of %d AdminNetworkPolicy and BaselineAdminNetworkPolicy objects, "+
		"which the new version does not enforce", in.AdminPolicies)
}

func checkOperatorStopped(in checkInput) string {
	if in.Operator == nil || len(in.Operator.Pods) == 0 {
		return ""
	}
	return "waiting for the Tigera operator to stop (pod " + diag.Enumerate(in.Operator.Pods, 2) + "); scale its Deployment to zero, and keep its Installation"
}

func checkHandoverRights(in checkInput) string {
	if in.Operator != nil && in.Operator.HasRights {
		return ""
	}
	return "waiting for the rights that a handover needs; run calico-gitops install --handover"
}

// checkNodeRoutes passes where the nodes' conditions say nothing about routes: the approval stands for them.
func checkNodeRoutes(in checkInput) string {
	cloudReports := slices.ContainsFunc(in.agentNodes, func(n Node) bool { return n.NetworkReason == routeCreated })
	return waitingFor("a cloud route to the pods of", liveNodeNames(in.agentNodes, func(n Node) bool {
		unavailable := n.NetworkUnavailable && n.NetworkReason != calicoIsDown
		unreported := cloudReports && n.NetworkReason == ""
		return unavailable || unreported || n.NetworkReason == noRouteCreated
	}))
}

func checkVXLANTunnels(in checkInput) string {
	allocating := slices.ContainsFunc(in.agentNodes, Node.hasVXLANAddress)
	var pending []temporaryPool
	for _, temporary := range temporaryPools {
		if pool, ok := findPool(in.Pools, temporary.name); ok && pool.NodeSelector != selectNoNode {
			pending = append(pending, temporary)
		}
	}
	return waitingFor("Calico to give a VXLAN tunnel address to", liveNodeNames(in.agentNodes, func(n Node) bool {
		lacksFamily := slices.ContainsFunc(pending, func(t temporaryPool) bool { return !n.hasVXLANAddressOf(t.isIPv4()) })
		expected := allocating || n.NetworkReason == calicoIsUp
		return expected && (lacksFamily || !n.hasVXLANAddress())
	}))
}

func checkTunnelsReturned(in checkInput) string {
	for _, temporary := range temporaryPools {
		pool, _ := findPool(in.Pools, temporary.name)
		if pool.Allocations == 0 {
			continue
		}
		holders := liveNodeNames(in.agentNodes, func(n Node) bool { return n.hasVXLANAddressIn(pool) })
		if len(holders) > 0 {
			return waitingFor("the temporary pool to get back the tunnel address of", holders)
		}
		// A node's annotation changes before its allocation is released.
		if left := pool.Allocations - abandonedAddresses(in, pool); left > 0 {
			return fmt.Sprintf("waiting for %d of the nodes to give back a tunnel address to the temporary pool", left)
		}
	}
	return ""
}

// abandonedAddresses counts the pool's addresses on nodes where no calico-node runs to release them.
func abandonedAddresses(in checkInput, pool Pool) int {
	count := 0
	for _, node := range in.otherNodes {
		if node.hasVXLANAddressIn(pool) {
			count++
		}
	}
	for _, node := range in.agentNodes {
		// A node may have died between the allocation and its annotation.
		annotated := slices.ContainsFunc(node.VXLANAddresses, func(a netip.Addr) bool { return a.Is4() == pool.isIPv4() })
		if node.Dead && (node.hasVXLANAddressIn(pool) || !annotated) {
			count++
		}
	}
	return count
}

func liveNodeNames(nodes []Node, accept func(Node) bool) []string {
	var names []string
	for _, node := range nodes {
		if !node.Dead && accept(node) {
			names = append(names, node.Name)
		}
	}
	slices.Sort(names)
	return names
}

func waitingFor(what string, nodes []string) string {
	if len(nodes) == 0 {
		return ""
	}
	return "waiting for " + what + " " + diag.Enumerate(nodes, 5)
}

package plan

import (
	"fmt"
	"maps"
	"net/netip"
	"slices"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/calico"
	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

// Preflight checks a set against the live cluster, whatever ran before it.
func Preflight(set manifest.Set, facts *Facts) (problems, warnings diag.List) {
	if facts == nil {
		return nil, nil
	}
	network := Observe(set)
	for _, pool := range network.Pools {
		problems = append(problems, network.checkPool(pool, facts)...)
		problems = append(problems, checkTunnel(set, pool, facts)...)
		problems = append(problems, checkStrayBlocks(pool, facts)...)
	}
	// Pools that are not in Git serve pods too.
	pools := slices.Clone(network.Pools)
	for _, live := range facts.Pools {
		if i := slices.IndexFunc(pools, func(p Pool) bool { return p.Name == live.Name }); i >= 0 {
			pools[i].Blocks = live.Blocks
		} else {
			pools = append(pools, live)
		}
	}
	whole := network
	whole.Pools = pools
	for _, pool := range network.Pools {
		problems = append(problems, whole.checkRoutes(pool, facts)...)
	}
	agentNodes, _ := splitNodes(set, facts.Nodes)
	if network.IPAM == v1alpha1.IPAMHostLocal {
		problems = append(problems, checkNodeRanges(pools, agentNodes)...)
	} else {
		warnings = append(warnings, checkClusterCIDR(network.Pools, pools, agentNodes)...)
		warnings = append(warnings, checkBlocks(pools, len(agentNodes))...)
	}
	return problems, append(warnings, checkKubernetes(network.Version, facts.KubernetesVersion)...)
}

func (n Network) checkPool(pool Pool, facts *Facts) diag.List {
	var problems diag.List
	report := func(fix, format string, args ...any) {
		problems = append(problems, diag.Problem{Field: manifest.PoolID(pool.Name).String(), Message: fmt.Sprintf(format, args...), Fix: fix})
	}
	for _, live := range facts.Pools {
		_, inGit := n.pool(live.Name)
		switch {
		case live.Name == pool.Name && live.CIDR != pool.CIDR:
			report(fmt.Sprintf("keep %s, and move to a new pool", live.CIDR), "the cluster's pool has the range %s, not %s", live.CIDR, pool.CIDR)
		case live.Name == pool.Name && live.BlockSize != pool.BlockSize:
			report(fmt.Sprintf("set blockSize: %d, or move to a new pool", live.BlockSize), "the cluster's pool has blockSize %d, not %d", live.BlockSize, pool.BlockSize)
		case !inGit && live.CIDR.Overlaps(pool.CIDR):
			report("give the pool that name if it is the same one, or choose another range",
				"%s overlaps the cluster's pool %s (%s)", pool.CIDR, live.Name, live.CIDR)
		}
	}
	// Every node counts here: pods must also reach those on which calico-node does not run.
	var inside []string
	for _, node := range facts.Nodes {
		if i := slices.IndexFunc(node.Addresses, pool.CIDR.Contains); i >= 0 && !pool.Disabled {
			inside = append(inside, fmt.Sprintf("%s (%s)", node.Name, node.Addresses[i]))
		}
	}
	if len(inside) > 0 {
		slices.Sort(inside)
		report("choose a range outside the nodes' network", "%s holds the address of node %s", pool.CIDR, diag.Enumerate(inside, 3))
	}
	return problems
}

// checkTunnel refuses a pool whose tunnel is off in Felix, as Kubespray leaves the
// one that it does not use. Where a pool migrates to it, the stages turn it on.
func checkTunnel(set manifest.Set, pool Pool, facts *Facts) diag.List {
	field := TunnelSwitches[pool.tunnel()]
	felix, managed := set.Get(felixID)
	live, exists := findPool(facts.Pools, pool.Name)
	tunnelIsOff := pool.isIPv4() && slices.Contains(facts.TunnelsOff, field)
	migrates := exists && live.tunnel() != pool.tunnel()
	staysAsItIs := managed && specOf(felix)[field] == nil
	if !tunnelIsOff || migrates || !staysAsItIs {
		return nil
	}
	return diag.List{{
		Field:   manifest.PoolID(pool.Name).String(),
		Message: fmt.Sprintf("needs %s, but the cluster's %s has %s: false", pool.tunnel(), felixID, field),
		Fix:     fmt.Sprintf(`run kubectl patch felixconfigurations.%s default --type merge -p '{"spec":{%q:null}}'`, felix.GVK().Group, field),
	}}
}

// checkRoutes refuses settings that are valid for an empty pool, but leave its pods without routes.
func (n Network) checkRoutes(pool Pool, facts *Facts) diag.List {
	problem := diag.Problem{Field: manifest.PoolID(pool.Name).String()}
	switch {
	case !facts.holdsPods(pool.Name):
		return nil
	case pool.usesVXLAN() && !n.givesVXLANAddresses(pool):
		problem.Message = "its pods need VXLAN, but no enabled VXLAN pool of its family gives the nodes a tunnel address"
		problem.Fix = "to drain it, leave it enabled with allowedUses: [Tunnel]"
	// An unencapsulated IPv6 pool may be the cloud's to route.
	case n.Backend == v1alpha1.BackendVXLAN && pool.isIPv4() && n.leavesToUnderlay(pool):
		problem.Message = "its pods need BIRD's routes, which the backend vxlan lacks"
		problem.Fix = "keep the backend bird until they have been recreated"
	default:
		return nil
	}
	return diag.List{problem}
}

// checkStrayBlocks refuses a new pool over blocks of another size, as Calico's own API does.
// Its blocks would overlap them, and so would the routes to them.
func checkStrayBlocks(pool Pool, facts *Facts) diag.List {
	var ranges []string
	sizes, allocations := map[int]bool{}, 0
	for _, block := range facts.StrayBlocks {
		if !block.CIDR.Overlaps(pool.CIDR) {
			continue
		}
		if sizes[block.CIDR.Bits()] = true; block.CIDR.Bits() != pool.BlockSize {
			ranges, allocations = append(ranges, block.CIDR.String()), allocations+block.Allocations
		}
	}
	if len(ranges) == 0 {
		return nil
	}
	fix := "choose another range, or delete those IPAMBlocks, which are empty, and their BlockAffinities"
	if allocations > 0 {
		fix = "choose another range, since those blocks still hold addresses"
	}
	if only := slices.Collect(maps.Keys(sizes)); len(only) == 1 {
		fix = fmt.Sprintf("set blockSize: %d, or %s", only[0], fix)
	}
	return diag.List{{
		Field:   manifest.PoolID(pool.Name).String(),
		Message: fmt.Sprintf("has blockSize %d, but an earlier pool has left blocks of another size in %s: %s", pool.BlockSize, pool.CIDR, diag.Enumerate(ranges, 3)),
		Fix:     fix,
	}}
}

// uncovered names the nodes with a pod range outside the pools of its family.
func uncovered(pools []Pool, nodes []Node) []string {
	var names []string
	for _, node := range nodes {
		for _, cidr := range node.PodCIDRs {
			family := slices.ContainsFunc(pools, func(p Pool) bool { return p.isIPv4() == cidr.Addr().Is4() })
			if family && !slices.ContainsFunc(pools, func(p Pool) bool { return covers(p.CIDR, cidr) }) {
				names = append(names, fmt.Sprintf("%s (%s)", node.Name, cidr))
			}
		}
	}
	slices.Sort(names)
	return names
}

func covers(outer, inner netip.Prefix) bool {
	return outer.Bits() <= inner.Bits() && outer.Contains(inner.Addr())
}

// checkNodeRanges holds for host-local, under which pods get their addresses from their node's podCIDR.
func checkNodeRanges(pools []Pool, nodes []Node) diag.List {
	var problems diag.List
	if names := uncovered(pools, nodes); len(names) > 0 {
		problems = append(problems, diag.Problem{
			Field: "spec.ipPools", Message: "no pool covers the podCIDR of node " + diag.Enumerate(names, 3) + ", from which host-local gives addresses",
			Fix: "use the range that kube-controller-manager has as --cluster-cidr",
		})
	}
	if len(nodes) > 0 && !slices.ContainsFunc(nodes, func(n Node) bool { return len(n.PodCIDRs) > 0 }) {
		problems = append(problems, diag.Problem{
			Field: "spec.ipam", Message: "no node has a podCIDR, which host-local needs",
			Fix: "run kube-controller-manager with --allocate-node-cidrs, or use calico-ipam",
		})
	}
	return problems
}

// checkClusterCIDR takes the nodes' pod ranges as a sign of what kube-proxy was told.
func checkClusterCIDR(ours, pools []Pool, nodes []Node) diag.List {
	names := uncovered(slices.DeleteFunc(slices.Clone(pools), func(p Pool) bool { return !p.ServesPods() }), nodes)
	if len(ours) == 0 || len(names) == 0 {
		return nil
	}
	return diag.List{{
		Field: "spec.ipPools", Message: "no enabled pool covers the podCIDR of node " + diag.Enumerate(names, 3),
		Fix: "check that the pools lie inside kube-proxy's cluster CIDR, or traffic through Services is masqueraded and policies miss it",
	}}
}

// checkBlocks warns when the pools of a family have too few blocks for the nodes, or few left.
func checkBlocks(pools []Pool, nodes int) diag.List {
	var warnings diag.List
	for _, room := range Rooms(pools) {
		message := ""
		switch free := room.Blocks - room.BlocksUsed; {
		case room.Blocks < int64(nodes):
			message = fmt.Sprintf("the %s pools have %d blocks for %d nodes, so some nodes must borrow addresses", room.Family, room.Blocks, nodes)
		case free <= room.Blocks/10:
			message = fmt.Sprintf("the %s pools have %d of %d blocks free", room.Family, max(free, 0), room.Blocks)
		default:
			continue
		}
		warnings = append(warnings, diag.Problem{Field: "spec.ipPools", Message: message, Fix: "add a pool"})
	}
	return warnings
}

func checkKubernetes(version, kubernetes string) diag.List {
	release, known := calico.Lookup(version)
	if !known || kubernetes == "" || release.Tests(kubernetes) {
		return nil
	}
	return diag.List{{
		Field:   "spec.version",
		Message: fmt.Sprintf("Calico %s is tested on Kubernetes %s to %s, and the cluster runs %s", version, release.MinKubernetes, release.MaxKubernetes, kubernetes),
	}}
}

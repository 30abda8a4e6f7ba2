package plan

import (
	"slices"
	"time"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/calico"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

// tunnelConcern moves pools from one encapsulation to another.
//
// When a pool turns to VXLAN, BIRD drops its routes at once. Felix can replace them only with
// a tunnel address, which a node gets only from a VXLAN pool, and which restarts Felix: seconds
// without routes. So the nodes get their addresses from a temporary pool before the switch.
// Afterwards it selects no node, they move to the real pool, and it is pruned.
type tunnelConcern struct{ *migration }

// quickRefresh is how often Felix checks its routes while nodes change their VXLAN address. The kernel
// silently drops the tunnel's routes with the old one. If Felix, which has just restarted, has listed
// them a moment before, it misses them until its next check, by default 90 s later.
const quickRefresh = "500ms"

// reloadDelay is long enough for Felix to have removed its routes.
const reloadDelay = 250 * time.Millisecond

func (t tunnelConcern) direction() direction {
	whole := noSwitch
	for _, pool := range t.new.Pools {
		began, existed := t.start.pool(pool.Name)
		switch {
		case !t.changesTunnel(pool):
		case existed && began.tunnel() == pool.tunnel():
			whole = max(whole, backward)
		default:
			whole = forward
		}
		// A pool whose pods keep their VXLAN routes is disabled only by the switch.
		running := t.old.formOf(pool)
		wasDisabled := began.givesVXLANAddresses() && running.Disabled && t.old.givesVXLANAddresses(pool)
		if wasDisabled && pool.givesVXLANAddresses() {
			whole = max(whole, backward)
		}
	}
	return whole
}

func (t tunnelConcern) order(s *schedule) {
	assigned := t.temporaryPoolsForSwitch()
	readdresses := t.changesVXLANAddresses(assigned)
	if t.changesTunnels() || readdresses || slices.ContainsFunc(t.new.Pools, t.selectsOtherNodes) {
		s.switches = true
	}
	s.prepare.edit(t.withOldEncapsulation)
	t.overrideFelix(s, readdresses)
	t.assignAddresses(s, assigned)
	t.reloadRoutes(s, assigned)
	t.releaseAddresses(s, assigned)
	t.moveAddresses(s, assigned)
}

// changesTunnel reports whether a pool of New has another tunnel than it had.
func (m *migration) changesTunnel(p Pool) bool {
	was, existed := m.old.pool(p.Name)
	return existed && was.tunnel() != p.tunnel() && m.New.Has(manifest.PoolID(p.Name))
}

func (m *migration) changesTunnels() bool { return slices.ContainsFunc(m.new.Pools, m.changesTunnel) }

func (t tunnelConcern) withOldEncapsulation(set manifest.Set) manifest.Set {
	for _, pool := range t.new.Pools {
		if was, existed := t.old.pool(pool.Name); existed && was.Encapsulation != pool.Encapsulation {
			ipip, vxlan := calico.Modes(was.Encapsulation)
			set = withSpec(set, manifest.PoolID(pool.Name), poolPatch{IPIPMode: ipip, VXLANMode: vxlan})
		}
	}
	return set
}

// overrideFelix turns on the tunnels of both sides until the last roll. Felix restarts whenever
// the set of tunnels changes, and this way it does so before the switch and after it, not during it.
func (t tunnelConcern) overrideFelix(s *schedule, readdresses bool) {
	override := felixPatch{
		IPIPEnabled:  t.comesOrGoes(v1alpha1.EncapsulationIPIP),
		VXLANEnabled: t.comesOrGoes(v1alpha1.EncapsulationVXLAN),
	}
	// Giving it up restarts Felix, so one that an earlier stage set stays too. It needs no
	// wait, since Felix reads it in the very restart that needs it.
	alreadyQuick := t.origin != nil && t.old.felix.routeRefreshInterval == felixValue(quickRefresh)
	if readdresses || alreadyQuick {
		override.RouteRefreshInterval = quickRefresh
	}
	s.prepare.edit(patchSpec(felixID, override))
	s.switchTraffic.edit(patchSpec(felixID, override))

	for tunnel := range TunnelSwitches {
		switch {
		case !t.comesOrGoes(tunnel):
		case !t.revertsSwitch || !t.old.felix.forcesOn(tunnel):
			s.prepare.waitFor(t.felixSettle())
		case !t.new.felix.forcesOn(tunnel):
			// The last roll would have ended the override.
			s.agentRolledOut = true
		}
	}
}

// comesOrGoes reports whether only one side uses the tunnel.
func (t tunnelConcern) comesOrGoes(tunnel v1alpha1.Encapsulation) bool {
	wanted := t.new.tunnels(tunnel)
	if t.changesTunnels() && t.old.tunnels(tunnel) != wanted {
		return true
	}
	// An earlier commit has made the switch, but the nodes' addresses have yet to settle.
	unsettled := t.origin != nil && len(t.old.temporaryPools) > 0
	return unsettled && t.origin.tunnels(tunnel) != wanted
}

// changesVXLANAddresses reports whether nodes must swap one VXLAN address for another on the way.
func (t tunnelConcern) changesVXLANAddresses(assigned manifest.Set) bool {
	leavesPool := t.leavesVXLANAddressesOf(t.old) || t.leavesVXLANAddressesOf(t.start)
	return t.New.Has(felixID) && (len(assigned) > 0 || leavesPool)
}

func (t tunnelConcern) leavesVXLANAddressesOf(earlier *view) bool {
	return slices.ContainsFunc(earlier.temporaryPools, t.new.givesVXLANAddresses) ||
		slices.ContainsFunc(earlier.Pools, func(was Pool) bool {
			now, _ := t.new.pool(was.Name)
			stopsGiving := !now.givesVXLANAddresses() || now.NodeSelector != was.NodeSelector
			return was.givesVXLANAddresses() && stopsGiving && t.new.givesVXLANAddresses(was)
		})
}

// temporaryPoolsForSwitch returns a pool for each family whose nodes would meet the switch with no VXLAN address.
func (t tunnelConcern) temporaryPoolsForSwitch() manifest.Set {
	var pools []manifest.Object
	for _, temporary := range temporaryPools {
		gives := func(p Pool) bool { return p.givesVXLANAddresses() && p.isIPv4() == temporary.isIPv4() }
		turnsToVXLAN := slices.ContainsFunc(t.new.Pools, func(p Pool) bool { return gives(p) && t.changesTunnel(p) })
		needed := turnsToVXLAN && !slices.ContainsFunc(t.old.Pools, gives)
		if !needed || t.New.Has(temporary.id()) {
			continue
		}
		if cidr, ok := t.rangeFor(temporary); ok {
			pools = append(pools, temporary.object(cidr, t.New.CalicoAPI()))
		}
	}
	return manifest.NewSet(pools...)
}

func (t tunnelConcern) assignAddresses(s *schedule, assigned manifest.Set) {
	if len(assigned) == 0 {
		return
	}
	assign := phase{label: label{"assign-tunnels", "Gives each node a VXLAN address from a temporary pool, so that routes can move at once."}}
	assign.edit(func(set manifest.Set) manifest.Set { return overlay(set, assigned) })
	assign.waitFor(t.felixSettle())
	if t.undoes() {
		// The pool may be there from reload-routes.
		for _, pool := range t.old.temporaryPools {
			if assigned.Has(manifest.PoolID(pool.Name)) {
				assign.edit(patchSpec(manifest.PoolID(pool.Name), selectNodes(pool, selectAllNodes)))
			}
		}
	} else {
		s.switchTraffic.require(VXLANTunnels)
	}
	s.beforeSwitch = append(s.beforeSwitch, assign)
}

// reloadRoutes follows a switch away from VXLAN with a stage that has BIRD write its routes again.
// Where BIRD is quicker than Felix, it finds Felix's routes in its way and tries again only two
// seconds later, or when the list of pools changes. So a pool that nothing can use comes and goes.
func (t tunnelConcern) reloadRoutes(s *schedule, assigned manifest.Set) {
	if !t.new.runsBIRD() {
		return
	}
	reload := phase{label: label{"reload-routes", "Has BIRD write the routes that Felix has just given up."}, transient: true}
	for _, temporary := range temporaryPools {
		leavesVXLAN := slices.ContainsFunc(t.new.Pools, func(p Pool) bool {
			return p.isIPv4() == temporary.isIPv4() && t.changesTunnel(p) && t.old.formOf(p).usesVXLAN()
		})
		if leavesVXLAN {
			t.addUnusedPool(&reload, temporary, assigned, calico.ModeAlways)
		}
	}
	if len(reload.edits) > 0 {
		reload.waitFor(t.felixSettle())
		s.switchTraffic.settle = reloadDelay
		s.afterSwitch = append(s.afterSwitch, reload)
	}
}

// addUnusedPool has a phase add a pool that selects no node, unless the change has one of that name anyway.
func (t tunnelConcern) addUnusedPool(p *phase, temporary temporaryPool, assigned manifest.Set, vxlanMode string) {
	id := temporary.id()
	if exists := t.old.set.Has(id) || t.New.Has(id) || assigned.Has(id); exists {
		return
	}
	if cidr, ok := t.rangeFor(temporary); ok {
		add := func(set manifest.Set) manifest.Set { return withObject(set, temporary.object(cidr, t.New.CalicoAPI())) }
		p.edit(add, patchSpec(id, poolPatch{NodeSelector: selectNoNode, VXLANMode: vxlanMode}))
	}
}

// selectsOtherNodes holds for a pool of New whose tunnel addresses go to other nodes than they did.
func (t tunnelConcern) selectsOtherNodes(pool Pool) bool {
	hasAddresses := pool.givesTunnelAddresses() || t.new.WireGuard && !pool.Disabled
	selectorChanges := t.old.formOf(pool).NodeSelector != pool.NodeSelector || t.start.formOf(pool).NodeSelector != pool.NodeSelector
	return hasAddresses && selectorChanges && !t.new.hostLocal() && t.New.Has(manifest.PoolID(pool.Name))
}

// moveAddresses follows a new node selector with a change to the list of pools. calico-node does not see
// a selector change, so the nodes would otherwise move their tunnels at some later restart, unannounced.
func (t tunnelConcern) moveAddresses(s *schedule, assigned manifest.Set) {
	i := slices.IndexFunc(t.new.Pools, t.selectsOtherNodes)
	if i < 0 || len(s.afterSwitch) > 0 {
		return
	}
	move := phase{label: label{"move-tunnels", "Has each node take its tunnel address from a pool that selects it."}, transient: true}
	for _, temporary := range temporaryPools {
		if temporary.isIPv4() == t.new.Pools[i].isIPv4() {
			// With VXLAN it would restart Felix where no other pool has that.
			t.addUnusedPool(&move, temporary, assigned, calico.ModeNever)
		}
	}
	if len(move.edits) > 0 {
		move.waitFor(t.felixSettle())
		s.afterSwitch = append(s.afterSwitch, move)
	}
}

// releaseAddresses empties the temporary pools, and removes them.
func (t tunnelConcern) releaseAddresses(s *schedule, assigned manifest.Set) {
	if len(assigned) == 0 && len(t.old.temporaryPools) == 0 {
		return
	}
	release := phase{label: label{"release-tunnels", "Has each node give back its address from the temporary pool."}, gate: true}
	release.edit(deselectNodes)

	// This waits out the restart in which Felix changes the address. Its routes go with
	// the old one, so a second restart just then would leave the node without any.
	remove := phase{label: label{"settle-tunnels", "Removes the temporary pool."}}
	remove.drops.add(isTemporaryPool)
	remove.waitFor(t.felixSettle())

	if t.undoes() {
		// A calico-node that is down gives nothing back, so time stands in for the
		// requirement. Pruning leaves the pool for as long as it holds an address.
		release.waitFor(t.felixSettle())
		if t.agentIsRolling() || t.revertsImage() {
			s.waitsOnAgent = true
		}
	} else {
		remove.require(TunnelsReturned)
	}
	if len(assigned) > 0 || slices.ContainsFunc(t.old.temporaryPools, func(p Pool) bool { return p.NodeSelector != selectNoNode }) {
		s.afterSwitch = append(s.afterSwitch, release)
	}
	s.afterSwitch = append(s.afterSwitch, remove)
}

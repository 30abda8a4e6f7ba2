package plan

import (
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

// migration orders a change. Pools and Calico's other objects reach all nodes at
// once, while a pod template rolls node by node, so every change takes one way:
//
//	prepare     add what pods of either side need
//	first roll  bring the nodes to a form that carries the old traffic and the new
//	switch      move the traffic, everywhere at once (see tunnels.go for a move to VXLAN)
//	last roll   bring the nodes to their final form
//	finish      remove what only the old side needed
type migration struct {
	*comparison
	// The pools move to another tunnel, or to or from none.
	movesTunnels bool
	// Nodes change their VXLAN address on the way.
	readdresses bool
	// Something is left for the switch to do.
	switches bool
	// The node agent of an unfinished migration may be half rolled, or broken.
	nodesInFlux bool
	// lenders are the temporary pools that give nodes their VXLAN addresses before the switch.
	lenders []manifest.Object

	startsBIRD, startsTypha, stopsTypha, upgrades, stopsEBPF, replacesPeers bool
}

// backends are ordered so that each carries all the pools that those before it do.
var backends = []v1alpha1.Backend{v1alpha1.BackendNone, v1alpha1.BackendVXLAN, v1alpha1.BackendBIRD}

func carriesMore(a, b v1alpha1.Backend) bool {
	return slices.Index(backends, a) > slices.Index(backends, b)
}

func newMigration(c *comparison) *migration {
	m := &migration{comparison: c}
	old, next, origin := c.old, c.new, c.old
	if c.origin != nil && c.origin.agent != nil {
		origin = c.origin
		m.nodesInFlux = m.inFlux(old.agent.ID)
	}
	m.movesTunnels, m.lenders = slices.ContainsFunc(next.Pools, m.moves), m.lendingPools()
	m.readdresses = next.set.Has(felixID) && (len(m.lenders) > 0 || m.leavesVXLANAddresses(old) || m.leavesVXLANAddresses(origin))
	m.startsBIRD = next.runsBIRD() && (!old.runsBIRD() || !origin.runsBIRD())
	m.startsTypha = next.Typha && !old.Typha
	m.stopsTypha = !next.Typha && (old.Typha || origin.Typha || m.nodesInFlux && slices.ContainsFunc(old.set, isTypha))
	m.upgrades = c.upgrading()
	// Once the nodes have begun to restart, Felix has had its time to remove the programs.
	m.stopsEBPF = (old.runsEBPF() || origin.runsEBPF() && !m.nodesInFlux) && !next.runsEBPF() && next.set.Has(felixID)
	losesPeers := old.Mesh && !next.Mesh || slices.ContainsFunc(old.set.OfKind(manifest.BGPPeer), func(o manifest.Object) bool { return !next.set.Has(o.ID) })
	gainsPeers := (!old.Mesh || !origin.Mesh) && next.Mesh || slices.ContainsFunc(next.set.OfKind(manifest.BGPPeer), func(o manifest.Object) bool {
		return !old.set.Has(o.ID) || !origin.set.Has(o.ID)
	})
	m.replacesPeers = old.runsBIRD() && next.runsBIRD() && losesPeers && gainsPeers
	m.switches = m.movesTunnels || m.readdresses || len(m.heldFelix()) > 0 || slices.ContainsFunc(next.set, m.waitsForBackend)
	return m
}

// moves reports whether a pool of New has another tunnel than it had.
func (m *migration) moves(p Pool) bool {
	was, existed := m.old.pool(p.Name)
	return existed && was.tunnel() != p.tunnel() && m.new.set.Has(manifest.PoolID(p.Name))
}

// inFlux reports whether an unfinished migration has already touched a workload's pods.
func (m *migration) inFlux(id manifest.ID) bool {
	if m.origin == nil || !id.IsWorkload() {
		return false
	}
	began, existed := m.Origin.Get(id)
	now, _ := m.old.set.Get(id)
	if isLive(began) {
		began = withTemplateIfSame(began, now)
	}
	return !existed || restarts(began, now)
}

func (m *migration) staged() bool {
	return m.switches || m.startsBIRD || m.startsTypha || m.stopsTypha || m.upgrades || m.stopsEBPF || m.replacesPeers || m.stopsBIRD() ||
		slices.ContainsFunc(m.old.set, isLender)
}

func (m *migration) stopsBIRD() bool {
	return !m.new.runsBIRD() && (m.old.runsBIRD() || m.origin != nil && m.origin.runsBIRD())
}

// rollsFirst reports whether nodes must restart before the switch.
func (m *migration) rollsFirst() bool {
	needed := carriesMore(m.new.Backend, m.old.Backend) || m.differs("ipam") || m.differs("ipFamilies") ||
		m.differs("mtu") && !m.holdsMTU() || m.new.runsEBPF() && !m.old.runsEBPF() ||
		m.upgrades || m.nodesInFlux || m.live[m.old.agent.ID]
	// Nodes in flux may be broken, so what prepare would wait for comes with their repair.
	return m.startsBIRD || m.switches && needed || m.nodesInFlux && (m.replacesPeers || m.stopsEBPF)
}

// holdsMTU reports whether a higher MTU must wait for the smaller tunnel header that makes room for it.
func (m *migration) holdsMTU() bool {
	before, _ := m.old.Overhead()
	after, _ := m.new.Overhead()
	return after < before && m.new.MTU > m.old.MTU
}

// routes is what traffic waits for before it leaves Calico's routes for the network's.
func (m *migration) routes() Requirement {
	if m.new.Backend == v1alpha1.BackendNone && (m.old.Backend != v1alpha1.BackendNone || m.movesTunnels) {
		return NodeRoutes
	}
	return ""
}

func (m *migration) steps() []step {
	prepare := m.prepare()
	steps := []step{prepare}
	set := prepare.Objects
	if m.rollsFirst() {
		steps = append(steps, m.firstRoll(set))
		set = steps[1].Objects
	}
	if len(m.lenders) > 0 {
		steps = append(steps, m.lendAddresses(set))
		set = steps[len(steps)-1].Objects
	}
	traffic := m.switchTraffic(set)
	steps, set = append(steps, m.withReload(traffic)...), traffic.Objects
	if lends(set) {
		steps = append(steps, returnAddresses(set))
	}
	if slices.ContainsFunc(set, isLender) {
		steps = append(steps, removeLenders(set))
		set = steps[len(steps)-1].Objects
	}
	nodes := m.lastRoll(set)
	steps = append(steps, nodes)
	if m.upgrades {
		components := m.advance(nodes.Objects, func(o manifest.Object) bool { return !isRBAC(o) })
		steps = append(steps, step{Stage{Name: "roll-components", Summary: "Updates the remaining components.", Objects: components}, true})
	}
	return append(steps, step{Stage: Stage{Name: "finish", Summary: "Applies the rest, and removes what is no longer needed.", Objects: m.New}})
}

func isRBAC(o manifest.Object) bool { return o.ID.Group == "rbac.authorization.k8s.io" }

// prepare adds what pods of either side need, typha included, and leaves the nodes and their traffic alone.
func (m *migration) prepare() step {
	set := m.old.set.Filter(func(o manifest.Object) bool {
		// A broken workload would keep every stage from becoming healthy.
		broken := m.inFlux(o.ID) && !o.ID.IsNodeAgent() && (!isTypha(o) || !m.stopsTypha)
		// Two typhas would compete for one host port.
		renamed := isTypha(o) && m.new.Typha && !m.typhaRollsWithNodes()
		return m.new.set.Has(o.ID) || !broken && !renamed && !m.live[o.ID]
	})
	set = m.advance(set, m.goesFirst)
	for _, after := range m.new.set.Filter(isRBAC) {
		if before, ok := m.old.set.Get(after.ID); ok && before.Hash != after.Hash {
			set = set.With(union(before, after))
		}
	}
	for _, pool := range m.new.Pools {
		if was, existed := m.old.pool(pool.Name); existed && was.Encapsulation != pool.Encapsulation {
			set = withSpec(set, manifest.PoolID(pool.Name), poolModes(was.Encapsulation))
		}
	}
	felix := m.heldFelix()
	maps.Copy(felix, m.pins())
	set = withSpec(set, felixID, felix)
	s := step{Stage: Stage{Name: "prepare", Summary: "Adds what both the old and the new configuration need."}}
	if m.replacesPeers {
		set = withSpec(set, bgpID, map[string]any{"nodeToNodeMeshEnabled": m.old.Mesh || m.new.Mesh})
		s.Summary, s.Settle = "Establishes the new BGP sessions beside the old ones.", bgpSettle
	}
	if m.waitsForPins() || m.stopsEBPF {
		s.Settle = max(s.Settle, felixSettle)
	}
	if m.stopsEBPF {
		s.Summary = "Turns eBPF off while the nodes can still remove its programs."
	}
	if m.startsTypha {
		s.Name, s.Summary = "start-typha", "Starts typha before any node needs it."
	}
	if m.upgrades {
		s.Name, s.Summary = "prepare", "Updates the CRDs, grants the permissions of both versions, and updates typha."
	}
	if m.dropsAdminPolicies() && (!m.replacesAdminPolicies() || slices.ContainsFunc(m.new.set, isAdminPolicy)) {
		s.Requires = NoAdminPolicies
	}
	s.Objects, s.gate = set, (m.startsTypha || m.upgrades || s.Settle > 0) && !m.nodesInFlux
	return s
}

func isAdminPolicy(o manifest.Object) bool { return strings.HasSuffix(o.ID.Kind, "AdminNetworkPolicy") }

// replacesAdminPolicies reports whether the upgrade's own commit has admin policies to remove.
// They go last, so no stage can wait for that, and the nodes stop enforcing them before.
func (m *migration) replacesAdminPolicies() bool {
	return m.dropsAdminPolicies() && slices.ContainsFunc(m.old.set, isAdminPolicy)
}

// typhaRollsWithNodes reports whether the new typha would shut out the old nodes.
func (m *migration) typhaRollsWithNodes() bool { return m.old.Typha && m.differs("typhaTLS") }

func (m *migration) goesFirst(o manifest.Object) bool {
	switch id := o.ID; {
	case id.IsNodeAgent() || m.new.agent.uses(id):
		return false
	case isTypha(o):
		return !m.typhaRollsWithNodes()
	case id.IsWorkload():
		return strings.HasPrefix(id.Name, typhaName) || m.old.set.Has(id) && m.inFlux(id)
	case id.Is(manifest.IPPool):
		was, existed := m.old.pool(id.Name)
		pool, _ := m.new.pool(id.Name)
		closes := existed && (pool.Disabled && !was.Disabled || was.ServesPods() && !pool.ServesPods())
		// A pool closes only once the one that replaces it is there, but at once if it is about to lose its routes.
		urgent := m.new.cutsOff(m.old.Network, pool) && !slices.ContainsFunc(m.new.set, m.waitsForBackend)
		return !m.waitsForBackend(o) && (!closes || urgent)
	case strings.HasPrefix(id.Kind, "BGP"):
		// While BIRD is on its way out, it keeps the sessions that it has.
		return m.new.runsBIRD()
	case matches(id.Kind, []string{"*NetworkPolicy", "*NetworkSet", "Tier"}):
		return id.Kind == "NetworkPolicy" && !o.Own || m.replacesAdminPolicies()
	}
	return o.ID.Group == "" || isRBAC(o) || matches(o.ID.Kind, []string{
		"CustomResourceDefinition", "PriorityClass", "PodDisruptionBudget", "FelixConfiguration", "IPAMConfig",
	})
}

// waitsForBackend holds for a new or reopened pool that the old backend cannot carry.
func (m *migration) waitsForBackend(o manifest.Object) bool {
	if !o.ID.Is(manifest.IPPool) || !carriesMore(m.new.Backend, m.old.Backend) {
		return false
	}
	pool, _ := m.new.pool(o.ID.Name)
	was, existed := m.old.pool(o.ID.Name)
	opens := !existed || !was.ServesPods() && pool.ServesPods()
	// The CNI plugin fails while it is asked for a family that has no pool.
	first := pool.ServesPods() && !m.old.servesFamilyOf(pool)
	return opens && !first && (m.old.formOf(pool).tunnel() != v1alpha1.EncapsulationVXLAN || m.old.Backend == v1alpha1.BackendNone)
}

// heldFelix returns the old values of the Felix settings that move traffic, and so wait for the switch.
func (m *migration) heldFelix() map[string]any {
	held := map[string]any{}
	if !m.new.set.Has(felixID) {
		return held
	}
	if m.new.runsEBPF() && !m.old.runsEBPF() {
		held["bpfEnabled"], held["nftablesMode"] = false, m.old.settings["felix/nftablesMode"]
	}
	if m.differs("wireguard") && m.differs("mtu") {
		for _, field := range []string{"wireguardEnabled", "wireguardEnabledV6"} {
			held[field] = m.old.settings["felix/"+field] == "true"
		}
	}
	return held
}

// pins are the Felix settings that hold until the last roll. They turn on the tunnels of both sides:
// Felix restarts whenever the set of tunnels changes, and this way it does so before the switch and after it, not during it.
func (m *migration) pins() map[string]any {
	pins := map[string]any{}
	// An earlier commit has made the switch, but the nodes have yet to settle.
	unsettled := m.origin != nil && slices.ContainsFunc(m.old.set, isLender)
	for tunnel, field := range TunnelSwitches {
		if wanted := m.new.tunnels(tunnel); m.movesTunnels && m.old.tunnels(tunnel) != wanted || unsettled && m.origin.tunnels(tunnel) != wanted {
			pins[field] = true
		}
	}
	// Giving it up restarts Felix, so one that an earlier stage set stays too.
	if m.readdresses || m.origin != nil && m.old.setting("felix/"+refreshField) == felixValue(quickRefresh) {
		pins[refreshField] = quickRefresh
	}
	return pins
}

// waitsForPins is false on the way back from a switch: its tunnels are on, and it may be what has failed.
func (m *migration) waitsForPins() bool {
	return slices.ContainsFunc(slices.Collect(maps.Keys(m.pins())), func(field string) bool {
		// Felix reads its refresh interval in the very restart that needs it.
		return field != refreshField && (!m.abandonsStage() || m.old.setting("felix/"+field) != "true")
	})
}

// withNodes returns set with New's node agent, and what must change along with it.
func (m *migration) withNodes(set manifest.Set) manifest.Set {
	set = set.Filter(func(o manifest.Object) bool {
		return m.new.set.Has(o.ID) || !m.new.agent.uses(o.ID) && (!isTypha(o) || !m.new.Typha)
	})
	return m.advance(set, func(o manifest.Object) bool {
		// The new kube-controllers rewrites stored data, so in an upgrade it goes last.
		return o.ID.IsNodeAgent() || m.new.agent.uses(o.ID) || isTypha(o) || o.ID == controllersID && !m.upgrades && m.old.set.Has(o.ID)
	})
}

// firstRoll gives the nodes New's template, less what the old traffic cannot do without.
func (m *migration) firstRoll(set manifest.Set) step {
	set = m.withNodes(set)
	if m.switches && carriesMore(m.old.Backend, m.new.Backend) {
		set = withBackendOf(set, m.old)
	}
	if m.switches && m.holdsMTU() {
		set = withMTU(set, m.old.MTU)
	}
	if m.movesTunnels && m.old.runsBIRD() {
		set = editContainer(set, "cleanup-routes", func(*unstructured.Unstructured) bool { return false })
	}
	if m.stopsEBPF && m.nodesInFlux {
		set = withEBPFMountsOf(set, m.old)
	}
	s := Stage{Name: "prepare-nodes", Summary: "Restarts calico-node in a form that carries both the old traffic and the new."}
	if m.startsBIRD && !m.switches {
		s.Name, s.Summary = "start-bird", "Restarts calico-node with BIRD, in a way that lets the first node become ready."
	}
	// BIRD is ready only once it has a session, and its first node has no peer yet.
	switch {
	case m.startsBIRD && m.new.Mesh:
		set = withTwoAtOnce(set, m.Facts)
	case m.startsBIRD:
		set = withoutBIRDReadiness(set)
	}
	s.Objects = set
	return step{s, true}
}

func (m *migration) switchTraffic(set manifest.Set) step {
	set = m.advance(set, func(o manifest.Object) bool {
		return o.ID.Is(manifest.IPPool) || o.ID == felixID || o.ID == bgpID && m.new.runsBIRD()
	})
	s := Stage{Name: "switch-traffic", Summary: "Moves traffic to its new path, on all nodes at once.", Objects: withSpec(set, felixID, m.pins())}
	if m.movesTunnels {
		s.Requires = m.routes()
	}
	if len(m.lenders) > 0 {
		s.Requires = VXLANTunnels
	}
	if m.switches {
		s.Settle = felixSettle
	}
	return step{s, m.switches}
}

func (m *migration) lastRoll(set manifest.Set) step {
	before, _ := set.NodeAgent()
	reads := m.new.agent.reads(set)
	set = m.advance(m.withNodes(set), func(o manifest.Object) bool { return o.ID == felixID })
	s := Stage{Name: "roll-nodes", Summary: "Restarts calico-node in its final form.", Objects: set}
	after, _ := set.NodeAgent()
	gate := m.stopsTypha || m.upgrades || m.stopsBIRD()
	// Where nothing restarts, a wait is only for a roll that an earlier commit began.
	if (m.rollsFirst() || !gate) && !restarts(before, after) && m.new.agent.reads(set) == reads {
		return step{Stage: Stage{Objects: set}}
	}
	switch {
	case m.stopsBIRD() && m.new.Backend == v1alpha1.BackendVXLAN && m.new.tunnels(v1alpha1.EncapsulationVXLAN) && m.new.set.Has(felixID):
		s.Requires = VXLANTunnels
	case !m.movesTunnels:
		s.Requires = m.routes()
	}
	return step{s, gate}
}

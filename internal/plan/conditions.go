package plan

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

// condition says whether a rule applies.
type condition func(*difference) bool

func all(conditions ...condition) condition {
	return func(d *difference) bool {
		return !slices.ContainsFunc(conditions, func(c condition) bool { return !c(d) })
	}
}

func either(a, b condition) condition { return func(d *difference) bool { return a(d) || b(d) } }

func not(c condition) condition { return func(d *difference) bool { return !c(d) } }

func from(value string) condition { return func(d *difference) bool { return d.from == value } }

func to(values ...string) condition {
	return func(d *difference) bool { return slices.Contains(values, d.to) }
}

func named(patterns ...string) condition {
	return func(d *difference) bool { return matches(d.name, patterns) }
}

func kind(patterns ...string) condition {
	return func(d *difference) bool { return matches(d.id.Kind, patterns) }
}

// matches ignores case, and reads one "*" in a pattern as any text.
func matches(name string, patterns []string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		prefix, suffix, wild := strings.Cut(pattern, "*")
		if !wild || len(name) < len(prefix)+len(suffix) {
			return strings.EqualFold(name, prefix)
		}
		return strings.EqualFold(name[:len(prefix)], prefix) && strings.EqualFold(name[len(name)-len(suffix):], suffix)
	})
}

// with holds when one of these subjects changes too.
func with(subjects ...string) condition {
	return func(d *difference) bool { return slices.ContainsFunc(subjects, d.differs) }
}

func (c *comparison) differs(subject string) bool {
	return c.old.setting(subject) != c.new.setting(subject)
}

// sameMinor holds for an unknown version too.
func sameMinor(d *difference) bool { return !changesMinor(d.from, d.to) }

func upgradesDirectly(d *difference) bool { return isDirectUpgrade(d.from, d.to) }

func downgrades(d *difference) bool {
	step, _ := minorStep(d.from, d.to)
	return step < 0
}

func abandonsUpgrade(d *difference) bool { return d.returnsToOrigin() }

func etcd(d *difference) bool { return d.new.Datastore == v1alpha1.DatastoreEtcd }

func noBGP(d *difference) bool { return !d.old.runsBIRD() && !d.new.runsBIRD() }

// endsWithoutBGP relies on the stages, which change BGP's objects only once BIRD has stopped.
func endsWithoutBGP(d *difference) bool { return !d.new.runsBIRD() }

func noEBPF(d *difference) bool { return !d.old.runsEBPF() && !d.new.runsEBPF() }

func sameTunnel(d *difference) bool { return tunnelOf(d.from) == tunnelOf(d.to) }

// pool returns the pool that the difference names, as it will be or last was.
func (d *difference) pool() Pool {
	if pool, ok := d.new.pool(d.name); ok {
		return pool
	}
	pool, _ := d.old.pool(d.name)
	return pool
}

func exemptsFromNAT(d *difference) bool { return d.pool().ExemptsFromNAT() }

// onlyStopsNAT holds for a disabled pool beside one that masquerades. That is how Calico's manual exempts a range.
func onlyStopsNAT(d *difference) bool {
	pool := d.pool()
	// One that goes may have been drained instead, as its own NAT or tunnel shows.
	wasForPods := d.removed() && (pool.NATOutgoing || pool.tunnel() != v1alpha1.EncapsulationNone)
	mayOnlyExempt := !wasForPods || mayBeUsedOutside(d)
	return pool.Disabled && mayOnlyExempt && masqueradesBesidePool(d)
}

func routedUnlikeOtherPools(d *difference) bool { return d.unlikeOtherPools() != "" }

// unlikeOtherPools names a field in which a pool that begins to take pods differs from all that did.
func (d *difference) unlikeOtherPools() string {
	pool := d.pool()
	var others []Pool
	for _, was := range d.old.Pools {
		if was.takesPodsUnasked() && was.isIPv4() == pool.isIPv4() {
			// A change to that pool has an approval of its own.
			others = append(others, was, d.new.formOf(was))
		}
	}
	isUnlike := func(same func(Pool) bool) bool { return !slices.ContainsFunc(others, same) }
	switch {
	case !pool.takesPodsUnasked() || len(others) == 0:
	case isUnlike(func(p Pool) bool { return p.Encapsulation == pool.Encapsulation }):
		return "encapsulation"
	case isUnlike(func(p Pool) bool { return p.NATOutgoing == pool.NATOutgoing }):
		return "natOutgoing"
	case d.new.runsBIRD() && pool.DisableBGPExport && isUnlike(func(p Pool) bool { return p.DisableBGPExport }):
		return "disableBGPExport"
	}
	return ""
}

func changesNAT(d *difference) bool {
	return slices.ContainsFunc(d.new.Pools, func(pool Pool) bool { return d.old.formOf(pool).NATOutgoing != pool.NATOutgoing })
}

func isEnabled(d *difference) bool { return !d.pool().Disabled }

func inUse(d *difference) bool {
	if d.Facts == nil {
		return false
	}
	live, ok := findPool(d.Facts.Pools, d.name)
	return ok && live.InUse(d.Facts.Nodes, d.old.hostLocal())
}

// revertsUnusedPool holds for a pool that an unfinished migration added and nothing took to.
func revertsUnusedPool(d *difference) bool {
	return d.origin != nil && !d.Origin.Has(manifest.PoolID(d.name)) && !inUse(d)
}

// movesTunnelAddresses holds when a pool that may hold them is disabled. Felix removes a
// tunnel's old address before it adds the new one, and the kernel drops the routes with it.
func movesTunnelAddresses(d *difference) bool {
	was, _ := d.old.pool(d.name)
	givesWireGuardAddresses := d.old.WireGuard && strings.Contains(was.AllowedUses, string(v1alpha1.UseTunnel))
	return (was.givesTunnelAddresses() || givesWireGuardAddresses) && !d.old.hostLocal()
}

func endsVXLANAddresses(d *difference) bool {
	return d.pool().tunnel() == v1alpha1.EncapsulationVXLAN && d.old.givesVXLANAddresses(d.pool()) && !d.new.givesVXLANAddresses(d.pool())
}

func leavesNoPool(d *difference) bool {
	return !d.new.hostLocal() && !d.new.servesFamilyOf(d.pool())
}

// leavesPodsWithoutPool holds when a pool closes, and no other is known to select all of its nodes and namespaces.
func leavesPodsWithoutPool(d *difference) bool {
	was, _ := d.old.pool(d.name)
	succeeds := func(p Pool) bool {
		hasNodes := p.NodeSelector == selectAllNodes || p.NodeSelector == was.NodeSelector
		hasNamespaces := p.NamespaceSelector == "" || p.NamespaceSelector == was.NamespaceSelector
		return p.takesPodsUnasked() && p.isIPv4() == was.isIPv4() && hasNodes && hasNamespaces
	}
	return was.takesPodsUnasked() && !d.new.hostLocal() && !slices.ContainsFunc(d.new.Pools, succeeds)
}

// followsMTU holds for a tunnel's MTU that is the pods' own, or detected, all along.
func followsMTU(d *difference) bool {
	if !matches(d.name, []string{"ipipMTU", "vxlanMTU*", "wireguardMTU*"}) {
		return false
	}
	wasShared := number(d.from) == d.old.MTU || d.Adopting && d.from == "0"
	return wasShared && number(d.to) == d.new.MTU
}

func removed(d *difference) bool { return d.removed() }

func (d *difference) removed() bool { return d.to == none }

func modified(d *difference) bool { return d.from != none && d.to != none }

func sameContent(d *difference) bool { return d.from == d.to }

func nodeAgent(d *difference) bool { return d.id.IsNodeAgent() }

func own(d *difference) bool { return d.after.Own }

func samePods(d *difference) bool { return modified(d) && !restarts(d.before, d.after) }

// changesNodeCommand holds for Multus, and for those of the node agent's containers that are not settings of their own.
func changesNodeCommand(d *difference) bool {
	if !d.id.Is(manifest.DaemonSet) || !modified(d) || d.upgrading() {
		return false
	}
	before := workloadOf(d.before)
	return slices.ContainsFunc(workloadOf(d.after).containers(), func(now corev1.Container) bool {
		was := before.container(now.Name)
		isSetting := nodeAgent(d) && !slices.Contains(optionalContainers, now.Name)
		return was.Name != "" && !isSetting && !runsSameProgram(was, now)
	})
}

func runsSameProgram(a, b corev1.Container) bool {
	return slices.Equal(a.Command, b.Command) && slices.Equal(a.Args, b.Args)
}

// readForMeaning holds for the objects of which every field is a setting.
func readForMeaning(d *difference) bool { return isAllSettings(d.id) }

func isAllSettings(id manifest.ID) bool {
	return id == felixID || id == bgpID || id.Is(manifest.IPPool)
}

func readByWorkload(d *difference) bool {
	return d.id.Is(manifest.ConfigMap) && d.isReadByWorkload(d.id)
}

// isReadByWorkload reports whether a workload that runs already refers to the ConfigMap in New.
func (c *comparison) isReadByWorkload(id manifest.ID) bool {
	if c.readConfigMaps == nil {
		c.readConfigMaps = map[manifest.ID]bool{}
		for _, o := range pick(c.new.set, isWorkload) {
			if !c.old.set.Has(o.ID) {
				continue
			}
			for _, ref := range manifest.ConfigRefs(workloadOf(o).pod()) {
				c.readConfigMaps[configMapID(o.ID.Namespace, ref.Name)] = true
			}
		}
	}
	return c.readConfigMaps[id]
}

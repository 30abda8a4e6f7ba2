package plan

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

// Irreversible says why a failed rollout from one set to another cannot be undone, or returns "".
func Irreversible(from, to manifest.Set) string {
	before, after := observe(from), observe(to)
	switch {
	case before.agent == nil:
		return "it is the first install, so there is nothing to return to"
	case changesMinor(before.Version, after.Version):
		return fmt.Sprintf("it upgrades Calico from %s to %s, and a newer minor version rewrites stored data", before.Version, after.Version)
	case before.IPAM != after.IPAM:
		return fmt.Sprintf("it moves from %s to %s, and a node that has moved would hand out addresses twice", before.IPAM, cmp.Or(after.IPAM, none))
	}
	restored := Observe(restore(to, from, nil))
	if before.Datastore == v1alpha1.DatastoreEtcd {
		restored.Pools = after.Pools
	}
	for _, pool := range after.Pools {
		if why := whyPoolStaysOpen(pool, before, restored); why != "" && restored.cutsOff(after.Network, pool) {
			return fmt.Sprintf("the last healthy Calico cannot carry pool %s, and %s", pool.Name, why)
		}
	}
	return ""
}

// whyPoolStaysOpen says why a rollback could not keep new pods out of a pool, or returns "".
func whyPoolStaysOpen(pool Pool, healthy *view, restored Network) string {
	kept, _ := restored.pool(pool.Name)
	switch {
	case healthy.Datastore == v1alpha1.DatastoreEtcd:
		return "a pool in etcd is out of the controller's reach"
	case healthy.hasPool(pool), pool.ExemptsFromNAT():
		return ""
	case healthy.hostLocal():
		return "host-local hands out its addresses even when it is disabled"
	case kept.ServesPods():
		return "no other is left for new pods"
	}
	return ""
}

// Back returns the stages from current to the last healthy set. If they would cut off
// the pods of a pool that stays, the first one's requirement is unmet and names it.
func Back(current, healthy manifest.Set, facts *Facts) []Stage {
	target := restore(current, healthy, facts)
	if target.Equal(current) {
		return []Stage{applyAll(target)}
	}
	c := compare(Input{Old: current, New: target, Origin: target, Facts: facts})
	stages, _ := c.stages()
	if facts == nil {
		return stages
	}
	had := Observe(healthy)
	var blockers []Requirement
	// Pools that are not in Git have pods too.
	for _, pool := range facts.Pools {
		// Healthy has proved itself only for the pools from which it had pods.
		proven := had.hasPool(pool) && (had.formOf(pool).ServesPods() || !pool.ServesPods())
		if !proven && facts.holdsPods(pool.Name) && c.new.cutsOff(c.old.Network, pool) {
			blockers = append(blockers, noPodsInPool(pool.Name))
		}
	}
	// They come first, since they say why the rollback is blocked.
	requirements := append(blockers, stages[0].Requirements()...)
	stages[0].Requires, stages[0].AlsoRequires = "", nil
	stages[0] = stages[0].Requiring(requirements...)
	return stages
}

// restore returns healthy with current's CRDs and every pool that exists, and without the pools
// that are gone. A pool that healthy lacks is disabled, unless it is all that is left: only
// then can the commit be reverted. One that only exempts from NAT is restored like any object.
func restore(current, healthy manifest.Set, facts *Facts) manifest.Set {
	had, has := Observe(healthy), Observe(current)
	live := has.Pools
	if facts != nil {
		live = facts.Pools
	}
	restorable := func(name string) bool {
		pool, _ := had.pool(name)
		if found, exists := findPool(slices.Concat(has.Pools, live), name); exists {
			return had.hasPool(found)
		}
		rangeIsFree := !slices.ContainsFunc(live, func(p Pool) bool { return p.CIDR.Overlaps(pool.CIDR) })
		return pool.ExemptsFromNAT() && rangeIsFree
	}
	target := healthy.Filter(func(o manifest.Object) bool { return !isPool(o) || restorable(o.ID.Name) })
	target = overlay(target, pick(current, isCRD))
	restored := Observe(target)
	for _, o := range pick(current, isPool) {
		pool, _ := has.pool(o.ID.Name)
		_, exists := findPool(live, o.ID.Name)
		holdsPods := facts != nil && facts.holdsPods(pool.Name)
		disposable := isTemporaryPool(o) || pool.ExemptsFromNAT() && !holdsPods
		if target.Has(o.ID) || !exists || disposable {
			continue
		}
		target = withObject(target, o)
		if restored.servesFamilyOf(pool) || !had.servesFamilyOf(pool) {
			target = withSpec(target, o.ID, poolPatch{Disabled: true})
		}
	}
	return target
}

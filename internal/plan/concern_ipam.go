package plan

import (
	"slices"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

// ipamConcern sees that new pods always get an address, and only from a pool that every node carries.
type ipamConcern struct{ *migration }

func (i ipamConcern) order(s *schedule) {
	opensLater := slices.ContainsFunc(i.New, i.waitsForBackend)
	s.prepare.takes.add(func(o manifest.Object) bool { return isPool(o) && i.changesEarly(o, opensLater) })
	s.switchTraffic.takes.add(isPool)
	if opensLater {
		s.switches = true
	}
	if i.old.IPAM != i.new.IPAM || i.nodesNeedFamilies() {
		s.switchNeedsRestart = true
	}
}

func (i ipamConcern) nodesNeedFamilies() bool {
	if !i.revertsSwitch {
		return i.old.families() != i.new.families()
	}
	// A family too many does the old traffic no harm.
	gainsIPv4, gainsIPv6 := i.new.ipv4 && !i.old.ipv4, i.new.ipv6 && !i.old.ipv6
	return gainsIPv4 || gainsIPv6
}

// changesEarly reports whether a pool need not wait for the switch.
func (i ipamConcern) changesEarly(o manifest.Object, othersOpenLater bool) bool {
	if i.waitsForBackend(o) {
		return false
	}
	was, existed := i.old.pool(o.ID.Name)
	pool, _ := i.new.pool(o.ID.Name)
	disables := pool.Disabled && !was.Disabled
	stopsServing := was.ServesPods() && !pool.ServesPods()
	closes := existed && (disables || stopsServing)
	// A pool closes only once the one that replaces it is there, but at once if it is about to lose its routes.
	urgent := i.new.cutsOff(i.old.Network, pool) && !othersOpenLater
	return !closes || urgent
}

// waitsForBackend holds for a new or reopened pool that the old backend cannot carry.
func (i ipamConcern) waitsForBackend(o manifest.Object) bool {
	if !isPool(o) || !carriesMore(i.new.Backend, i.old.Backend) {
		return false
	}
	pool, _ := i.new.pool(o.ID.Name)
	was, existed := i.old.pool(o.ID.Name)
	reopens := !was.ServesPods() && pool.ServesPods()
	opens := !existed || reopens
	// The CNI plugin fails while it is asked for a family that has no pool.
	firstOfFamily := pool.ServesPods() && !i.old.servesFamilyOf(pool)
	carried := i.old.formOf(pool).usesVXLAN() && i.old.Backend != v1alpha1.BackendNone
	return opens && !firstOfFamily && !carried
}

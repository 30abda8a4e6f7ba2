package plan

import (
	"net/netip"
	"slices"

	"github.com/calico-gitops/calico-gitops/internal/calico"
	"github.com/calico-gitops/calico-gitops/internal/calico/policy"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

// reservesMostOfPool holds for a reservation that takes more of an enabled pool, and leaves it less than half.
func reservesMostOfPool(d *difference) bool {
	if d.id.Kind != "IPReservation" || d.removed() || d.new.hostLocal() {
		return false
	}
	before, after, own := d.old.reserved(), d.new.reserved(), reservedBy(d.after)
	return slices.ContainsFunc(d.new.Pools, func(pool Pool) bool {
		share := calico.ShareOf(pool.CIDR, after)
		return !pool.Disabled && share > 0.5 && share > calico.ShareOf(pool.CIDR, before) && slices.ContainsFunc(own, pool.CIDR.Overlaps)
	})
}

// reserved returns the ranges of all reservations.
func (v *view) reserved() []netip.Prefix {
	if v.reservations == nil {
		v.reservations = []netip.Prefix{}
		for _, o := range pick(v.set, func(o manifest.Object) bool { return o.ID.Kind == "IPReservation" }) {
			v.reservations = append(v.reservations, reservedBy(o)...)
		}
	}
	return v.reservations
}

func reservedBy(o manifest.Object) []netip.Prefix {
	var reservation struct {
		Spec struct{ ReservedCIDRs []string }
	}
	decode(o, &reservation)
	var ranges []netip.Prefix
	for _, text := range reservation.Spec.ReservedCIDRs {
		if prefix, ok := policy.ParseNet(text); ok {
			ranges = append(ranges, prefix)
		}
	}
	return ranges
}

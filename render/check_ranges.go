package render

import (
	"fmt"
	"net/netip"
	"slices"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/calico"
	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

// checkPoolRanges finds pools in reserved address space. That is a defect and no error of the settings, so that
// a cluster which has such a pool still takes commits, among them the one that disables it.
func (f *finisher) checkPoolRanges() {
	for _, object := range f.objects.OfKind(manifest.IPPool) {
		var pool struct {
			Spec calico.PoolSpec `json:"spec"`
		}
		if object.Decode(&pool) != nil || pool.Spec.Disabled {
			continue
		}
		prefix, _ := netip.ParsePrefix(pool.Spec.CIDR)
		if reserved, ok := calico.Unroutable(prefix); ok {
			f.defects[finalID(object.ID)] = diag.List{{
				Position: f.placePool(object.ID, pool.Spec.CIDR), Field: object.ID.String(),
				Message: fmt.Sprintf("spec.cidr: %s overlaps the reserved range %s, whose routes a router may discard", prefix, reserved),
				Fix:     "choose a range outside it, such as one in 10.0.0.0/8 or 100.64.0.0/10",
			}}
		}
	}
}

func (f *finisher) placePool(id manifest.ID, cidr string) diag.Position {
	if i := slices.IndexFunc(f.IPPools, func(p v1alpha1.IPPool) bool { return p.Name == id.Name && p.CIDR == cidr }); i >= 0 {
		return origin(f.config, fmt.Sprintf("spec.ipPools[%d].cidr", i))
	}
	if item := f.items[id]; item.Patched.File == "" && item.Source.File != "" {
		return f.locator.Locate(item.Source, "spec", "cidr")
	}
	return f.position(id)
}

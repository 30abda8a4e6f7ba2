package plan

import (
	"strings"

	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

// pick is Set.Filter for a few objects of a large set: it copies only those.
func pick(set manifest.Set, accept func(manifest.Object) bool) manifest.Set {
	var picked manifest.Set
	for _, o := range set {
		if accept(o) {
			picked = append(picked, o)
		}
	}
	return picked
}

// overlay is Set.With in linear time, since both sets are in order.
func overlay(set, changes manifest.Set) manifest.Set {
	if len(changes) == 0 {
		return set
	}
	merged := make(manifest.Set, 0, len(set)+len(changes))
	for _, change := range changes {
		before := 0
		for before < len(set) && manifest.Compare(set[before].ID, change.ID) < 0 {
			before++
		}
		merged = append(append(merged, set[:before]...), change)
		if set = set[before:]; len(set) > 0 && set[0].ID == change.ID {
			set = set[1:]
		}
	}
	return append(merged, set...)
}

func withObject(set manifest.Set, o manifest.Object) manifest.Set {
	return overlay(set, manifest.Set{o})
}

func hasID(id manifest.ID) func(manifest.Object) bool {
	return func(o manifest.Object) bool { return o.ID == id }
}

func isPool(o manifest.Object) bool { return o.ID.Is(manifest.IPPool) }

func isCRD(o manifest.Object) bool { return o.ID.Is(manifest.CRD) }

func isRBAC(o manifest.Object) bool { return o.ID.Group == "rbac.authorization.k8s.io" }

func isWorkload(o manifest.Object) bool { return o.ID.IsWorkload() }

// isPolicy also holds for what policies refer to.
func isPolicy(o manifest.Object) bool {
	kind := o.ID.Kind
	return strings.HasSuffix(kind, "NetworkPolicy") || strings.HasSuffix(kind, "NetworkSet") || kind == "Tier"
}

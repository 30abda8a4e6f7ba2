package plan

import "github.com/calico-gitops/calico-gitops/internal/lib/manifest"

// rbacConcern grants the permissions of both sides first, and takes the old ones away last.
type rbacConcern struct{ *migration }

func (r rbacConcern) order(s *schedule) {
	s.prepare.edit(func(set manifest.Set) manifest.Set {
		roles := pick(r.New, isRBAC)
		for i, after := range roles {
			if before, ok := r.old.set.Get(after.ID); ok && before.Hash != after.Hash {
				roles[i] = union(before, after)
			}
		}
		return overlay(set, roles)
	})
}

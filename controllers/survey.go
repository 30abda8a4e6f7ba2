package controllers

import (
	"context"
	"time"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/kube/preflight"
	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/plan"
	"github.com/calico-gitops/calico-gitops/internal/rollout/state"
)

// usage is what status says of the cluster beyond our own objects.
type usage struct {
	pools          []v1alpha1.PoolStatus
	unmanaged      []string
	podsWithOldMTU int32
	warnings       diag.List
}

// survey reads how the network is used. It decides nothing.
func (r *reconciler) survey(ctx context.Context, s state.State, facts *plan.Facts) (state.State, usage, error) {
	var u usage
	if len(s.InForce()) == 0 {
		return s, u, nil
	}
	peers, err := r.view.BGPPeers(ctx)
	if err != nil {
		return s, u, err
	}
	var live []manifest.ID
	for _, pool := range facts.Pools {
		live = append(live, manifest.PoolID(pool.Name))
		status := v1alpha1.PoolStatus{
			Name: pool.Name, CIDR: pool.CIDR.String(), Disabled: pool.Disabled,
			BlocksUsed: int64(pool.Blocks), BlocksFree: max(0, pool.Capacity()-int64(pool.Blocks)), Addresses: int64(pool.Allocations),
		}
		if preflight.Draining(pool) {
			if status.Users, err = r.view.Users(ctx, pool.CIDR, maxListed); err != nil {
				return s, u, err
			}
		}
		u.pools = append(u.pools, status)
	}
	for _, id := range append(live, peers...) {
		if s.Phase(id) == "" {
			u.unmanaged = append(u.unmanaged, id.String())
		}
	}
	// What would refuse a commit is worth knowing of what already runs.
	problems, warnings := plan.Preflight(s.InForce(), facts)
	u.warnings = append(problems, warnings...)
	if !s.MTUChangedAt.IsZero() {
		if u.podsWithOldMTU, err = r.view.PodsOlderThan(ctx, s.MTUChangedAt); err == nil && u.podsWithOldMTU == 0 {
			s.MTUChangedAt = time.Time{}
		}
	}
	return s, u, err
}

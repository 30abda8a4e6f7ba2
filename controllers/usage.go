package controllers

import (
	"context"
	"errors"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/kube/cluster"
	"github.com/calico-gitops/calico-gitops/internal/kube/preflight"
	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/plan"
	"github.com/calico-gitops/calico-gitops/internal/report/status"
)

// collectUsage reads how the network is used, for status. It returns nil while nothing is in force.
func (r *reconciler) collectUsage(ctx context.Context, facts *plan.Facts) (*status.Usage, error) {
	s := r.state
	if len(s.InForce()) == 0 {
		return nil, nil
	}
	peers, err := r.view.BGPPeers(ctx)
	if err != nil {
		return nil, err
	}
	usage := &status.Usage{}
	var live []manifest.ID
	for _, pool := range facts.Pools {
		live = append(live, manifest.PoolID(pool.Name))
		poolStatus := v1alpha1.PoolStatus{
			Name: pool.Name, CIDR: pool.CIDR.String(), Disabled: pool.Disabled,
			BlocksUsed: int64(pool.Blocks), BlocksFree: max(0, pool.Capacity()-int64(pool.Blocks)), Addresses: int64(pool.Allocations),
		}
		if preflight.Draining(pool) {
			if poolStatus.Users, err = r.view.Users(ctx, pool.CIDR, status.MaxListed); err != nil {
				return nil, err
			}
		}
		usage.Pools = append(usage.Pools, poolStatus)
	}
	for _, id := range append(live, peers...) {
		if !s.Owns(id) {
			usage.Unmanaged = append(usage.Unmanaged, id.String())
		}
	}
	// What would refuse a commit is worth knowing of what already runs.
	problems, warnings := plan.Preflight(s.InForce(), facts)
	usage.Warnings = append(problems, warnings...)
	if err := r.addUnmanagedPolicies(ctx, usage); err != nil {
		return nil, err
	}
	if !s.MTUChangedAt.IsZero() {
		if usage.PodsWithOldMTU, err = r.view.PodsOlderThan(ctx, s.MTUChangedAt); err != nil {
			return nil, err
		}
	}
	return usage, nil
}

// addUnmanagedPolicies fails only while a watch starts. A kind that cannot be read must not hide the pools.
func (r *reconciler) addUnmanagedPolicies(ctx context.Context, usage *status.Usage) error {
	policies, err := r.view.UnmanagedPolicies(ctx, r.state.Owns)
	if errors.Is(err, cluster.ErrFilling) {
		return err
	}
	if err != nil {
		usage.Warnings = append(usage.Warnings, diag.Problem{Message: "status.unmanaged is incomplete: " + err.Error()})
	}
	usage.Warnings = append(usage.Warnings, r.view.Denied()...)
	usage.UnmanagedCount = len(usage.Unmanaged) + len(policies)
	for _, policy := range policies[:min(len(policies), status.MaxListed)] {
		usage.Unmanaged = append(usage.Unmanaged, policy.ID.String())
	}
	return nil
}

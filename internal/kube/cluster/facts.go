package cluster

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/plan"
)

// Facts gathers what the planner needs. Pods are counted only in the pools that
// leaving accepts, since that takes a watch on all of them.
func (v *View) Facts(ctx context.Context, leaving func(plan.Pool) bool) (*plan.Facts, error) {
	if v.kubernetesVersion == "" {
		info, err := v.discovery.ServerVersionWithContext(ctx)
		if err != nil {
			return nil, fmt.Errorf("read the Kubernetes version: %w", err)
		}
		v.kubernetesVersion = info.GitVersion
	}
	v.startWatches(ctx)
	nodes, err := v.Nodes(ctx)
	if err != nil {
		return nil, err
	}
	facts := &plan.Facts{KubernetesVersion: v.kubernetesVersion, Nodes: nodes}
	if facts.CalicoVersion, err = v.calicoVersion(ctx); err != nil {
		return nil, err
	}
	if facts.AdminPolicies, err = v.adminPolicies(ctx); err != nil {
		return nil, err
	}
	if err := v.readFelix(ctx, facts); err != nil {
		return nil, err
	}
	if err := v.readPools(ctx, facts); err != nil {
		return nil, err
	}
	for i, pool := range facts.Pools {
		if !leaving(pool) {
			continue
		}
		pods, err := v.allPods(ctx)
		if err != nil {
			return nil, err
		}
		for _, p := range pods {
			if p.in(pool.CIDR) {
				facts.Pools[i].Pods++
			}
		}
	}
	return facts, nil
}

func (v *View) calicoVersion(ctx context.Context) (string, error) {
	versions, err := calicoVersions.rows(ctx, v)
	return cmp.Or(versions...), err
}

func (v *View) readFelix(ctx context.Context, facts *plan.Facts) error {
	configurations, err := felixConfigs.rows(ctx, v)
	for _, felix := range configurations {
		if node, ok := plan.NodeOfFelix(felix.name); ok {
			facts.NodesWithFelix = append(facts.NodesWithFelix, node)
		} else if felix.name == "default" && len(felix.tunnelsOff) > 0 {
			facts.TunnelsOff = felix.tunnelsOff
		}
	}
	slices.Sort(facts.NodesWithFelix)
	return err
}

func (v *View) adminPolicies(ctx context.Context) (int, error) {
	count := 0
	for _, kind := range adminPolicyNames {
		names, err := kind.rows(ctx, v)
		if err != nil {
			return 0, err
		}
		count += len(names)
	}
	return count, nil
}

// BGPPeers lists the live peers.
func (v *View) BGPPeers(ctx context.Context) ([]manifest.ID, error) {
	peers, err := bgpPeers.rows(ctx, v)
	slices.SortFunc(peers, manifest.Compare)
	return peers, err
}

package cluster

import (
	"context"
	"net/netip"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/plan"
)

// block is one IPAM block.
type block struct {
	cidr        netip.Prefix
	allocations int
	// tunnels names the nodes that have a tunnel address in it.
	tunnels []string
}

// readPools gives facts the live pools by name, with their blocks counted, and the blocks that lie in none.
func (v *View) readPools(ctx context.Context, facts *plan.Facts) error {
	pools, err := ipPools.rows(ctx, v)
	if err != nil {
		return err
	}
	blocks, err := ipamBlocks.rows(ctx, v)
	if err != nil {
		return err
	}
	slices.SortFunc(pools, func(a, b plan.Pool) int { return strings.Compare(a.Name, b.Name) })
	facts.Pools, facts.TunnelAddresses = pools, map[string]int{}
	for _, b := range blocks {
		stray := true
		for i := range pools {
			if pools[i].CIDR.Overlaps(b.cidr) {
				stray = false
				pools[i].Blocks++
				pools[i].Allocations += b.allocations
				facts.TunnelAddresses[pools[i].Name] += len(b.tunnels)
			}
		}
		if stray {
			facts.StrayBlocks = append(facts.StrayBlocks, plan.Block{CIDR: b.cidr, Allocations: b.allocations})
		}
	}
	slices.SortFunc(facts.StrayBlocks, func(a, b plan.Block) int { return a.CIDR.Compare(b.CIDR) })
	return nil
}

// projectPool keeps the name of a pool that it cannot read, so that it is still reported.
func projectPool(u *unstructured.Unstructured) plan.Pool {
	if object, err := manifest.FromStored(u); err == nil {
		if pool, err := plan.PoolOf(object); err == nil {
			return pool
		}
	}
	return plan.Pool{Name: u.GetName()}
}

func projectBlock(u *unstructured.Unstructured) block {
	var decoded struct {
		Spec struct {
			// Allocations holds, for each address, null or an index into Attributes.
			Allocations []*int64 `json:"allocations"`
			Attributes  []struct {
				Secondary map[string]string `json:"secondary"`
			} `json:"attributes"`
		} `json:"spec"`
	}
	cidr, _, _ := unstructured.NestedString(u.Object, "spec", "cidr")
	var b block
	b.cidr, _ = netip.ParsePrefix(cidr)
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(u.Object, &decoded); err != nil {
		// In doubt it is in use: that only keeps a pool.
		b.allocations = 1
		return b
	}
	for _, index := range decoded.Spec.Allocations {
		if index == nil {
			continue
		}
		b.allocations++
		if *index >= 0 && *index < int64(len(decoded.Spec.Attributes)) {
			owner := decoded.Spec.Attributes[*index].Secondary
			if isTunnel := strings.Contains(owner["type"], "Tunnel") || strings.Contains(owner["type"], "wireguard"); isTunnel {
				b.tunnels = append(b.tunnels, owner["node"])
			}
		}
	}
	return b
}

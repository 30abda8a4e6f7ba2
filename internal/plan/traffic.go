package plan

import (
	"net/netip"

	"github.com/calico-gitops/calico-gitops/internal/calico/endpoints"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/plan/traffic"
)

// TrafficOf describes a set of objects to the analyser.
func TrafficOf(set manifest.Set, known endpoints.Known) traffic.Cluster {
	return observe(set).traffic(known)
}

func (v *view) traffic(known endpoints.Known) traffic.Cluster {
	var ranges []netip.Prefix
	for _, pool := range v.Pools {
		if pool.CIDR.IsValid() && pool.mayHoldPods() && !pool.ExemptsFromNAT() {
			ranges = append(ranges, pool.CIDR)
		}
	}
	return traffic.Cluster{
		Objects: v.set, Version: v.Version, PodRanges: ranges, Known: known,
		AutoHostEndpoints: v.setting("autoHostEndpoints") == onOff(true),
	}
}

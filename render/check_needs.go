package render

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/calico/policy"
	"github.com/calico-gitops/calico-gitops/internal/input/kustomize"
	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

// need is a tier or a filter that an object names.
type need struct {
	item *kustomize.Item
	path policy.Path
	id   manifest.ID
}

func (f *finisher) recordNeeds(item kustomize.Item, reading *policy.Reading) {
	if tier := (manifest.ID{Group: manifest.CalicoGroup, Kind: "Tier", Name: reading.Tier}); tier.Name != "" {
		f.needs = append(f.needs, need{&item, policy.Path{"spec", "tier"}, tier})
	}
	for i, name := range reading.Filters {
		filter := manifest.ID{Group: manifest.CalicoGroup, Kind: "BGPFilter", Name: name}
		f.needs = append(f.needs, need{&item, policy.Path{"spec", "filters", strconv.Itoa(i)}, filter})
	}
}

// checkNeeds only warns, since the cluster may hold what Git does not.
func (f *finisher) checkNeeds(objects manifest.Set) {
	for _, n := range f.needs {
		if objects.Has(n.id) {
			continue
		}
		effect := "Felix puts it after every other tier and ends it with Deny"
		if n.id.Kind == "BGPFilter" {
			effect = "the peering runs without it"
		}
		f.warnings = append(f.warnings, diag.Problem{
			Position: f.placeNeed(n), Field: n.item.ID.String(), Fix: "add it to Git, or correct the name",
			Message: fmt.Sprintf("%s: Git holds no %s %s; unless the cluster does, %s", n.path, n.id.Kind, diag.Quote(n.id.Name), effect),
		})
	}
}

func (f *finisher) placeNeed(n need) diag.Position {
	if n.item.Source.File != "" {
		return f.locator.Locate(n.item.Source, n.path...)
	}
	i := slices.IndexFunc(f.BGP.Peers, func(peer v1alpha1.BGPPeer) bool {
		return peer.Name == n.item.ID.Name && slices.Contains(peer.Filters, n.id.Name)
	})
	if i < 0 {
		return cmp.Or(n.item.Patched, origin(f.config, "spec.bgp"))
	}
	return origin(f.config, fmt.Sprintf("spec.bgp.peers[%d].filters", i))
}

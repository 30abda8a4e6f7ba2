package traffic

import (
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/plan/traffic/datastore"
)

// IsStaged reports whether an object is a policy that Calico only previews.
func IsStaged(id manifest.ID) bool { return datastore.IsStaged(id) }

// Preview returns the flows that a cluster's staged policies would cut or open, if all of them were enforced.
func Preview(c Cluster) []Flow {
	var enforced []manifest.Object
	stagedAs := map[manifest.ID]manifest.ID{}
	for _, o := range c.Objects {
		if !IsStaged(o.ID) {
			continue
		}
		policy, deletes, err := datastore.Enforced(o)
		if err != nil {
			continue
		}
		if stagedAs[policy.ID] = o.ID; !deletes {
			enforced = append(enforced, policy)
		}
	}
	pending := c
	pending.Objects = c.Objects.Filter(func(o manifest.Object) bool { return stagedAs[o.ID] == manifest.ID{} }).With(enforced...)
	flows := Compare(c, pending).Flows
	for i, f := range flows {
		if staged, ok := stagedAs[f.Rule.Policy]; ok {
			flows[i].Rule.Policy = staged
		}
	}
	return flows
}

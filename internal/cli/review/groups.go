package review

import (
	"cmp"
	"slices"

	"github.com/calico-gitops/calico-gitops/internal/plan"
)

// group is the clusters that change in the same way. Cluster is the first of them.
type group struct {
	Cluster
	paths []string
}

// groups returns the held ones first, then by risk, then the largest.
func (r Result) groups() []*group {
	var groups []*group
	byKey := map[string]*group{}
	for _, c := range r.Clusters {
		changes := slices.Clone(c.Changes)
		for i, change := range changes {
			// An ID that nobody has to copy may hold a digest of what differs between clusters anyway.
			if change.Risk != plan.Disruptive {
				changes[i].ID, changes[i].From, changes[i].To = "", "", ""
			}
		}
		key := encode([]any{c.Status, c.customAgent, changes, c.Settings, c.Stages, c.Restarts, c.Capacity, c.Live, c.Sets, c.OmittedFlows,
			withoutPositions(c.Flows), withoutPositions(c.StagedFlows)})
		if byKey[key] == nil {
			byKey[key] = &group{Cluster: c}
			groups = append(groups, byKey[key])
		}
		byKey[key].paths = append(byKey[key].paths, c.Path)
	}
	rank := func(g *group) int {
		if g.held() {
			return 0
		}
		return 1
	}
	slices.SortStableFunc(groups, func(a, b *group) int {
		return cmp.Or(rank(a)-rank(b), b.Risk.Compare(a.Risk), len(b.paths)-len(a.paths))
	})
	return groups
}

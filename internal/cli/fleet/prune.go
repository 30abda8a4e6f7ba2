package fleet

import (
	"bytes"
	"maps"
	"slices"

	"github.com/calico-gitops/calico-gitops/internal/git/repo"
	"github.com/calico-gitops/calico-gitops/internal/input/netconfig"
	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
	"github.com/calico-gitops/calico-gitops/internal/plan"
)

// Applied returns the commits that the clusters of a directory have applied, or false if that is not known of them all.
type Applied func(cluster string) ([]repo.Tree, bool)

// PruneDecision says whether an approval file is used up.
type PruneDecision struct {
	File string
	// KeptBecause is empty if it is.
	KeptBecause string
}

// PlanPruning goes through the approval files of a repository's clusters, but for the standing ones.
func PlanPruning(tree repo.Tree, applied Applied) ([]PruneDecision, error) {
	clusters, err := netconfig.Find(tree, ".")
	if err != nil {
		return nil, err
	}
	dirs := map[string]bool{}
	for _, cluster := range clusters {
		config, err := netconfig.Load(tree, cluster)
		if err != nil {
			return nil, err
		}
		dirs[config.Spec.ApprovalsFrom] = true
	}
	delete(dirs, "")
	if len(dirs) == 0 {
		return nil, diag.Problem{Field: "spec.approvalsFrom", Message: "is set in no cluster, so there are no approval files", Fix: "plan --approve clears out spec.approvals"}
	}
	var decisions []PruneDecision
	for _, name := range slices.Sorted(maps.Keys(dirs)) {
		dir, err := netconfig.LoadApprovals(tree, name)
		if err != nil {
			return nil, err
		}
		decisions = append(decisions, pruner{tree, dir, clusters, applied}.decide()...)
	}
	return decisions, nil
}

type pruner struct {
	tree     repo.Tree
	dir      *netconfig.ApprovalDir
	clusters []string
	applied  Applied
}

// decide keeps every step after one that stays, since that would then be the newest, and approve its change again.
func (p pruner) decide() (decisions []PruneDecision) {
	type chain struct{ cluster, subject string }
	keptBy := map[chain]string{}
	for _, file := range p.dir.Files {
		if len(file.Standing) > 0 {
			continue
		}
		decision := PruneDecision{File: file.Name}
		var chains []chain
		var lagging []string
		for _, change := range file.Changes {
			for _, name := range change.Clusters {
				c := chain{p.dir.ClusterNamed(name), plan.SubjectOf(change.ID)}
				if chains = append(chains, c); keptBy[c] != "" {
					decision.KeptBecause = "it follows " + keptBy[c]
				}
				if !p.hasApplied(c.cluster, file.Name) {
					lagging = append(lagging, name)
				}
			}
		}
		if len(lagging) > 0 {
			decision.KeptBecause = "it is not known to be applied in " + diag.Enumerate(slices.Compact(slices.Sorted(slices.Values(lagging))), 3)
		}
		if decision.KeptBecause != "" {
			for _, c := range chains {
				keptBy[c] = file.Name
			}
		}
		decisions = append(decisions, decision)
	}
	return decisions
}

// hasApplied also holds for a cluster that has left the repository.
func (p pruner) hasApplied(cluster, file string) bool {
	if _, exists := slices.BinarySearch(p.clusters, cluster); !exists {
		return true
	}
	commits, isKnown := p.applied(cluster)
	want, _ := p.tree.ReadFile(file) // it has been loaded
	return isKnown && !slices.ContainsFunc(commits, func(commit repo.Tree) bool {
		has, err := commit.ReadFile(file)
		// A checkout may have other line endings than the commit.
		return err != nil || !bytes.Equal(bytes.ReplaceAll(has, []byte("\r"), nil), bytes.ReplaceAll(want, []byte("\r"), nil))
	})
}

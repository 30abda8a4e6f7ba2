package review

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/cli/localfile"
	"github.com/calico-gitops/calico-gitops/internal/git/repo"
	"github.com/calico-gitops/calico-gitops/internal/input/netconfig"
	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
	"github.com/calico-gitops/calico-gitops/internal/plan"
	"github.com/calico-gitops/calico-gitops/internal/plan/traffic"
)

// pendingApprovals is what a cluster with spec.approvalsFrom needs written.
type pendingApprovals struct {
	dir   string
	steps []v1alpha1.ApprovedChange
	// drafts are the change's own approval files that no longer fit it.
	drafts []string
}

// stepsToApprove returns a step for each change that is held, and for each subject that has moved on from its approval.
func stepsToApprove(c Cluster) []v1alpha1.ApprovedChange {
	var steps []v1alpha1.ApprovedChange
	for _, change := range c.Changes {
		switch isInClusterFile := change.Outdated && change.ApprovedBy == ""; {
		case !change.Held() || isInClusterFile:
		case change.Outdated:
			steps = append(steps, v1alpha1.ApprovedChange{ID: change.ID, Summary: c.describeStep(change)})
		default:
			steps = append(steps, v1alpha1.ApprovedChange{ID: change.ID, Summary: c.summaryWithCuts(change)})
		}
	}
	return steps
}

// describeStep is for one that only continues an earlier approval.
func (c Cluster) describeStep(step plan.Change) string {
	if step.To == plan.LeftToStanding {
		return "Leaves " + step.Subject + " to its standing approval."
	}
	if i := slices.IndexFunc(c.Changes, func(change plan.Change) bool { return change.ID == step.ID && !change.Outdated }); i >= 0 {
		return "Follows an earlier approval, and needs none of its own. " + c.Changes[i].Summary
	}
	return "Records the value that " + step.Subject + " has now, so that " + step.ApprovedBy + " cannot pass its change again."
}

// summaryWithCuts adds the first flows that an object cuts, since its ID holds only digests.
func (c Cluster) summaryWithCuts(change plan.Change) string {
	const shown = 3
	var cuts []string
	for _, flow := range c.Flows {
		if flow.Effect == traffic.Cut && change.Decides(flow) {
			cuts = append(cuts, describeFlow(flow, "->", plain))
		}
	}
	if len(cuts) == 0 {
		return change.Summary
	}
	return change.Summary + " It cuts " + diag.Enumerate(cuts, shown) + "."
}

// approvalFile returns the one new file of a directory. Its name comes from its content, so two changes never write the same file.
func approvalFile(tree repo.Tree, dir string, clusters []Cluster, reason string) (Approval, error) {
	existing, err := netconfig.LoadApprovals(tree, dir)
	if err != nil {
		return Approval{}, err
	}
	file := v1alpha1.Approval{APIVersion: v1alpha1.GroupVersion.String(), Kind: v1alpha1.ApprovalKind, Reason: reason, Sequence: 1}
	for _, earlier := range existing.Files {
		file.Sequence = max(file.Sequence, earlier.Sequence+1)
	}
	var ids []string
	file.Changes, ids = groupSteps(existing, clusters)
	content, err := blockYAML(file)
	sum := sha256.Sum256(content)
	name := fmt.Sprintf("%04d-%s-%x.yaml", file.Sequence, cmp.Or(slug(reason), slug(plan.SubjectOf(ids[0]))), sum[:4])
	return Approval{File: path.Join(dir, name), Added: ids, after: content}, err
}

// groupSteps lists each step once, with its clusters.
func groupSteps(dir *netconfig.ApprovalDir, clusters []Cluster) (steps []v1alpha1.ApprovedChange, ids []string) {
	places := map[string]int{}
	for _, cluster := range slices.SortedFunc(slices.Values(clusters), func(a, b Cluster) int { return strings.Compare(a.Path, b.Path) }) {
		for _, step := range cluster.pending.steps {
			key := encode(step)
			if i, isListed := places[key]; !isListed || len(steps[i].Clusters) == netconfig.MaxEntries {
				places[key], steps, ids = len(steps), append(steps, step), append(ids, step.ID)
			}
			steps[places[key]].Clusters = append(steps[places[key]].Clusters, dir.NameOf(cluster.Path))
		}
	}
	return steps, slices.Compact(slices.Sorted(slices.Values(ids)))
}

// blockYAML keeps the order of the fields, which a way through a map would lose.
func blockYAML(value any) ([]byte, error) {
	var document yaml.Node
	if err := yaml.Unmarshal([]byte(encode(value)), &document); err != nil {
		return nil, err
	}
	var unstyle func(*yaml.Node)
	unstyle = func(node *yaml.Node) {
		node.Style = 0
		for _, child := range node.Content {
			unstyle(child)
		}
	}
	unstyle(&document)
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	err := errors.Join(encoder.Encode(&document), encoder.Close())
	return out.Bytes(), err
}

var notInSlug = regexp.MustCompile(`[^a-z0-9]+`)

func slug(text string) string {
	const limit = 40
	text = notInSlug.ReplaceAllString(strings.ToLower(text), "-")
	return strings.Trim(text[:min(len(text), limit)], "-")
}

// DropDrafts deletes the approval files that the change has added and then outgrown. It returns them, and the first reason in them.
func (r Result) DropDrafts(root string) (files []string, reason string, err error) {
	drafts := map[string]string{}
	for _, cluster := range r.Clusters {
		for _, file := range cluster.pending.drafts {
			drafts[file] = cluster.pending.dir
		}
	}
	files = slices.Sorted(maps.Keys(drafts))
	for _, name := range files {
		dir, err := netconfig.LoadApprovals(repo.FS(os.DirFS(root)), drafts[name])
		if err != nil {
			return nil, "", err
		}
		if i := slices.IndexFunc(dir.Files, func(file netconfig.ApprovalFile) bool { return file.Name == name }); i >= 0 {
			reason = cmp.Or(reason, dir.Files[i].Reason)
		}
	}
	return files, reason, localfile.Remove(root, files...)
}

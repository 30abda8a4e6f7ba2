package review

import (
	"fmt"
	"maps"
	"os"
	"path"
	"reflect"
	"slices"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/cli/localfile"
	"github.com/calico-gitops/calico-gitops/internal/git/repo"
	"github.com/calico-gitops/calico-gitops/internal/input/netconfig"
	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
	"github.com/calico-gitops/calico-gitops/internal/lib/yamlfile"
)

// gardenerFile is where a Gardener resource moves to make room for a file that can hold approvals.
const gardenerFile = "gardener.yaml"

// Approval is what Approve did to one file.
type Approval struct {
	File           string
	Added, Removed []string
	// MovedTo names the file that now holds the Gardener resource which File was.
	MovedTo string

	before, after []byte
}

// Approve writes the held changes into one new file of spec.approvalsFrom, or else into each cluster's file below root, and
// removes outdated ones from that. It leaves out a cluster with a forbidden change, and writes nothing unless it can write all.
func (r Result) Approve(root, reason string) ([]Approval, error) {
	disk := repo.FSStore(os.DirFS(root))
	var approvals []Approval
	var problems diag.List
	add := func(approval Approval, err error) {
		approvals, problems = append(approvals, approval), append(problems, diag.From(err)...)
	}
	byDir := map[string][]Cluster{}
	for _, cluster := range r.Clusters {
		if !cluster.approvable() {
			continue
		}
		if f := cluster.pending; f.dir != "" && len(f.steps) > 0 {
			byDir[f.dir] = append(byDir[f.dir], cluster)
		}
		if added, removed := cluster.editsOfOwnFile(); len(added)+len(removed) > 0 {
			add(cluster.approve(disk))
		}
	}
	for _, dir := range slices.Sorted(maps.Keys(byDir)) {
		add(approvalFile(repo.NewTree(disk), dir, byDir[dir], reason))
	}
	if reason != "" && len(byDir) == 0 && len(approvals) > 0 {
		return nil, diag.Problem{Field: "--reason", Message: "needs a file to go in", Fix: "set spec.approvalsFrom, or give the reason in the commit's message"}
	}
	if len(problems) > 0 {
		return nil, problems.Err()
	}
	for i, a := range approvals {
		if a.MovedTo != "" {
			if _, err := localfile.WriteLike(root, a.MovedTo, a.File, a.before); err != nil {
				return approvals[:i], err
			}
		}
		if _, err := localfile.Write(root, a.File, a.after); err != nil {
			return approvals[:i], err
		}
	}
	return approvals, nil
}

func (c Cluster) editsOfOwnFile() (added, removed []string) {
	for _, change := range c.Changes {
		switch {
		case change.Outdated && change.ApprovedBy == "":
			removed = append(removed, change.ID)
		case change.Held() && c.pending.dir == "":
			added = append(added, change.ID)
		}
	}
	return added, removed
}

func (c Cluster) approve(disk repo.Store) (Approval, error) {
	tree := repo.NewTree(disk)
	config, err := netconfig.Load(tree, c.Path)
	if err != nil {
		return Approval{}, err
	}
	a := Approval{File: config.File}
	a.Added, a.Removed = c.editsOfOwnFile()
	refuse := func(message, fix string) (Approval, error) {
		return a, diag.Problem{Position: diag.Position{File: a.File}, Field: "spec.approvals", Message: message, Fix: fix}
	}
	if real, _, _ := tree.Resolve(a.File); real != a.File {
		return refuse("the file is reached through a link, so an approval would cover every cluster that shares it",
			"replace the link with a file that extends "+real)
	}
	if a.before, err = tree.ReadFile(a.File); err != nil {
		return a, err
	}
	source := a.before
	if isGardener(a.File, a.before) {
		a.MovedTo = path.Join(c.Path, gardenerFile)
		if _, _, err := tree.Resolve(a.MovedTo); err == nil {
			return refuse("a Gardener resource cannot hold approvals, and "+a.MovedTo+" is taken",
				"rename the file, and extend it from a new "+netconfig.FileName)
		}
		source = fmt.Appendf(nil, "apiVersion: %s\nkind: NetworkConfig\nspec:\n  extends: [%s]\n", v1alpha1.GroupVersion, gardenerFile)
	}
	a.after = editApprovals(source, a.Added, a.Removed)
	if !a.changesOnlyApprovals(disk, c.Path, config.Spec) {
		return refuse("the list is written in a way that cannot be edited safely",
			fmt.Sprintf("by hand, add %v and remove %v", a.Added, a.Removed))
	}
	return a, nil
}

func isGardener(file string, data []byte) bool {
	documents, _ := yamlfile.Parse(file, data)
	return !slices.ContainsFunc(documents, netconfig.IsNative)
}

// changesOnlyApprovals reports whether the edit changes the approvals as intended, and nothing else.
func (a Approval) changesOnlyApprovals(disk repo.Store, dir string, spec v1alpha1.NetworkConfigSpec) bool {
	edited, err := netconfig.Load(repo.NewTree(overlay{disk, map[string][]byte{a.File: a.after, a.MovedTo: a.before}}), dir)
	if err != nil {
		return false
	}
	kept := slices.DeleteFunc(slices.Clone(spec.Approvals), func(id string) bool { return slices.Contains(a.Removed, id) })
	want := slices.Concat(kept, a.Added)
	got := edited.Spec.Approvals
	spec.Approvals, edited.Spec.Approvals = nil, nil
	return slices.Equal(got, want) && reflect.DeepEqual(spec, edited.Spec)
}

// overlay is a store with some files replaced or added.
type overlay struct {
	repo.Store
	files map[string][]byte
}

func (o overlay) Kind(name string) (repo.Kind, error) {
	if _, ok := o.files[name]; ok {
		return repo.File, nil
	}
	return o.Store.Kind(name)
}

func (o overlay) Read(name string) ([]byte, error) {
	if data, ok := o.files[name]; ok {
		return data, nil
	}
	return o.Store.Read(name)
}

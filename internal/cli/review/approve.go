package review

import (
	"fmt"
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

// Approve writes the IDs of the held changes into each cluster's file below
// root, and removes outdated ones. It leaves out a cluster with a forbidden
// change, and writes nothing unless every file can be edited.
func (r Result) Approve(root string) ([]Approval, error) {
	disk := repo.FSStore(os.DirFS(root))
	var approvals []Approval
	var problems diag.List
	for _, cluster := range r.Clusters {
		if cluster.approvable() {
			approval, err := cluster.approve(disk)
			approvals, problems = append(approvals, approval), append(problems, diag.From(err)...)
		}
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

func (c Cluster) approve(disk repo.Store) (Approval, error) {
	tree := repo.NewTree(disk)
	config, err := netconfig.Load(tree, c.Path)
	if err != nil {
		return Approval{}, err
	}
	a := Approval{File: config.File}
	for _, change := range c.Changes {
		switch {
		case change.Outdated:
			a.Removed = append(a.Removed, change.ID)
		case change.Held():
			a.Added = append(a.Added, change.ID)
		}
	}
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

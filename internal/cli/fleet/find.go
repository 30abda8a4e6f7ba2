package fleet

import (
	"os"
	"path/filepath"
	"slices"

	"github.com/calico-gitops/calico-gitops/internal/git/checkout"
	"github.com/calico-gitops/calico-gitops/internal/git/repo"
	"github.com/calico-gitops/calico-gitops/internal/input/netconfig"
	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
)

// Place is a path in a repository on this machine.
type Place struct {
	Tree repo.Tree
	// Root is the repository's directory, and Name the path in it.
	Root, Name string
}

// Locate finds the repository that holds a path on this machine.
func Locate(osPath string) (Place, error) {
	root, name, err := repo.Locate(osPath)
	return Place{Tree: checkout.WorkingTree(root), Root: root, Name: name}, err
}

// Followable returns problems with file names that a person can follow. Outside Git
// the root may be the file system's, so those start at the working directory.
func (p Place) Followable(problems diag.List) diag.List {
	wd, err := os.Getwd()
	if err != nil || p.Root != filepath.Dir(p.Root) {
		return problems
	}
	problems = slices.Clone(problems)
	for i, problem := range problems {
		if name, err := filepath.Rel(wd, filepath.Join(p.Root, problem.File)); err == nil && problem.File != "" {
			problems[i].File = filepath.ToSlash(name)
		}
	}
	return problems
}

func (p Place) followableName() string {
	return p.Followable(diag.List{{Position: diag.Position{File: p.Name}}})[0].File
}

// Find returns the clusters at or below paths, each once. Those of one repository share its tree.
func Find(osPaths []string) (clusters []Place, warnings, problems diag.List) {
	trees, seen := map[string]repo.Tree{}, map[[2]string]bool{}
	for _, osPath := range osPaths {
		place, err := Locate(osPath)
		if tree, known := trees[place.Root]; known {
			place.Tree = tree
		}
		var found netconfig.Found
		if err == nil {
			trees[place.Root] = place.Tree
			found, err = netconfig.FindAll(place.Tree, place.Name)
		}
		problems = append(problems, place.Followable(diag.From(err))...)
		warnings = append(warnings, place.Followable(found.Misnamed)...)
		for _, dir := range found.Clusters {
			if key := [2]string{place.Root, dir}; !seen[key] {
				seen[key], clusters = true, append(clusters, Place{place.Tree, place.Root, dir})
			}
		}
	}
	return clusters, warnings, problems
}

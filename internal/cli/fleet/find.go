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

// Location is a path in a repository on this machine.
type Location struct {
	Tree repo.Tree
	// Root is the repository's directory, and Name the path in it.
	Root, Name string
}

// Locate finds the repository that holds a path on this machine.
func Locate(osPath string) (Location, error) {
	root, name, err := repo.Locate(osPath)
	return Location{Tree: checkout.WorkingTree(root), Root: root, Name: name}, err
}

// Relative names the problems' files from the working directory where there is no
// Git repository, since the root is then the file system's.
func (p Location) Relative(problems diag.List) diag.List {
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

func (p Location) relativeName() string {
	return p.Relative(diag.List{{Position: diag.Position{File: p.Name}}})[0].File
}

// Find returns the clusters at or below paths, each once. Those of one repository share its tree.
func Find(osPaths []string) (clusters []Location, warnings, problems diag.List) {
	trees, seen := map[string]repo.Tree{}, map[[2]string]bool{}
	for _, osPath := range osPaths {
		location, err := Locate(osPath)
		if tree, known := trees[location.Root]; known {
			location.Tree = tree
		}
		var found netconfig.Found
		if err == nil {
			trees[location.Root] = location.Tree
			found, err = netconfig.FindAll(location.Tree, location.Name)
		}
		problems = append(problems, location.Relative(diag.From(err))...)
		warnings = append(warnings, location.Relative(found.Misnamed)...)
		for _, dir := range found.Clusters {
			if key := [2]string{location.Root, dir}; !seen[key] {
				seen[key], clusters = true, append(clusters, Location{location.Tree, location.Root, dir})
			}
		}
	}
	return clusters, warnings, problems
}

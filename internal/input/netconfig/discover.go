package netconfig

import (
	"cmp"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/calico-gitops/calico-gitops/internal/git/repo"
	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
)

// The names of the file that makes a directory a cluster. Ours have the first.
const (
	FileName      = "networkconfig.yaml"
	OtherFileName = "networkconfig.yml"
)

const maxDirDepth = 64

func isClusterFile(name string) bool { return name == FileName || name == OtherFileName }

// clusterFile asks for the two names and does not list dir, so that a new file
// beside them does not count as a change of the cluster's inputs.
func clusterFile(tree repo.Tree, dir string) (string, error) {
	if _, kind, err := tree.Resolve(dir); err != nil || kind != repo.Directory {
		return "", noClusterFile(tree, dir)
	}
	var found []string
	for _, name := range []string{FileName, OtherFileName} {
		if _, _, err := tree.Resolve(path.Join(dir, name)); !errors.Is(err, fs.ErrNotExist) {
			found = append(found, path.Join(dir, name))
		}
	}
	switch len(found) {
	case 0:
		return "", noClusterFile(tree, dir)
	case 1:
		return found[0], nil
	}
	return "", diag.Problem{
		Position: diag.Position{File: found[1]},
		Message:  "is in the same directory as " + FileName,
		Fix:      "keep one of the two",
	}
}

func noClusterFile(tree repo.Tree, dir string) error {
	problem := diag.Problem{
		Position: diag.Position{File: dir},
		Message:  "has no " + FileName,
		Fix:      "add one, or name a cluster's directory",
	}
	entries, err := tree.ReadDir(dir)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		problem.Message, problem.Fix = "does not exist", "restore the directory, or correct the path"
		siblings, _ := tree.ReadDir(path.Dir(dir))
		if meant := nearestEntry(path.Base(dir), siblings); meant != "" {
			problem.Fix = "did you mean " + path.Join(path.Dir(dir), meant) + "? If not, " + problem.Fix
		}
	case err != nil:
		problem.Message, problem.Fix = cmp.Or(errors.Unwrap(err), err).Error(), "name a directory in the repository that holds "+FileName
	default:
		if meant := nearestEntry(FileName, entries); meant == FileName {
			problem.File, problem.Message, problem.Fix = path.Join(dir, meant), "is a link to nothing", "restore its target"
		} else if meant != "" {
			problem.Fix = "rename " + meant + " if it is that file"
		}
	}
	return problem
}

func nearestEntry(name string, entries []repo.Entry) string {
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Name
	}
	return diag.Nearest(name, names)
}

// Discover returns the cluster directories at or below dir, sorted. It skips
// hidden directories. A link to a cluster's directory is a cluster, but no link
// is searched further. The error is a diag.List.
func Discover(tree repo.Tree, dir string) ([]string, error) {
	var clusters []string
	if err := discover(tree, path.Clean(dir), 0, &clusters); err != nil {
		return nil, diag.From(err)
	}
	slices.Sort(clusters)
	return clusters, nil
}

func discover(tree repo.Tree, dir string, depth int, clusters *[]string) error {
	entries, err := tree.ReadDir(dir)
	switch {
	case err != nil:
		return noClusterFile(tree, dir)
	case depth > maxDirDepth:
		return diag.Problem{Position: diag.Position{File: dir}, Message: "is nested too deeply", Fix: "flatten the directories"}
	case holdsCluster(entries):
		*clusters = append(*clusters, dir)
	}
	for _, entry := range entries {
		child := path.Join(dir, entry.Name)
		switch {
		case strings.HasPrefix(entry.Name, "."):
		case entry.Kind == repo.Directory:
			if err := discover(tree, child, depth+1, clusters); err != nil {
				return err
			}
		case entry.Kind == repo.Symlink:
			if linked, err := tree.ReadDir(child); err == nil && holdsCluster(linked) {
				*clusters = append(*clusters, child)
			}
		}
	}
	return nil
}

// holdsCluster ignores letter case, so that a misspelt file is reported and not passed over.
func holdsCluster(entries []repo.Entry) bool {
	return slices.ContainsFunc(entries, func(e repo.Entry) bool {
		return e.Kind != repo.Directory && isClusterFile(strings.ToLower(e.Name))
	})
}

// ClusterDir lets a file, as an editor or a Git hook passes it, stand for its directory.
func ClusterDir(tree repo.Tree, name string) string {
	if _, kind, err := tree.Resolve(name); err == nil && kind == repo.File {
		return path.Dir(name)
	}
	return name
}

// Find returns the clusters at or below name; none is an error.
func Find(tree repo.Tree, name string) ([]string, error) {
	if _, _, err := tree.Resolve(name); errors.Is(err, fs.ErrNotExist) {
		return nil, diag.Problem{
			Position: diag.Position{File: name},
			Message:  "does not exist",
			Fix:      "name a cluster's directory, or one above it",
		}
	}
	dirs, err := Discover(tree, ClusterDir(tree, name))
	if err == nil && len(dirs) == 0 {
		err = noClusterBelow(tree, name)
	}
	return dirs, err
}

func noClusterBelow(tree repo.Tree, name string) error {
	dir := ClusterDir(tree, name)
	problem := diag.Problem{Position: diag.Position{File: name}, Message: "no directory here holds a " + FileName,
		Fix: "check the path, or start one with `calico-gitops init`"}
	if dir != name {
		problem.Message, problem.Fix = "is not in a cluster's directory", "name a cluster that uses it, or a directory above the clusters"
	}
	entries, _ := tree.ReadDir(dir)
	if meant := nearestEntry(FileName, entries); path.Ext(meant) != "" {
		problem.Fix = "rename " + meant + " to " + FileName + " if it is a cluster's file"
	}
	return problem
}

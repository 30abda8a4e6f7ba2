package netconfig

import (
	"cmp"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/calico-gitops/calico-gitops/internal/git/repo"
	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
	"github.com/calico-gitops/calico-gitops/internal/lib/yamlfile"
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
	found, err := Survey(tree, dir)
	return found.Clusters, err
}

// Found is what a search for clusters has come upon.
type Found struct {
	Clusters []string
	// Misnamed warns of each directory that would be one, but for the name of its file.
	Misnamed diag.List
}

// Survey is Discover, with its warnings.
func Survey(tree repo.Tree, dir string) (Found, error) {
	var found Found
	if err := discover(tree, path.Clean(dir), 0, &found); err != nil {
		return Found{}, diag.From(err)
	}
	slices.Sort(found.Clusters)
	return found, nil
}

func discover(tree repo.Tree, dir string, depth int, found *Found) error {
	entries, err := tree.ReadDir(dir)
	switch {
	case err != nil:
		return noClusterFile(tree, dir)
	case depth > maxDirDepth:
		return diag.Problem{Position: diag.Position{File: dir}, Message: "is nested too deeply", Fix: "flatten the directories"}
	case holdsCluster(entries):
		found.Clusters = append(found.Clusters, dir)
	default:
		found.Misnamed = append(found.Misnamed, misnamed(tree, dir, entries)...)
	}
	for _, entry := range entries {
		child := path.Join(dir, entry.Name)
		switch {
		case strings.HasPrefix(entry.Name, "."):
		case entry.Kind == repo.Directory:
			if err := discover(tree, child, depth+1, found); err != nil {
				return err
			}
		case entry.Kind == repo.Symlink:
			if linked, err := tree.ReadDir(child); err == nil && holdsCluster(linked) {
				found.Clusters = append(found.Clusters, child)
			}
		}
	}
	return nil
}

// misnamed goes by the content too, since other tools have files of such names.
func misnamed(tree repo.Tree, dir string, entries []repo.Entry) (warnings diag.List) {
	for _, entry := range entries {
		// Nearest also takes a name that only holds, or is a part of, the other, as a profile's may.
		stem, _, _ := strings.Cut(entry.Name, ".")
		want := strings.TrimSuffix(FileName, ".yaml")
		hasSimilarLength := max(len(stem)-len(want), len(want)-len(stem)) <= 2
		if !hasSimilarLength || diag.Nearest(want, []string{stem}) == "" {
			continue
		}
		file := path.Join(dir, entry.Name)
		data, _ := tree.ReadFile(file) // what cannot be read holds no document
		if roots, _ := yamlfile.Parse(file, data); slices.ContainsFunc(roots, declaresNetworkConfig) {
			warnings = append(warnings, diag.Problem{Position: diag.Position{File: file},
				Message: "is not read as a cluster's file", Fix: "rename it to " + FileName + ", or if it is a profile, to something else"})
		}
	}
	return warnings
}

func declaresNetworkConfig(root *yaml.Node) bool {
	_, kind := yamlfile.Lookup(root, "kind")
	return kind != nil && IsNative(root)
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
	found, err := FindAll(tree, name)
	return found.Clusters, err
}

// FindAll is Find, with its warnings.
func FindAll(tree repo.Tree, name string) (Found, error) {
	if _, _, err := tree.Resolve(name); errors.Is(err, fs.ErrNotExist) {
		return Found{}, diag.Problem{
			Position: diag.Position{File: name},
			Message:  "does not exist",
			Fix:      "name a cluster's directory, or one above it",
		}
	}
	found, err := Survey(tree, ClusterDir(tree, name))
	if err == nil && len(found.Clusters) == 0 {
		err = noClusterBelow(tree, name)
	}
	return found, err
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

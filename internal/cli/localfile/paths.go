package localfile

import (
	"os"
	"path/filepath"

	"github.com/calico-gitops/calico-gitops/internal/git/repo"
)

// Overlays is the directory that holds the clusters, by convention.
const Overlays = "overlays"

// Top returns the directory for what a cluster shares with others, such as
// CRDs: the one that holds overlays/, or else the repository's root.
func Top(clusterDir string) (string, error) {
	root, name, err := repo.Locate(clusterDir)
	if err != nil {
		return "", err
	}
	for dir := filepath.FromSlash(name); dir != "."; dir = filepath.Dir(dir) {
		if filepath.Base(dir) == Overlays {
			return filepath.Join(root, filepath.Dir(dir)), nil
		}
	}
	if root == filepath.Dir(root) {
		// There is no repository, and the file system's root is no place for our files.
		return filepath.Join(root, name), nil
	}
	return root, nil
}

// Rel returns the path from one directory to a file, as a file in that directory would write it.
func Rel(dir, target string) (string, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	if target, err = filepath.Abs(target); err != nil {
		return "", err
	}
	rel, err := filepath.Rel(dir, target)
	return filepath.ToSlash(rel), err
}

// Short returns a path as a message should show it.
func Short(path string) string {
	if rel, err := Rel(".", path); err == nil && filepath.IsLocal(rel) {
		return rel
	}
	return path
}

// Exists reports whether anything, even a broken link, has that path.
func Exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

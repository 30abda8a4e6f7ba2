package repo

import (
	"os"
	"path/filepath"
)

// Locate finds the repository that holds a path on this machine, and returns its
// root and the path's name in it.
func Locate(osPath string) (root, name string, err error) {
	abs, err := filepath.Abs(osPath)
	if err != nil {
		return "", "", err
	}
	root, found := ancestor(abs, func(dir string) bool { return exists(filepath.Join(dir, ".git")) })
	if !found {
		root = rootOutsideGit(osPath, abs)
	}
	name, err = filepath.Rel(root, abs)
	return root, filepath.ToSlash(name), err
}

// rootOutsideGit has to guess. It takes the higher of the directory that holds
// the path's overlays/, and the working directory if the path is below that.
// With neither, it takes the file system's root.
func rootOutsideGit(osPath, abs string) string {
	root, found := ancestor(abs, func(dir string) bool { return filepath.Base(dir) == "overlays" })
	if found {
		root = filepath.Dir(root)
	} else if found = exists(filepath.Join(abs, "overlays")); found {
		root = abs
	}
	wd, err := os.Getwd()
	belowWorkingDir := err == nil && filepath.IsLocal(osPath) && wd != abs
	if belowWorkingDir && (!found || len(wd) < len(root)) {
		return wd
	}
	return root
}

// ancestor returns the nearest match at or above dir, or else the file system's root.
func ancestor(dir string, match func(string) bool) (string, bool) {
	for !match(dir) {
		if dir == filepath.Dir(dir) {
			return dir, false
		}
		dir = filepath.Dir(dir)
	}
	return dir, true
}

func exists(osPath string) bool {
	_, err := os.Lstat(osPath)
	return err == nil
}

// Package localfile reads, downloads and writes the files that a user names on the command line.
package localfile

import (
	"bytes"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/calico-gitops/calico-gitops/internal/git/repo"
	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
)

// Problem reports a file system error against the path that the user knows.
func Problem(path string, err error) diag.Problem {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	problem := diag.Problem{Position: diag.Position{File: path}, Message: err.Error()}
	switch {
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ENOTDIR):
		problem.Fix = "check the path"
	case errors.Is(err, syscall.EISDIR):
		problem.Fix = "name a file"
	case errors.Is(err, fs.ErrPermission):
		problem.Fix = "check its owner and mode, and those of its directory"
	}
	return problem
}

// Read returns the content of a file or a pipe, if a repository could hold it.
func Read(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, Problem(path, err)
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, repo.MaxFileSize+1))
	if err == nil && len(data) > repo.MaxFileSize {
		err = repo.ErrTooLarge
	}
	if err != nil {
		return nil, Problem(path, err)
	}
	return data, nil
}

// Write gives a file below root its content in one step, so that a failure
// leaves the old one whole. It keeps the file's mode, follows no symbolic link
// out of root, and reports whether anything changed.
func Write(root, name string, data []byte) (changed bool, err error) {
	return WriteLike(root, name, name, data)
}

// WriteLike is Write with the mode of another file below root.
func WriteLike(root, name, like string, data []byte) (changed bool, err error) {
	if changed, err = write(root, name, like, data); err != nil {
		return false, Problem(Short(filepath.Join(root, name)), err)
	}
	return changed, nil
}

// Remove deletes files below root, and follows no symbolic link out of it.
func Remove(dir string, names ...string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return Problem(dir, err)
	}
	defer root.Close()
	for _, name := range names {
		if err := root.Remove(name); err != nil {
			return Problem(Short(filepath.Join(dir, name)), err)
		}
	}
	return nil
}

func write(dir, name, like string, data []byte) (bool, error) {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return false, err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return false, err
	}
	defer root.Close()
	tree := repo.FS(root.FS())
	if old, err := tree.ReadFile(name); err == nil && bytes.Equal(old, data) {
		return false, nil
	}
	if target, _, err := tree.Resolve(name); err == nil {
		name = target
	}
	if err := root.MkdirAll(filepath.Dir(name), 0o777); err != nil {
		return false, err
	}
	temporary := name + "." + rand.Text()
	defer func() { _ = root.Remove(temporary) }()
	if err := root.WriteFile(temporary, data, 0o666); err != nil {
		return false, err
	}
	if old, err := root.Stat(like); err == nil {
		if err := root.Chmod(temporary, old.Mode().Perm()); err != nil {
			return false, err
		}
	}
	return true, root.Rename(temporary, name)
}

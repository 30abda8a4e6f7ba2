package checkout

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/calico-gitops/calico-gitops/internal/git/repo"
)

// WorkingTree returns the files below root. Each is read once, so a fleet costs
// few system calls, and every cluster sees the same content of a shared file.
func WorkingTree(root string) repo.Tree {
	return repo.NewFixedTree(&workingTree{root: root, disk: repo.FSStore(os.DirFS(root))})
}

type workingTree struct {
	root        string
	disk        repo.Store
	dirs, files sync.Map
}

// once returns the result of the first call of read for a name.
func once[T any](results *sync.Map, name string, read func() (T, error)) (T, error) {
	result, ok := results.Load(name)
	if !ok {
		result, _ = results.LoadOrStore(name, sync.OnceValues(read))
	}
	return result.(func() (T, error))()
}

func (w *workingTree) Kind(name string) (repo.Kind, error) {
	if name == "." {
		return repo.Directory, nil
	}
	siblings, err := w.List(path.Dir(name))
	if err != nil {
		return 0, err
	}
	i, ok := slices.BinarySearchFunc(siblings, path.Base(name), func(e repo.Entry, name string) int {
		return strings.Compare(e.Name, name)
	})
	if !ok {
		return 0, fs.ErrNotExist
	}
	return siblings[i].Kind, nil
}

func (w *workingTree) List(dir string) ([]repo.Entry, error) {
	return once(&w.dirs, dir, func() ([]repo.Entry, error) {
		// A submodule, or another work tree, is no part of a commit of this one.
		if _, err := os.Lstat(filepath.Join(w.root, filepath.FromSlash(dir), ".git")); err == nil && dir != "." {
			return nil, nil
		}
		return w.disk.List(dir)
	})
}

func (w *workingTree) Read(name string) ([]byte, error) {
	return once(&w.files, name, func() ([]byte, error) { return w.disk.Read(name) })
}

func (w *workingTree) ID(name string) (string, error) {
	data, err := w.Read(name)
	return plumbing.ComputeHash(plumbing.BlobObject, data).String(), err
}

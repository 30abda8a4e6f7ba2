package repo

import (
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"
	"github.com/go-git/go-git/v5/plumbing/storer"
)

// Git returns the tree of a commit, given the hash of its root tree. It reads
// objects only when they are asked for.
func Git(objects storer.EncodedObjectStorer, root plumbing.Hash) Tree {
	return PartialGit(objects, root, nil)
}

// PartialGit is Git for a partial clone, and calls fetch to add the objects that it lacks.
func PartialGit(objects storer.EncodedObjectStorer, root plumbing.Hash, fetch func([]plumbing.Hash) error) Tree {
	return NewFixedTree(&gitStore{
		objects: objects, root: root, dirs: map[string]map[string]object.TreeEntry{},
		fetch: fetch, unread: map[plumbing.Hash]bool{},
	})
}

type gitStore struct {
	// go-git's storage is not safe for concurrent use.
	mu      sync.Mutex
	objects storer.EncodedObjectStorer
	root    plumbing.Hash
	dirs    map[string]map[string]object.TreeEntry

	fetch func([]plumbing.Hash) error
	// unread holds the fetched files that no one has asked for yet, and needed counts the others.
	unread map[plumbing.Hash]bool
	needed int
}

func (s *gitStore) Kind(name string) (Kind, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	entry, err := s.entry(name)
	return gitKind(entry.Mode), err
}

func (s *gitStore) List(dir string) ([]Entry, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	found, err := s.dir(dir)
	entries := make([]Entry, 0, len(found))
	for name, entry := range found {
		entries = append(entries, Entry{Name: name, Kind: gitKind(entry.Mode)})
	}
	slices.SortFunc(entries, func(a, b Entry) int { return strings.Compare(a.Name, b.Name) })
	return entries, err
}

func (s *gitStore) Read(name string) ([]byte, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	entry, err := s.entry(name)
	if err != nil {
		return nil, err
	}
	if err := s.ensure(name, entry.Hash); err != nil {
		return nil, err
	}
	size, err := s.objects.EncodedObjectSize(entry.Hash)
	if err != nil {
		return nil, err
	}
	if size > MaxFileSize {
		return nil, ErrTooLarge
	}
	blob, err := s.objects.EncodedObject(plumbing.BlobObject, entry.Hash)
	if err != nil {
		return nil, err
	}
	if blob.Size() > MaxFileSize {
		return nil, ErrTooLarge
	}
	reader, err := blob.Reader()
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	return io.ReadAll(reader)
}

func (s *gitStore) ID(name string) (string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	entry, err := s.entry(name)
	return entry.Hash.String(), err
}

func (s *gitStore) entry(name string) (object.TreeEntry, error) {
	if name == "." {
		return object.TreeEntry{Mode: filemode.Dir, Hash: s.root}, nil
	}
	siblings, err := s.dir(path.Dir(name))
	if err != nil {
		return object.TreeEntry{}, err
	}
	entry, ok := siblings[path.Base(name)]
	if !ok {
		return entry, fs.ErrNotExist
	}
	return entry, nil
}

func (s *gitStore) dir(name string) (map[string]object.TreeEntry, error) {
	if entries, ok := s.dirs[name]; ok {
		return entries, nil
	}
	entry, err := s.entry(name)
	if err != nil {
		return nil, err
	}
	if entry.Mode != filemode.Dir {
		return nil, fs.ErrNotExist
	}
	if s.lacks(entry.Hash) {
		if err := s.fetch([]plumbing.Hash{entry.Hash}); err != nil {
			return nil, err
		}
	}
	tree, err := object.GetTree(s.objects, entry.Hash)
	if err != nil {
		return nil, err
	}
	entries := make(map[string]object.TreeEntry, len(tree.Entries))
	for _, child := range tree.Entries {
		// Git itself never writes these names; one would make a walk endless.
		reserved := child.Name == "" || child.Name == "." || child.Name == ".."
		if !reserved && !strings.Contains(child.Name, "/") {
			entries[child.Name] = child
		}
	}
	s.dirs[name] = entries
	return entries, nil
}

func gitKind(mode filemode.FileMode) Kind {
	switch mode {
	case filemode.Dir:
		return Directory
	case filemode.Symlink:
		return Symlink
	case filemode.Submodule:
		return Submodule
	default:
		return File
	}
}

// Package repo gives one view of a user's repository, whether it is a commit or
// a working directory. No path or symlink leads out of it.
package repo

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"
	"sync"
)

const (
	// MaxFileSize is the largest file that is read.
	MaxFileSize = 8 << 20
	maxSymlinks = 40
	// maxLinkTarget is Linux's limit. Git would store a longer one.
	maxLinkTarget = 4096
)

// Errors for paths that cannot be read. A missing one gives fs.ErrNotExist.
var (
	ErrOutside   = errors.New("leaves the repository")
	ErrTooLarge  = fmt.Errorf("is larger than %d MiB", MaxFileSize>>20)
	ErrSubmodule = errors.New("is a Git submodule, which is never fetched")
	ErrNotFile   = errors.New("is not a regular file")
	ErrLinkLoop  = errors.New("has too many levels of symbolic links")
)

// Cause returns what is wrong with a path, as the rest of a sentence about it.
func Cause(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return errors.New("does not exist")
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}

// Kind is the type of an entry.
type Kind int

// The kinds of entry.
const (
	File Kind = iota
	Directory
	Symlink
	Submodule
	Special
)

// Entry is a name in a directory.
type Entry struct {
	Name string
	Kind Kind
}

// Store is raw access to files. Names are clean, slash-separated and relative
// to the root ("." is the root), and no element but the last is a symlink.
// Implementations are safe for concurrent use.
type Store interface {
	// Kind does not follow a symlink.
	Kind(name string) (Kind, error)
	// List returns a directory's entries, sorted by name.
	List(dir string) ([]Entry, error)
	// Read returns a file's content or a symlink's target, or ErrTooLarge.
	Read(name string) ([]byte, error)
	// ID returns the Git blob hash of what Read returns.
	ID(name string) (string, error)
}

// Tree reads a Store, following symlinks that stay inside it.
type Tree struct {
	store         Store
	inputs        Inputs
	outsideDigest bool
	// results is nil unless the tree's content cannot change.
	results *sync.Map
}

// NewTree returns a tree that is safe for concurrent use.
func NewTree(store Store) Tree { return Tree{store: store} }

// NewFixedTree is NewTree for a store whose content never changes.
func NewFixedTree(store Store) Tree { return Tree{store: store, results: &sync.Map{}} }

// Once lets the clusters of a fixed tree share what one of them read. A recording tree reads again, to see the lookups.
func Once[T any](t Tree, key string, read func() (T, error)) (T, error) {
	if t.results == nil {
		return read()
	}
	result, _ := t.results.LoadOrStore(key, sync.OnceValues(read))
	return result.(func() (T, error))()
}

// Join resolves ref, as written in a file in dir, to a name in the repository.
func Join(dir, ref string) (string, error) {
	name := path.Join(dir, ref)
	absolute := path.IsAbs(ref) || path.IsAbs(name)
	aboveRoot := name == ".." || strings.HasPrefix(name, "../")
	if absolute || aboveRoot {
		return "", ErrOutside
	}
	return name, nil
}

// Resolve follows every symlink in name, and returns the real name and its kind.
func (t Tree) Resolve(name string) (string, Kind, error) {
	real, kind, err := t.resolve(name)
	if err != nil {
		return "", 0, &fs.PathError{Op: "read", Path: name, Err: err}
	}
	return real, kind, nil
}

func (t Tree) resolve(name string) (string, Kind, error) {
	if path.IsAbs(name) {
		return "", 0, ErrOutside
	}
	real, kind, links := ".", Directory, 0
	for rest := strings.Split(name, "/"); len(rest) > 0; {
		if kind != Directory {
			return "", 0, fs.ErrNotExist
		}
		next, err := Join(real, rest[0])
		if err != nil {
			return "", 0, err
		}
		// A commit has no .git, and a working directory's may hold credentials.
		if strings.EqualFold(rest[0], ".git") {
			return "", 0, fs.ErrNotExist
		}
		rest = rest[1:]
		if kind, err = t.kind(next); err != nil {
			return "", 0, err
		}
		switch kind {
		case Submodule:
			return "", 0, ErrSubmodule
		case Symlink:
			target, err := t.read(next)
			if err != nil {
				return "", 0, err
			}
			if links++; links > maxSymlinks || len(target) > maxLinkTarget {
				return "", 0, ErrLinkLoop
			}
			if path.IsAbs(string(target)) {
				return "", 0, ErrOutside
			}
			rest, kind = append(strings.Split(string(target), "/"), rest...), Directory
		default:
			real = next
		}
	}
	return real, kind, nil
}

// ReadFile returns a file's content, which the caller must not change.
func (t Tree) ReadFile(name string) ([]byte, error) {
	real, kind, err := t.resolve(name)
	if err == nil && kind != File {
		err = ErrNotFile
	}
	var data []byte
	if err == nil {
		data, err = t.read(real)
	}
	if err != nil {
		return nil, &fs.PathError{Op: "read", Path: name, Err: err}
	}
	return data, nil
}

// ReadDir returns a directory's entries, sorted by name.
func (t Tree) ReadDir(name string) ([]Entry, error) {
	real, kind, err := t.Resolve(name)
	if err != nil {
		return nil, err
	}
	if kind != Directory {
		return nil, &fs.PathError{Op: "list", Path: name, Err: errors.New("is not a directory")}
	}
	t.record(lookup{opList, real})
	return t.store.List(real)
}

func (t Tree) kind(name string) (Kind, error) {
	t.record(lookup{opKind, name})
	return t.store.Kind(name)
}

func (t Tree) read(name string) ([]byte, error) {
	t.record(lookup{opContent, name})
	return t.store.Read(name)
}

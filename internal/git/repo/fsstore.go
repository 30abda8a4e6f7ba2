package repo

import (
	"errors"
	"io/fs"
	"testing/fstest"

	"github.com/go-git/go-git/v5/plumbing"
)

// FS returns the tree of a file system, such as os.DirFS or fstest.MapFS.
func FS(fsys fs.FS) Tree { return NewTree(FSStore(fsys)) }

// OfFiles returns a tree that holds those files, by their names.
func OfFiles(files map[string]string) Tree {
	fsys := fstest.MapFS{}
	for name, content := range files {
		fsys[name] = &fstest.MapFile{Data: []byte(content)}
	}
	return FS(fsys)
}

// FSStore returns the store behind FS, for callers that wrap it.
func FSStore(fsys fs.FS) Store { return fsStore{fsys} }

type fsStore struct{ fsys fs.FS }

func (s fsStore) Kind(name string) (Kind, error) {
	if name == "." {
		return Directory, nil
	}
	info, err := fs.Lstat(s.fsys, name)
	if err != nil {
		return 0, withoutPath(err)
	}
	return kindOf(info.Mode()), nil
}

func (s fsStore) List(dir string) ([]Entry, error) {
	found, err := fs.ReadDir(s.fsys, dir)
	entries := make([]Entry, 0, len(found))
	for _, entry := range found {
		if entry.Name() != ".git" {
			entries = append(entries, Entry{Name: entry.Name(), Kind: kindOf(entry.Type())})
		}
	}
	return entries, err
}

func (s fsStore) Read(name string) ([]byte, error) {
	info, err := fs.Lstat(s.fsys, name)
	switch {
	case err != nil:
		return nil, withoutPath(err)
	case kindOf(info.Mode()) == Symlink:
		target, err := fs.ReadLink(s.fsys, name)
		return []byte(target), withoutPath(err)
	case !info.Mode().IsRegular():
		return nil, ErrNotFile
	case info.Size() > MaxFileSize:
		return nil, ErrTooLarge
	}
	data, err := fs.ReadFile(s.fsys, name)
	return data, withoutPath(err)
}

func (s fsStore) ID(name string) (string, error) {
	data, err := s.Read(name)
	return plumbing.ComputeHash(plumbing.BlobObject, data).String(), err
}

func kindOf(mode fs.FileMode) Kind {
	switch {
	case mode.IsDir():
		return Directory
	case mode.IsRegular():
		return File
	case mode&fs.ModeSymlink != 0:
		return Symlink
	}
	return Special
}

// withoutPath drops the path from err, since Tree adds the one that the user wrote.
func withoutPath(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}

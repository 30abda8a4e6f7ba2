// Package pack reads a Git pack in one pass and in bounded memory, however large
// its files and deltas are. go-git's reader holds each object in memory whole.
package pack

import (
	"errors"
	"io"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/storer"

	"github.com/calico-gitops/calico-gitops/internal/git/repo"
)

// Store holds the objects of packs. It is safe for concurrent reads.
type Store struct {
	spool   *spool
	objects map[plumbing.Hash]extent
}

// extent is where an object's content lies in the spool.
type extent struct {
	offset, size int64
	kind         plumbing.ObjectType
}

// NewStore returns an empty store, whose file will be below dir.
func NewStore(dir string) *Store {
	return &Store{spool: &spool{dir: dir}, objects: map[plumbing.Hash]extent{}}
}

// Size is that of all objects, uncompressed.
func (s *Store) Size() int64 { return s.spool.size() }

// Len counts the objects.
func (s *Store) Len() int { return len(s.objects) }

// Close frees the store's disk space. Reads fail from then on.
func (s *Store) Close() { s.spool.close() }

// EncodedObject returns an object no larger than repo.MaxFileSize, since callers read it whole.
func (s *Store) EncodedObject(kind plumbing.ObjectType, hash plumbing.Hash) (plumbing.EncodedObject, error) {
	found, ok := s.objects[hash]
	if !ok || (kind != plumbing.AnyObject && kind != found.kind) {
		return nil, plumbing.ErrObjectNotFound
	}
	if found.size > repo.MaxFileSize {
		return nil, repo.ErrTooLarge
	}
	return object{extent: found, hash: hash, spool: s.spool}, nil
}

// EncodedObjectSize returns the size of an object's content.
func (s *Store) EncodedObjectSize(hash plumbing.Hash) (int64, error) {
	found, ok := s.objects[hash]
	if !ok {
		return 0, plumbing.ErrObjectNotFound
	}
	return found.size, nil
}

// HasEncodedObject returns nil if the store holds the object.
func (s *Store) HasEncodedObject(hash plumbing.Hash) error {
	_, err := s.EncodedObjectSize(hash)
	return err
}

// NewEncodedObject returns an empty object outside the store.
func (*Store) NewEncodedObject() plumbing.EncodedObject { return &plumbing.MemoryObject{} }

// SetEncodedObject is not supported.
func (*Store) SetEncodedObject(plumbing.EncodedObject) (plumbing.Hash, error) {
	return plumbing.ZeroHash, errors.ErrUnsupported
}

// IterEncodedObjects is not supported.
func (*Store) IterEncodedObjects(plumbing.ObjectType) (storer.EncodedObjectIter, error) {
	return nil, errors.ErrUnsupported
}

// AddAlternate is not supported.
func (*Store) AddAlternate(string) error { return errors.ErrUnsupported }

type object struct {
	extent
	hash  plumbing.Hash
	spool *spool
}

func (o object) Hash() plumbing.Hash           { return o.hash }
func (o object) Type() plumbing.ObjectType     { return o.kind }
func (o object) Size() int64                   { return o.size }
func (object) SetType(plumbing.ObjectType)     {}
func (object) SetSize(int64)                   {}
func (object) Writer() (io.WriteCloser, error) { return nil, errors.ErrUnsupported }

func (o object) Reader() (io.ReadCloser, error) {
	return io.NopCloser(io.NewSectionReader(o.spool, o.offset, o.size)), nil
}

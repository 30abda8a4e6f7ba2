package checkout

import (
	"fmt"
	"io"
	"sync"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/storage/filesystem"
)

// Err reports a file that a commit names but the clone could not give. To a
// reader of the tree that looks like a mistake in the commit, which it is not.
func (r *Repository) Err() error {
	r.files.mu.Lock()
	defer r.files.mu.Unlock()
	return r.files.err
}

// objects lets the trees of several commits share one storage, which is not safe for concurrent use.
type objects struct {
	*filesystem.Storage
	mu  sync.Mutex
	err error
}

func (o *objects) EncodedObject(kind plumbing.ObjectType, hash plumbing.Hash) (plumbing.EncodedObject, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	found, err := o.find(kind, hash)
	if err != nil {
		return nil, err
	}
	return inMemory(found)
}

// EncodedObjectSize finds the object, which puts a small one in the cache for the
// read that follows. The storage's own way reads it twice, and ignores alternates.
func (o *objects) EncodedObjectSize(hash plumbing.Hash) (int64, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	found, err := o.find(plumbing.AnyObject, hash)
	if err != nil {
		return 0, err
	}
	return found.Size(), nil
}

func (o *objects) find(kind plumbing.ObjectType, hash plumbing.Hash) (plumbing.EncodedObject, error) {
	found, err := o.Storage.EncodedObject(kind, hash)
	if err != nil {
		o.err = fmt.Errorf("read Git object %s: %w; a partial clone lacks it, so clone without --filter", hash, err)
	}
	return found, err
}

// inMemory reads an object now, while the lock is held: one in a pack is read lazily.
func inMemory(o plumbing.EncodedObject) (plumbing.EncodedObject, error) {
	if _, ok := o.(*plumbing.MemoryObject); ok {
		return o, nil
	}
	reader, err := o.Reader()
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	copied := &plumbing.MemoryObject{}
	copied.SetType(o.Type())
	_, err = io.Copy(copied, reader)
	return copied, err
}

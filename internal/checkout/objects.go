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
	found, err := o.Storage.EncodedObject(kind, hash)
	if err == nil {
		found, err = inMemory(found)
	}
	if err != nil {
		o.err = fmt.Errorf("read Git object %s: %w; a partial clone lacks it, so clone without --filter", hash, err)
	}
	return found, err
}

// EncodedObjectSize falls back on EncodedObject, since the storage's own ignores alternates.
func (o *objects) EncodedObjectSize(hash plumbing.Hash) (int64, error) {
	o.mu.Lock()
	size, err := o.Storage.EncodedObjectSize(hash)
	o.mu.Unlock()
	if err == nil {
		return size, nil
	}
	found, err := o.EncodedObject(plumbing.AnyObject, hash)
	if err != nil {
		return 0, err
	}
	return found.Size(), nil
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

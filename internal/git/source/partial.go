package source

import (
	"context"
	"errors"
	"io/fs"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/calico-gitops/calico-gitops/internal/git/pack"
	"github.com/calico-gitops/calico-gitops/internal/git/repo"
)

// A clone only grows, so it is replaced once it has gained this many objects, or holds this share of the limit on size.
const (
	maxGainedObjects = 20_000
	maxKeptShare     = 8
)

// partialClone has every directory of one commit, and the files that have been read. Objects are found by the hash of
// their content, so nothing in it can go stale. One snapshot uses it at a time.
type partialClone struct {
	store  *pack.Store
	commit plumbing.Hash
	// firstLen is the number of objects that the first commit needed.
	firstLen int
}

func (r *remote) keepClone(clone *partialClone) {
	if replaced := r.idleClone.Swap(clone); replaced != nil {
		replaced.store.Close()
	}
}

// partialFetch gets what one snapshot needs.
type partialFetch struct {
	*partialClone
	client *Client
	remote *remote
	// maxBytes is the size to which the clone may grow, so that the limit counts only what this commit brings.
	maxBytes int64
}

// partialSnapshot fetches the directories that have changed, and leaves each file until it is read.
// A failure to fetch one passes through conclude.
func (c *Client) partialSnapshot(ctx context.Context, r *remote, l *listing, request Request, conclude func(error) error) (*Snapshot, error) {
	clone := r.idleClone.Swap(nil)
	if clone == nil {
		clone = &partialClone{store: pack.NewStore(c.options.Dir)}
	}
	f := &partialFetch{partialClone: clone, client: c, remote: r, maxBytes: clone.store.Size() + c.options.MaxBytes}
	var snapshot *Snapshot
	var root plumbing.Hash
	err := f.add(ctx, l, fetchCommand{wants: []plumbing.Hash{l.target.want}, depth: 1, withoutFiles: true, have: clone.commit})
	if err == nil {
		snapshot, root, err = describe(clone.store, l.target, request)
	}
	if err != nil {
		clone.store.Close()
		return nil, err
	}
	clone.commit = plumbing.NewHash(l.target.Hash)
	objects := &closable{Store: clone.store}
	snapshot.Tree = repo.PartialGit(objects, root, func(files []plumbing.Hash) error {
		if objects.isClosed {
			return fs.ErrClosed
		}
		if snapshot.err == nil {
			if err := f.addFiles(ctx, files); err != nil {
				snapshot.err = c.explain(ctx, r, conclude(err))
			}
		}
		return snapshot.err
	})
	snapshot.release = func() {
		objects.isClosed = true
		f.release()
	}
	return snapshot, nil
}

func (f *partialFetch) add(ctx context.Context, l *listing, command fetchCommand) error {
	data, err := l.fetch(command)
	if err != nil {
		return err
	}
	return f.store.Add(ctx, data, f.maxBytes)
}

func (f *partialFetch) request(ctx context.Context, command fetchCommand) error {
	l, err := f.remote.begin(ctx, uploadPackV2, nil)
	if err != nil {
		return err
	}
	defer l.close()
	if !l.in.isV2 {
		return errProtocol
	}
	return f.add(ctx, l, command)
}

func (f *partialFetch) addFiles(ctx context.Context, files []plumbing.Hash) error {
	err := f.request(ctx, fetchCommand{wants: files})
	if declined(err) {
		err = f.addWholeCommit(ctx, err)
	}
	for _, file := range files {
		if err == nil && errors.Is(f.store.HasEncodedObject(file), plumbing.ErrObjectNotFound) {
			err = unavailable("the server's pack lacks the object %s; check the repository with git fsck", file)
		}
	}
	return err
}

// addWholeCommit is for a server that filters, and yet has declined to send files by their hash.
func (f *partialFetch) addWholeCommit(ctx context.Context, cause error) error {
	if f.remote.tooLargeAsWhole.get() == f.commit {
		return noFallback(cause)
	}
	err := f.request(ctx, fetchCommand{wants: []plumbing.Hash{f.commit}, depth: 1})
	switch {
	case err == nil:
		f.remote.onlyV0.set(true)
	case tooLarge(err):
		f.remote.tooLargeAsWhole.set(f.commit)
		return noFallback(cause)
	}
	return err
}

// release keeps the clone for the next commit, unless it has grown too much.
func (f *partialFetch) release() {
	if f.firstLen == 0 {
		f.firstLen = f.store.Len()
	}
	if f.store.Len() > f.firstLen+maxGainedObjects || f.store.Size() > f.client.options.MaxBytes/maxKeptShare {
		f.store.Close()
		return
	}
	f.remote.keepClone(f.partialClone)
}

// closable cuts a closed snapshot off from the clone, which the next one may be adding to.
type closable struct {
	*pack.Store
	isClosed bool
}

func (c *closable) HasEncodedObject(hash plumbing.Hash) error {
	if c.isClosed {
		return fs.ErrClosed
	}
	return c.Store.HasEncodedObject(hash)
}

func (c *closable) EncodedObject(kind plumbing.ObjectType, hash plumbing.Hash) (plumbing.EncodedObject, error) {
	if c.isClosed {
		return nil, fs.ErrClosed
	}
	return c.Store.EncodedObject(kind, hash)
}

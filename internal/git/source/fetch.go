package source

import (
	"context"
	"errors"
	"io"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/object"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/git/pack"
	"github.com/calico-gitops/calico-gitops/internal/git/repo"
	"github.com/calico-gitops/calico-gitops/internal/lib/redact"
)

const maxLine = 200

// searchDepths are the steps in which history is searched for a commit; 0 is all of it.
var searchDepths = []int{1, 16, 256, 4096, 0}

// wholeSnapshot fetches every file of the commit.
func (c *Client) wholeSnapshot(ctx context.Context, r *remote, l *listing, request Request) (*Snapshot, error) {
	store, err := c.download(ctx, l, []plumbing.Hash{l.target.want}, 1)
	if request.Ref.Commit != "" && refused(err) && !l.in.isV2 {
		store, err = c.search(ctx, r, request.Ref)
	}
	if err != nil {
		return nil, err
	}
	snapshot, root, err := describe(store, l.target, request)
	if err != nil {
		store.Close()
		return nil, err
	}
	snapshot.Tree, snapshot.release = repo.Git(store, root), store.Close
	return snapshot, nil
}

// describe verifies the commit, and returns its snapshot without the files, and the hash of their tree.
func describe(store *pack.Store, t target, request Request) (*Snapshot, plumbing.Hash, error) {
	commit, err := commitOf(store, t)
	if err == nil && request.verifies() {
		err = verify(store, t, commit, request)
	}
	if err != nil {
		return nil, plumbing.ZeroHash, err
	}
	subject, _, _ := strings.Cut(strings.TrimSpace(commit.Message), "\n")
	return &Snapshot{
		Revision: t.Revision,
		Author:   redact.Shorten(redact.Text(commit.Author.Name), maxLine),
		Subject:  redact.Shorten(redact.Text(subject), maxLine),
		Time:     commit.Committer.When,
	}, commit.TreeHash, nil
}

func commitOf(store *pack.Store, t target) (*object.Commit, error) {
	found, err := store.EncodedObject(plumbing.AnyObject, plumbing.NewHash(t.Hash))
	if errors.Is(err, plumbing.ErrObjectNotFound) {
		return nil, unavailable("the server's pack lacks %s; check the repository with git fsck", t.Revision)
	}
	if err != nil || found.Type() != plumbing.CommitObject {
		return nil, notFound("%s is not a commit that can be read; point spec.source.ref at one", t.Revision)
	}
	return object.DecodeCommit(store, found)
}

func (c *Client) download(ctx context.Context, l *listing, wants []plumbing.Hash, depth int) (*pack.Store, error) {
	data, err := l.requestPack(wants, depth)
	if err != nil {
		return nil, err
	}
	return pack.Read(ctx, data, c.options.Dir, c.options.MaxBytes)
}

func (l *listing) requestPack(wants []plumbing.Hash, depth int) (io.Reader, error) {
	if l.in.isV2 {
		return l.fetch(fetchCommand{wants: wants, depth: depth})
	}
	if err := l.send(l.wantRequest(wants, depth)); err != nil {
		return nil, err
	}
	l.in.from.Reset(l.exchange)
	if err := skipToPack(l.in); err != nil {
		return nil, err
	}
	if l.offers("side-band-64k") {
		return &sideband{in: l.in}, nil
	}
	return l.in.from, nil
}

// search finds a commit on a server that hands out only what its refs point at,
// by fetching ever more of their history.
func (c *Client) search(ctx context.Context, r *remote, ref v1alpha1.Ref) (*pack.Store, error) {
	missing := notFound("no branch or tag leads to commit %s; push it, or correct spec.source.ref.commit", ref.Commit)
	for before, i := 0, 0; i < len(searchDepths); i++ {
		store, err := c.downloadTips(ctx, r, ref, searchDepths[i])
		switch {
		case tooLarge(err):
			return nil, failure(v1alpha1.ReasonRepositoryTooLarge,
				"the server refuses to send commit %s by its hash, and its history is too large to search; check the hash, or tag the commit and follow the tag", ref.Commit)
		case err != nil:
			return nil, err
		case store == nil:
			return nil, missing
		case store.HasEncodedObject(plumbing.NewHash(ref.Commit)) == nil:
			return store, nil
		}
		store.Close()
		if store.Len() == before {
			break
		}
		before = store.Len()
	}
	return nil, missing
}

// downloadTips returns nil for a repository without refs.
func (c *Client) downloadTips(ctx context.Context, r *remote, ref v1alpha1.Ref, depth int) (*pack.Store, error) {
	l, err := r.list(ctx, uploadPack, ref)
	if err != nil {
		return nil, err
	}
	defer l.close()
	if len(l.refs) == 0 {
		return nil, nil
	}
	return c.download(ctx, l, l.tips(), depth)
}

package source

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/object"

	"github.com/calico-gitops/calico-gitops/internal/git/pack"
	"github.com/calico-gitops/calico-gitops/internal/git/repo"
)

// Tips holds the commits at many refs. The caller closes it.
type Tips struct {
	refs  map[string]plumbing.Hash
	store *pack.Store
}

// FetchTips fetches the refs whose names start with one of the prefixes, in one pack.
func (c *Client) FetchTips(ctx context.Context, request Request, prefixes []string) (tips *Tips, err error) {
	// In version 0 of the protocol, a push between the listing and the fetch takes a commit away.
	const attempts = 5
	err = c.call(ctx, request, func(ctx context.Context, r *remote) error {
		for range attempts {
			if tips, err = c.fetchTips(ctx, r, prefixes); !refused(err) {
				break
			}
		}
		return err
	})
	return tips, err
}

func (c *Client) fetchTips(ctx context.Context, r *remote, prefixes []string) (*Tips, error) {
	l, err := r.listRefs(ctx, uploadPackV2, prefixes)
	if err != nil {
		return nil, err
	}
	defer l.close()
	tips := &Tips{refs: l.refs}
	if len(l.refs) > 0 {
		tips.store, err = c.download(ctx, l, l.tips(), 1)
	}
	return tips, err
}

// Refs returns their full names, sorted.
func (t *Tips) Refs() []string { return slices.Sorted(maps.Keys(t.refs)) }

// Close frees the disk space.
func (t *Tips) Close() {
	if t.store != nil {
		t.store.Close()
	}
}

// Tree returns the files at a ref. Unless keys is nil, one of its values must have signed the commit. The error continues a sentence about that.
func (t *Tips) Tree(ref string, keys map[string][]byte) (repo.Tree, error) {
	commit, err := object.GetCommit(t.store, t.refs[ref])
	if err != nil {
		return repo.Tree{}, fmt.Errorf("is not a commit: %w", err)
	}
	if keys != nil {
		trusted, err := parseKeyring(keys)
		if err != nil {
			return repo.Tree{}, errNoKey
		}
		if err := trusted.check(commit.PGPSignature, commit.EncodeWithoutSignature); err != nil {
			return repo.Tree{}, err
		}
	}
	return repo.Git(t.store, commit.TreeHash), nil
}

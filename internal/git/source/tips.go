package source

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/pktline"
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
	// In the first version of the protocol, a push between the listing and the fetch takes a commit away.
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
	e, err := r.open(ctx, uploadPackV2)
	if err != nil {
		return nil, err
	}
	defer e.close()
	l := &listing{exchange: e, in: newPackets(e)}
	if l.advertisement, err = readAdvertisement(l.in, prefixes); err == nil && l.in.isV2 {
		err = l.listRefs(prefixes)
	}
	if err != nil || len(l.refs) == 0 {
		return &Tips{}, err
	}
	tips := &Tips{refs: l.refs}
	if l.in.isV2 {
		tips.store, err = c.downloadV2(ctx, l)
	} else {
		tips.store, err = c.download(ctx, l, l.tips(), 1)
	}
	return tips, err
}

// command sends one of version 2 of the protocol.
func (l *listing) command(name string, arguments []string) error {
	request := append(appendLine(nil, "command="+name), delimiter...)
	for _, argument := range arguments {
		request = appendLine(request, argument)
	}
	err := l.send(append(request, pktline.FlushPkt...))
	l.in.from.Reset(l.exchange)
	return err
}

func (l *listing) listRefs(prefixes []string) error {
	var arguments []string
	for _, prefix := range prefixes {
		arguments = append(arguments, "ref-prefix "+prefix)
	}
	if err := l.command("ls-refs", arguments); err != nil {
		return err
	}
	for {
		line, err := l.in.next()
		if err != nil || len(line) == 0 {
			return err
		}
		if err := l.add(bytes.TrimSuffix(line, []byte("\n")), prefixes); err != nil {
			return err
		}
	}
}

func (c *Client) downloadV2(ctx context.Context, l *listing) (*pack.Store, error) {
	arguments := []string{"ofs-delta", "no-progress"}
	if slices.ContainsFunc(l.capabilities, func(c string) bool { return strings.HasPrefix(c, "fetch=") && strings.Contains(c, "shallow") }) {
		arguments = append(arguments, "deepen 1")
	}
	for _, want := range l.tips() {
		arguments = append(arguments, "want "+want.String())
	}
	if err := l.command("fetch", append(arguments, "done")); err != nil {
		return nil, err
	}
	for {
		switch line, err := l.in.next(); {
		case err != nil:
			return nil, err
		case len(line) == 0:
			return nil, errProtocol
		case bytes.HasPrefix(line, []byte("packfile")):
			return pack.Read(ctx, &sideband{in: l.in}, c.options.Dir, c.options.MaxBytes)
		}
	}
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

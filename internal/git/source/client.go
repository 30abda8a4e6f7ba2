package source

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/git/pack"
)

const (
	// DefaultMaxBytes limits the uncompressed size of what one fetch brings.
	DefaultMaxBytes = 512 << 20
	// defaultTimeout bounds a call whose context has no deadline.
	defaultTimeout = time.Minute
)

// Options configures a Client.
type Options struct {
	// Dir holds fetched objects. Default: the temporary directory.
	Dir string
	// MaxBytes defaults to DefaultMaxBytes.
	MaxBytes int64
}

// Client is safe for concurrent use. It keeps connections and tokens for as long
// as requests name the same URL and Secrets.
type Client struct {
	options Options

	mu            sync.Mutex
	remote        *remote
	cachedOutcome cachedOutcome
}

// cachedOutcome is the outcome of a fetch that another try could not change, so that
// a commit that is too large, unsigned or missing is not downloaded at every poll.
type cachedOutcome struct {
	key digest
	err error
}

var finalReasons = []string{v1alpha1.ReasonRepositoryTooLarge, v1alpha1.ReasonVerificationFailed, v1alpha1.ReasonRefNotFound}

type digest [sha256.Size]byte

// digestOf relies on fmt printing maps in the order of their keys.
func digestOf(values ...any) digest { return sha256.Sum256(fmt.Appendf(nil, "%q", values)) }

// NewClient returns a client, and removes what a killed process left in its directory.
func NewClient(options Options) *Client {
	if options.Dir == "" {
		options.Dir = os.TempDir()
	}
	if options.MaxBytes <= 0 {
		options.MaxBytes = DefaultMaxBytes
	}
	pack.Sweep(options.Dir)
	return &Client{options: options}
}

// Close drops idle connections, which otherwise time out. Snapshots stay open.
func (c *Client) Close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.remote != nil {
		c.remote.closeIdle()
	}
}

// Resolve lists the refs, and returns the commit that the request names.
func (c *Client) Resolve(ctx context.Context, request Request) (revision Revision, err error) {
	err = c.call(ctx, request, func(ctx context.Context, r *remote) error {
		listing, err := list(ctx, r, request.Ref)
		if err == nil {
			revision = listing.target.Revision
			listing.close()
		}
		return err
	})
	return revision, err
}

// Fetch returns the commit that the request names. The caller closes it.
func (c *Client) Fetch(ctx context.Context, request Request) (*Snapshot, error) {
	return c.FetchIfChanged(ctx, request, Revision{})
}

// FetchIfChanged is Fetch, but returns nil, nil if the ref is still at known. Even
// then it fails if the request's keys do not verify that revision.
func (c *Client) FetchIfChanged(ctx context.Context, request Request, known Revision) (snapshot *Snapshot, err error) {
	if request.Files != nil {
		return snapshotOfFiles(request.Files, known), nil
	}
	err = c.call(ctx, request, func(ctx context.Context, r *remote) error {
		snapshot, err = c.poll(ctx, r, request, known)
		if refused(err) && request.Ref.Commit == "" {
			// A force push between the listing and the fetch takes the commit away.
			snapshot, err = c.poll(ctx, r, request, known)
		}
		return err
	})
	return snapshot, err
}

func (c *Client) poll(ctx context.Context, r *remote, request Request, known Revision) (*Snapshot, error) {
	listing, err := list(ctx, r, request.Ref)
	if err != nil {
		return nil, err
	}
	defer listing.close()
	unchanged := listing.target.Revision == known
	if unchanged && !request.verifies() {
		return nil, nil
	}
	key := digestOf(request.URL, listing.target.Name, listing.target.want, request.VerifyMode, request.Keys, request.verifies())
	if request.Ref.Commit != "" {
		// Any push may bring the commit that was missing.
		key = digestOf(key, listing.refs)
	}
	if last := c.lastOutcome(); last.key == key && (unchanged || last.err != nil) {
		return nil, last.err
	}
	snapshot, err := c.snapshot(ctx, r, listing, request)
	err = c.withRefusedRevision(listing.target.Revision, err)
	c.cacheOutcome(key, err)
	if unchanged {
		snapshot.Close()
		return nil, err
	}
	return snapshot, err
}

func (c *Client) withRefusedRevision(revision Revision, err error) error {
	if err == nil {
		return nil
	}
	failed := *c.classify(err)
	if failed.Reason != v1alpha1.ReasonRepositoryTooLarge && failed.Reason != v1alpha1.ReasonVerificationFailed {
		return err
	}
	failed.Refused = revision
	return errors.Join(&failed, err)
}

func (c *Client) lastOutcome() cachedOutcome {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.cachedOutcome
}

func (c *Client) cacheOutcome(key digest, err error) {
	// A signature can become valid with time alone, when the signer's clock ran ahead.
	if err == nil || (slices.Contains(finalReasons, c.classify(err).Reason) && !errors.Is(err, errSignatureTime)) {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.cachedOutcome = cachedOutcome{key: key, err: err}
	}
}

// call runs f against the request's server, under a deadline, and explains its failure.
func (c *Client) call(ctx context.Context, request Request, f func(context.Context, *remote) error) error {
	r, err := c.connect(request)
	if err != nil {
		return err
	}
	if _, ok := ctx.Deadline(); !ok {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, defaultTimeout)
		defer cancel()
	}
	if err := f(ctx, r); err != nil {
		return c.explain(ctx, r, err)
	}
	return nil
}

func (c *Client) connect(request Request) (*remote, error) {
	key := digestOf(request.URL, request.Auth, request.Proxy)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.remote != nil {
		if c.remote.key == key {
			return c.remote, nil
		}
		c.remote.closeIdle()
	}
	var err error
	c.remote, err = newRemote(key, request)
	return c.remote, err
}

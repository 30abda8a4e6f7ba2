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

// Client is safe for concurrent use. It keeps connections, tokens and a partial clone for as long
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
	// isPartial says that only the files that were read counted towards the limits.
	isPartial bool
	err       error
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

// Close drops idle connections and the partial clone. Snapshots stay open.
func (c *Client) Close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.remote != nil {
		c.remote.close()
	}
}

// Resolve lists the refs, and returns the commit that the request names.
func (c *Client) Resolve(ctx context.Context, request Request) (revision Revision, err error) {
	err = c.call(ctx, request, func(ctx context.Context, r *remote) error {
		return r.preferV2(func(s service) error {
			listing, err := r.list(ctx, s, request.Ref)
			if err == nil {
				revision = listing.target.Revision
				listing.close()
			}
			return err
		})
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
	// A snapshot fetches files for as long as the caller's context lasts, so the limit ends with the snapshot.
	ctx, cancel := withDeadline(ctx)
	err = c.call(ctx, request, func(_ context.Context, r *remote) error {
		return r.preferV2(func(s service) error {
			snapshot, err = c.poll(ctx, r, s, request, known)
			return err
		})
	})
	if snapshot == nil {
		cancel()
		return nil, err
	}
	snapshot.cancel = cancel
	return snapshot, nil
}

func (c *Client) poll(ctx context.Context, r *remote, s service, request Request, known Revision) (*Snapshot, error) {
	listing, err := r.list(ctx, s, request.Ref)
	if err != nil {
		return nil, err
	}
	defer listing.close()
	unchanged := listing.target.Revision == known
	if unchanged && !request.verifies() {
		return nil, nil
	}
	key := digestOf(request.URL, request.Path, listing.target.Name, listing.target.want, request.VerifyMode, request.Keys, request.verifies())
	if request.Ref.Commit != "" {
		// Any push may bring the commit that was missing.
		key = digestOf(key, listing.refs)
	}
	isPartial, last := listing.offersPartialClones(), c.lastOutcome()
	mayFitNow := isPartial && !last.isPartial && tooLarge(last.err)
	if last.key == key && !mayFitNow && (unchanged || last.err != nil) {
		return nil, last.err
	}
	conclude := func(err error) error {
		err = c.withRefusedRevision(listing.target.Revision, err)
		c.cacheOutcome(cachedOutcome{key: key, isPartial: isPartial, err: err})
		return err
	}
	var snapshot *Snapshot
	if isPartial {
		snapshot, err = c.partialSnapshot(ctx, r, listing, request, conclude)
	} else {
		snapshot, err = c.wholeSnapshot(ctx, r, listing, request)
	}
	err = conclude(err)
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

func (c *Client) cacheOutcome(outcome cachedOutcome) {
	err := outcome.err
	// A signature can become valid with time alone, when the signer's clock ran ahead.
	if err == nil || (slices.Contains(finalReasons, c.classify(err).Reason) && !errors.Is(err, errSignatureTime)) {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.cachedOutcome = outcome
	}
}

// call runs f against the request's server, under a deadline, and explains its failure.
func (c *Client) call(ctx context.Context, request Request, f func(context.Context, *remote) error) error {
	r, err := c.connect(request)
	if err != nil {
		return err
	}
	ctx, cancel := withDeadline(ctx)
	defer cancel()
	if err := f(ctx, r); err != nil {
		return c.explain(ctx, r, err)
	}
	return nil
}

func withDeadline(ctx context.Context) (context.Context, context.CancelFunc) {
	if _, ok := ctx.Deadline(); ok {
		return context.WithCancel(ctx)
	}
	return context.WithTimeout(ctx, defaultTimeout)
}

func (c *Client) connect(request Request) (*remote, error) {
	key := digestOf(request.URL, request.Auth, request.Proxy)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.remote != nil {
		if c.remote.key == key {
			return c.remote, nil
		}
		c.remote.close()
	}
	var err error
	c.remote, err = newRemote(key, request)
	return c.remote, err
}

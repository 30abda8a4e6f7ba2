// Package lease stops a replica's writes as soon as it may no longer be the leader.
//
// Leader election alone does not: a process that was frozen past its lease works
// on, from an old commit, until its renewals have failed for RenewDeadline.
package lease

import (
	"context"
	"errors"
	"net/http"
	"os"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
)

const (
	// Duration is how long a standby waits after the last renewal that it saw.
	Duration = 15 * time.Second
	// RenewDeadline is how long a renewal lets the leader write. The rest of
	// Duration is for writes that are on their way.
	RenewDeadline = 10 * time.Second
)

// ErrNotHeld is the error of a write that was not sent.
var ErrNotHeld = errors.New("not sent, since this replica has not renewed its lease")

// Lock is a lock for leader election that knows until when it is held.
type Lock struct {
	resourcelock.Interface
	until atomic.Pointer[time.Time]
}

// New returns a lock on the Lease of that name.
func New(config *rest.Config, namespace, name string) (*Lock, error) {
	host, err := os.Hostname()
	if err != nil {
		return nil, err
	}
	holder := resourcelock.ResourceLockConfig{Identity: host + "_" + string(uuid.NewUUID())}
	lock, err := resourcelock.NewFromKubeconfig(resourcelock.LeasesResourceLock, namespace, name, holder, config, RenewDeadline)
	return &Lock{Interface: lock}, err
}

// Get reads the lease, and takes note if another replica holds it.
func (l *Lock) Get(ctx context.Context) (*resourcelock.LeaderElectionRecord, []byte, error) {
	record, raw, err := l.Interface.Get(ctx)
	if err == nil && record.HolderIdentity != l.Identity() {
		l.until.Store(nil)
	}
	return record, raw, err
}

// Create takes a lease that does not exist.
func (l *Lock) Create(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return l.write(ctx, record, l.Interface.Create)
}

// Update takes, renews or releases the lease.
func (l *Lock) Update(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return l.write(ctx, record, l.Interface.Update)
}

func (l *Lock) write(ctx context.Context, record resourcelock.LeaderElectionRecord, send func(context.Context, resourcelock.LeaderElectionRecord) error) error {
	if record.HolderIdentity != l.Identity() {
		l.until.Store(nil)
		return send(ctx, record)
	}
	err := send(ctx, record)
	if err == nil {
		// RenewTime is from before the request, so no standby's wait began earlier.
		l.until.Store(new(record.RenewTime.Add(RenewDeadline)))
	}
	return err
}

func (l *Lock) held() bool {
	now, until := time.Now(), l.until.Load()
	// The monotonic clock stands still while a machine is suspended, and the wall clock can be set back.
	return until != nil && now.Before(*until) && now.Round(0).Before(*until)
}

// Fence returns a transport that only reads while the lease is not held.
func (l *Lock) Fence(next http.RoundTripper) http.RoundTripper { return fence{l, next} }

type fence struct {
	lock *Lock
	next http.RoundTripper
}

func (f fence) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.Method == http.MethodGet || f.lock.held() {
		return f.next.RoundTrip(request)
	}
	if request.Body != nil {
		return nil, errors.Join(ErrNotHeld, request.Body.Close())
	}
	return nil, ErrNotHeld
}

package notify

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/go-logr/logr"
)

const (
	maxQueued   = 100
	maxAttempts = 10
	// maxDoublings caps the back-off at about a minute.
	maxDoublings = 6
)

// target is a server, and how to word a message for it.
type target[T any] struct {
	*endpoint
	// encode returns what to add to the endpoint's address, and the JSON body.
	encode func(T) (path string, body any)
	// interval, if set, allows one request in each, for the newest message alone.
	interval time.Duration
}

// queue sends messages in order, one at a time.
type queue[T comparable] struct {
	log logr.Logger
	// replaces reports whether a new message makes a queued one pointless.
	replaces func(a, b T) bool
	// onGiveUp is called with a message that the server may take later, but that we gave up on.
	onGiveUp func(T)
	// pace is the pause after each message, as Slack and GitHub ask, and the first back-off.
	pace time.Duration
	// phase is where in a target's interval our turn is. It is random, so that clusters take turns.
	phase          float64
	added, changed chan struct{}

	mu       sync.Mutex
	target   *target[T]
	messages []T
	dropped  int
}

func newQueue[T comparable](log logr.Logger, replaces func(a, b T) bool, onGiveUp func(T)) *queue[T] {
	return &queue[T]{
		log: log, replaces: replaces, onGiveUp: onGiveUp, pace: time.Second, phase: rand.Float64(),
		added: make(chan struct{}, 1), changed: make(chan struct{}, 1),
	}
}

func signal(to chan<- struct{}) {
	select {
	case to <- struct{}{}:
	default:
	}
}

// retarget turns the queue off if next is nil.
func (q *queue[T]) retarget(next *target[T], err error) {
	if err != nil {
		q.log.Error(err, "Notifications are off")
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.target != nil {
		q.target.client.CloseIdleConnections()
	}
	if q.target = next; next == nil {
		q.messages = nil
	}
	signal(q.changed)
}

func (q *queue[T]) add(message T) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.target == nil {
		return
	}
	q.messages = append(slices.DeleteFunc(q.messages, func(old T) bool { return q.replaces(message, old) || q.target.interval > 0 }), message)
	if len(q.messages) > maxQueued {
		q.messages = slices.Delete(q.messages, 0, 1)
		q.dropped++
	}
	signal(q.added)
}

// first returns a nil target if there is nothing to send.
func (q *queue[T]) first() (message T, to *target[T]) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.dropped > 0 {
		q.log.Info("Dropped the oldest notifications, because the queue was full", "count", q.dropped)
		q.dropped = 0
	}
	select {
	case <-q.changed:
	default:
	}
	if len(q.messages) == 0 {
		return message, nil
	}
	return q.messages[0], q.target
}

// remove keeps a message if the target has changed since it was sent.
func (q *queue[T]) remove(message T, sentTo *target[T]) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(q.messages) > 0 && q.messages[0] == message && q.target == sentTo {
		q.messages = slices.Delete(q.messages, 0, 1)
	}
}

func (q *queue[T]) run(ctx context.Context) {
	for failures := 0; ctx.Err() == nil; {
		message, to := q.first()
		if to == nil {
			select {
			case <-ctx.Done():
			case <-q.added:
			}
			continue
		}
		if to.interval > 0 {
			select {
			case <-ctx.Done():
				return
			case <-q.changed:
				continue
			case <-time.After(untilTurn(time.Now(), to.interval, q.phase)):
			}
			// A newer one may have come meanwhile.
			if message, to = q.first(); to == nil {
				continue
			}
		}
		var pause time.Duration
		failures, pause = q.send(ctx, message, to, failures)
		select {
		case <-ctx.Done():
		case <-time.After(pause):
		case <-q.changed:
			failures = 0
		}
	}
}

// untilTurn returns the time until the next of some moments that are an interval apart.
func untilTurn(now time.Time, interval time.Duration, phase float64) time.Duration {
	turn := now.Truncate(interval).Add(time.Duration(phase * float64(interval)))
	if !turn.After(now) {
		turn = turn.Add(interval)
	}
	return turn.Sub(now)
}

// send makes one attempt, and returns the failures in a row and the pause to follow.
func (q *queue[T]) send(ctx context.Context, message T, to *target[T], failures int) (int, time.Duration) {
	path, body := to.encode(message)
	err := to.post(ctx, path, body)
	if ctx.Err() != nil {
		return 0, 0
	}
	temporary, ok := errors.AsType[*temporaryError](err)
	if !ok {
		if err != nil {
			q.log.Error(err, "A notification was refused")
		}
		q.remove(message, to)
		return 0, q.pace
	}
	backoff := q.pace << min(failures, maxDoublings)
	if temporary.isGuess {
		backoff = max(backoff, temporary.retryAfter<<min(failures, maxDoublings))
	}
	pause := max(temporary.retryAfter, backoff+rand.N(backoff/4))
	if failures++; failures < maxAttempts {
		q.log.Info("A notification failed, and will be tried again", "error", err.Error(), "after", pause.Round(time.Second).String())
		return failures, pause
	}
	q.log.Error(err, "Gave up on a notification")
	q.remove(message, to)
	q.onGiveUp(message)
	return 0, pause
}

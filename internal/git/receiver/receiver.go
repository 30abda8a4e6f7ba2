// Package receiver turns push events into a request to poll Git now. It never
// parses an event, so even a sender who knows the secret can do no more than that.
package receiver

import (
	"errors"
	"io"
	"net/http"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/calico-gitops/calico-gitops/internal/lib/httpclient"
)

const (
	// maxBody is just above the largest event that GitHub sends.
	maxBody = 25 << 20
	// maxBodyInFlood still admits an ordinary push.
	maxBodyInFlood = 1 << 20
	readTimeout    = 10 * time.Second

	burst     = 20
	perSecond = 2
)

// Handler accepts events that prove knowledge of the token, on any path. It asks
// for the token at each request, and answers 404 while there is none. trigger
// must not block.
func Handler(token func() []byte, trigger func()) http.Handler {
	return &handler{
		token:    token,
		trigger:  trigger,
		triggers: rate.NewLimiter(perSecond, burst),
		failures: rate.NewLimiter(perSecond, burst),
	}
}

type handler struct {
	token   func() []byte
	trigger func()
	// Failures have their own budget, so that a stranger cannot lock the real sender out.
	triggers, failures *rate.Limiter
	scheduled          atomic.Bool
}

func (h *handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(readTimeout))
	token := httpclient.Text(h.token())
	if len(token) == 0 {
		http.Error(w, "push events are off; set spec.receiver in the NetworkSync", http.StatusNotFound)
		return
	}
	if r.Method != http.MethodPost {
		w.Header().Set("Allow", http.MethodPost)
		http.Error(w, "send events with POST", http.StatusMethodNotAllowed)
		return
	}
	if err := h.authenticate(w, r, token); err != nil {
		h.refuse(w, err)
		return
	}
	if r.Header.Get("X-GitHub-Event") != "ping" {
		h.schedule()
	}
	w.WriteHeader(http.StatusAccepted)
}

func (h *handler) authenticate(w http.ResponseWriter, r *http.Request, token []byte) error {
	limit := int64(maxBody)
	if h.failures.Tokens() < 1 {
		limit = maxBodyInFlood
	}
	if r.ContentLength > limit {
		return &http.MaxBytesError{Limit: limit}
	}
	verifier, err := newVerifier(r.Header, token, time.Now())
	if err != nil {
		return err
	}
	if _, err := io.Copy(verifier.body, http.MaxBytesReader(w, r.Body, limit)); err != nil {
		return err
	}
	if !verifier.valid() {
		return errMismatch
	}
	return nil
}

func (h *handler) refuse(w http.ResponseWriter, err error) {
	switch {
	case !h.failures.Allow():
		w.Header().Set("Retry-After", "10")
		http.Error(w, "too many requests have been refused", http.StatusTooManyRequests)
	case errors.As(err, new(*http.MaxBytesError)):
		http.Error(w, "the event is too large", http.StatusRequestEntityTooLarge)
	case errors.Is(err, errMismatch), errors.Is(err, errUnsigned), errors.Is(err, errStale):
		http.Error(w, err.Error(), http.StatusUnauthorized)
	default:
		http.Error(w, "the body could not be read", http.StatusBadRequest)
	}
}

// schedule folds events beyond the rate into one later trigger. Refusing them
// would lose the last push, since senders do not retry.
func (h *handler) schedule() {
	if h.triggers.Allow() {
		h.trigger()
	} else if h.scheduled.CompareAndSwap(false, true) {
		time.AfterFunc(h.triggers.Reserve().Delay(), func() {
			h.scheduled.Store(false)
			h.trigger()
		})
	}
}

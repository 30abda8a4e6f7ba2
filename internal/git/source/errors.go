package source

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"time"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/git/pack"
	"github.com/calico-gitops/calico-gitops/internal/lib/httpclient"
	"github.com/calico-gitops/calico-gitops/internal/lib/redact"
)

const maxMessage = 700

// Error is every error that a Client returns. Its text is one line, holds no
// secret, and says how to fix it.
type Error struct {
	// Reason is a reason of the SourceReady condition.
	Reason string
	// RetryAfter is how long the server asked us to stay away, or 0.
	RetryAfter time.Duration
	Message    string
	// Refused is the commit that is at fault, if one is: it is too large, or not signed.
	Refused Revision

	// cause is only ever a context's error, since any other might hold a secret.
	cause error
}

func (e *Error) Error() string { return e.Message }
func (e *Error) Unwrap() error { return e.cause }

func failure(reason, format string, args ...any) *Error {
	return &Error{Reason: reason, Message: fmt.Sprintf(format, args...)}
}

func authFailure(format string, args ...any) *Error {
	return failure(v1alpha1.ReasonAuthenticationFailed, format, args...)
}

func notFound(format string, args ...any) *Error {
	return failure(v1alpha1.ReasonRefNotFound, format, args...)
}

func unavailable(format string, args ...any) *Error {
	return failure(v1alpha1.ReasonGitUnavailable, format, args...)
}

func throttled(err error) bool {
	known, ok := errors.AsType[*Error](err)
	return ok && known.RetryAfter > 0
}

func tooLarge(err error) bool {
	return errors.Is(err, pack.ErrTooLarge) || errors.Is(err, pack.ErrTooMany)
}

// noFallback is for a server that declines a partial fetch of a commit that is too large as a whole.
// The commit is not at fault, and the next poll may succeed.
func noFallback(cause error) error {
	return unavailable("%v; the whole commit is too large to fetch instead, so allow partial clones or raise --max-repository-size", cause)
}

// explain turns any failure of a call into what the user reads.
func (c *Client) explain(ctx context.Context, r *remote, err error) error {
	explained := *c.classify(err)
	if ctx.Err() != nil && explained.Reason == v1alpha1.ReasonGitUnavailable {
		explained = *unavailable("the server did not finish in time; check that it is up, or raise spec.source.timeout")
		if explained.cause = ctx.Err(); errors.Is(ctx.Err(), context.Canceled) {
			explained.Message = "the request was canceled"
		}
	}
	explained.Message = redact.Shorten(redact.Text(r.name+": "+explained.Message, r.secrets()...), maxMessage)
	return &explained
}

func (c *Client) classify(err error) *Error {
	if known, ok := errors.AsType[*Error](err); ok {
		return known
	}
	err = httpclient.Cause(err)
	opErr, isOp := errors.AsType[*net.OpError](err)
	switch {
	case errors.Is(err, pack.ErrTooLarge):
		return failure(v1alpha1.ReasonRepositoryTooLarge,
			"the fetched files take more than %s; move unrelated files to another repository, or raise --max-repository-size", size(c.options.MaxBytes))
	case errors.Is(err, pack.ErrTooMany):
		return failure(v1alpha1.ReasonRepositoryTooLarge, "%v; move unrelated files to another repository", err)
	case errors.Is(err, pack.ErrDisk):
		return unavailable("%v; make room in %s, or set --work-dir", err, c.options.Dir)
	case errors.As(err, new(*tls.CertificateVerificationError)):
		return authFailure("%v; check the host name, and put a private CA's certificate in the Secret's ca.crt", err)
	case isOp && opErr.Op == "remote error" && strings.Contains(opErr.Err.Error(), "certificate"):
		return authFailure("%v; put a client certificate that the server accepts in the Secret's tls.crt and tls.key", err)
	case errors.As(err, new(*httpclient.RedirectError)):
		return authFailure("%v; if you trust that address, put it in spec.source.url", err)
	case errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, io.EOF):
		return unavailable("the answer was cut off; check the server and any proxy in between")
	case isOp && opErr.Source != nil:
		// Our own port differs each time, and would make every failure look new.
		return unavailable("%v; check the server and the network", opErr.Err)
	}
	return unavailable("%v; check spec.source.url, the server and the network", err)
}

func size(bytes int64) string {
	if bytes%(1<<20) == 0 {
		return fmt.Sprintf("%d MiB", bytes>>20)
	}
	return fmt.Sprintf("%d bytes", bytes)
}

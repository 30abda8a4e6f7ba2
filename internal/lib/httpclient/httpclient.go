// Package httpclient holds what our calls to Git hosts and notification
// services share: TLS settings from a Secret, redirects and Retry-After.
package httpclient

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/calico-gitops/calico-gitops/internal/lib/redact"
)

const (
	// UserAgent names us to servers.
	UserAgent = "calico-gitops"
	// IdleTimeout is how long an unused connection stays open.
	IdleTimeout = 90 * time.Second

	maxRedirects  = 5
	maxRetryAfter = time.Hour
)

// Transport trusts the system's CAs and the Secret's ca.crt (or caFile), presents
// its tls.crt and tls.key, and uses the proxy that the environment names.
func Transport(secret map[string][]byte) (*http.Transport, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	for _, key := range []string{"ca.crt", "caFile"} {
		if len(secret[key]) == 0 {
			continue
		}
		pool, err := x509.SystemCertPool()
		if err != nil {
			pool = x509.NewCertPool()
		}
		if !pool.AppendCertsFromPEM(Text(secret[key])) {
			return nil, fmt.Errorf("the Secret's %s holds no certificate; put the CA's there, as PEM", key)
		}
		config.RootCAs = pool
		break
	}
	if len(secret["tls.crt"])+len(secret["tls.key"]) > 0 {
		pair, err := tls.X509KeyPair(Text(secret["tls.crt"]), Text(secret["tls.key"]))
		if err != nil {
			return nil, errors.New("the Secret's tls.crt and tls.key are not a certificate and its key; set both, as PEM")
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		DialContext:         (&net.Dialer{Timeout: 30 * time.Second}).DialContext,
		TLSClientConfig:     config,
		TLSHandshakeTimeout: 30 * time.Second,
		IdleConnTimeout:     IdleTimeout,
		ForceAttemptHTTP2:   true,
		// Without pings, every later request would queue on a dead HTTP/2 connection.
		HTTP2: &http.HTTP2Config{SendPingTimeout: 20 * time.Second, PingTimeout: 10 * time.Second},
	}, nil
}

// Text returns a Secret's value without what editors and shells do to a file: a
// byte order mark, UTF-16, carriage returns and final line breaks.
func Text(value []byte) []byte {
	// Neither Nop nor the UTF-16 decoder can fail.
	text, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), value)
	return bytes.TrimRight([]byte(lineEnds.Replace(string(text))), "\n")
}

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// RedirectError is a redirect that was not followed.
type RedirectError struct {
	// To is the scheme, host and port of the target.
	To string
}

func (e *RedirectError) Error() string {
	return "the server redirects to " + e.To + ", which is not followed with credentials or from HTTPS to HTTP"
}

// Redirects returns a policy for http.Client. It never goes from HTTPS to HTTP,
// and a client that has credentials stays on its host and port. net/http alone
// would pass them to a subdomain or another port, and a certificate to anyone.
func Redirects(credentials bool) func(*http.Request, []*http.Request) error {
	return func(next *http.Request, via []*http.Request) error {
		from, to := via[len(via)-1].URL, next.URL
		if len(via) > maxRedirects {
			return errors.New("the server redirects too many times")
		}
		downgrade := from.Scheme == "https" && to.Scheme != "https"
		leaksCredentials := credentials && !sameServer(from, to)
		if downgrade || leaksCredentials {
			return &RedirectError{To: to.Scheme + "://" + to.Host}
		}
		return nil
	}
}

func sameServer(from, to *url.URL) bool {
	port := func(u *url.URL) string {
		if u.Scheme+u.Port() == "http80" || u.Scheme+u.Port() == "https443" {
			return ""
		}
		return u.Port()
	}
	return strings.EqualFold(from.Hostname(), to.Hostname()) && port(from) == port(to)
}

// Cause drops the URL that net/http puts in front of an error; it may be a secret.
func Cause(err error) error {
	if urlErr, ok := errors.AsType[*url.Error](err); ok {
		return urlErr.Err
	}
	return err
}

// Describe returns a response's status and the start of its text, without the secrets.
func Describe(response *http.Response, secrets []string) string {
	answer := strings.TrimSpace(fmt.Sprintf("%d %s", response.StatusCode, http.StatusText(response.StatusCode)))
	if text := redact.Excerpt(response.Body, secrets...); text != "" {
		answer += " (" + text + ")"
	}
	return answer
}

// Backoff is RetryAfter for a response whose text is known. GitHub's secondary rate limit may come as
// a 403 with no header, and its manual then asks for a minute at least.
func Backoff(header http.Header, text string) time.Duration {
	wait := RetryAfter(header)
	if text = strings.ToLower(text); wait == 0 && (strings.Contains(text, "secondary rate limit") || strings.Contains(text, "abuse detection")) {
		return time.Minute
	}
	return wait
}

// RetryAfter returns how long a response asks us to wait, up to an hour, or 0.
// It reads Retry-After, and else the headers of GitHub's exhausted rate limit.
func RetryAfter(header http.Header) time.Duration {
	var wait time.Duration
	value := header.Get("Retry-After")
	limitExhausted := header.Get("X-Ratelimit-Remaining") == "0"
	if seconds, err := strconv.ParseUint(value, 10, 32); err == nil || errors.Is(err, strconv.ErrRange) {
		wait = time.Duration(seconds) * time.Second
	} else if at, err := http.ParseTime(value); err == nil {
		wait = time.Until(at)
	} else if at, err := strconv.ParseInt(header.Get("X-Ratelimit-Reset"), 10, 64); err == nil && limitExhausted {
		wait = time.Until(time.Unix(at, 0))
	}
	return min(max(wait, 0), maxRetryAfter)
}

// GitHubAPI returns the base URL of the API of the GitHub that serves a repository.
func GitHubAPI(repository *url.URL) string {
	host := strings.ToLower(repository.Hostname())
	switch {
	case host == "github.com", strings.HasSuffix(host, ".github.com"):
		return "https://api.github.com"
	case strings.HasSuffix(host, ".ghe.com"):
		return "https://api." + host
	}
	return WebOrigin(repository) + "/api/v3"
}

// WebOrigin returns the scheme, host and port of the website behind a repository's URL.
func WebOrigin(repository *url.URL) string {
	if repository.Scheme == "ssh" {
		return "https://" + strings.TrimSuffix(repository.Host, ":"+repository.Port())
	}
	return repository.Scheme + "://" + repository.Host
}

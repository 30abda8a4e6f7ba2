package source

import (
	"context"
	"io"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/calico-gitops/calico-gitops/internal/lib/httpclient"
	"github.com/calico-gitops/calico-gitops/internal/lib/redact"
)

// service is one of Git's programs on a server, and the version of the protocol that it is asked for.
type service struct{ name, protocol string }

var (
	uploadPack   = service{name: "git-upload-pack"}
	uploadPackV2 = service{name: "git-upload-pack", protocol: "version=2"}
	receivePack  = service{name: "git-receive-pack"}
)

// transport reaches the services of one repository.
type transport interface {
	// open starts an exchange, which ends with ctx at the latest.
	open(ctx context.Context, s service) (exchange, error)
	// resume is open for a command of version 2, without the capabilities. It returns nil where the server always lists them.
	resume(ctx context.Context) (exchange, error)
	// tokens returns the secrets that the transport has obtained by itself.
	tokens() []string
	closeIdle()
}

// exchange reads the ref advertisement and then, after send, the answer.
type exchange interface {
	io.Reader
	send(request []byte) error
	close()
}

// remote is a repository, and the credentials for it.
type remote struct {
	transport
	key digest
	// name is the URL without a user, for messages.
	name  string
	given []string

	// capabilities are those of version 2, which save a poll over HTTP one of two requests.
	capabilities expiring[[]string]
	// onlyV0 is set when the server has refused what it offered.
	onlyV0 expiring[bool]
	// tooLargeAsWhole is a commit that is not worth downloading again in place of its files.
	tooLargeAsWhole expiring[plumbing.Hash]
	// idleClone is the partial clone, while no snapshot uses it.
	idleClone atomic.Pointer[partialClone]
}

// expiring holds what is known of a server for an hour, so that a change to the server is noticed.
type expiring[T any] struct {
	mu    sync.Mutex
	value T
	until time.Time
}

func (e *expiring[T]) set(value T) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.value, e.until = value, time.Now().Add(time.Hour)
}

func (e *expiring[T]) get() (value T) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if time.Now().Before(e.until) {
		return e.value
	}
	return value
}

func (r *remote) close() {
	r.closeIdle()
	r.keepClone(nil)
}

func newRemote(key digest, request Request) (*remote, error) {
	address, err := parseURL(request.URL)
	if err != nil {
		return nil, err
	}
	public := *address
	public.User = nil
	r := &remote{key: key, name: public.String(), given: secretsOf(request.Auth)}
	proxy, err := parseProxy(request.Proxy)
	if err == nil {
		r.given = append(r.given, proxySecrets(proxy)...)
		r.transport, err = newTransport(address, request.Auth, proxy)
	}
	if err != nil {
		return nil, authFailure("%s", redact.Text(r.name+": "+err.Error(), r.given...))
	}
	return r, nil
}

func newTransport(address *url.URL, secret map[string][]byte, proxy *url.URL) (transport, error) {
	if address.Scheme == "ssh" {
		return newSSH(address, secret, proxy)
	}
	return newHTTP(address, secret, proxy)
}

func (r *remote) secrets() []string { return slices.Concat(r.given, r.tokens()) }

// parseURL never repeats a URL that it refuses, which may hold a password.
func parseURL(raw string) (*url.URL, error) {
	address, err := url.Parse(strings.TrimSpace(raw))
	if err != nil || address.Hostname() == "" || !slices.Contains([]string{"http", "https", "ssh"}, address.Scheme) {
		return nil, unavailable("spec.source.url is not a valid URL; write https://host/path or ssh://user@host:port/path, with credentials in a Secret")
	}
	_, hasPassword := address.User.Password()
	// A slash in a password moves the rest of it, up to the @, into the path.
	passwordInPath := address.User == nil && address.Port() != "" && strings.Contains(address.Path, "@")
	hasQueryOrFragment := address.RawQuery != "" || address.Fragment != ""
	if hasPassword || passwordInPath || hasQueryOrFragment {
		return nil, authFailure("spec.source.url holds a password, query or fragment, which anyone who can read the NetworkSync sees; " +
			"remove it, and put username and password in the Secret that spec.source.secretRef names")
	}
	return address, nil
}

func secretsOf(secret map[string][]byte) []string {
	var secrets []string
	for _, key := range []string{"password", "bearerToken", "identity", "tls.key", "githubAppPrivateKey"} {
		secrets = append(secrets, value(secret, key))
	}
	// Some hosts take a token as the user's name.
	if value(secret, "password") == "" || value(secret, "password") == "x-oauth-basic" {
		if name := value(secret, "username"); name != "git" {
			secrets = append(secrets, name)
		}
	}
	return secrets
}

func value(secret map[string][]byte, key string) string { return string(httpclient.Text(secret[key])) }

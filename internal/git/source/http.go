package source

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"time"
	"unicode"

	"github.com/calico-gitops/calico-gitops/internal/lib/httpclient"
)

const (
	refsPath = "/info/refs"
	// Some hosts serve the protocol only to an agent whose name starts with git/.
	gitAgent = "git/2.0 (" + httpclient.UserAgent + ")"
	// drainTime bounds the wait for the end of a response whose content we have.
	drainTime = 2 * time.Second
)

// commandStatuses are how a server or a firewall turns down a command that it does not know, or finds too long.
var commandStatuses = []int{http.StatusForbidden, http.StatusRequestEntityTooLarge, http.StatusInternalServerError, http.StatusNotImplemented}

// httpTransport speaks Git's smart HTTP protocol.
type httpTransport struct {
	base   string
	client *http.Client
	// Either authorization or app is set, or neither.
	authorization string
	app           *githubApp
	given         []string
	// found is where the repository last answered. Like Git, we follow one that has moved.
	found atomic.Pointer[string]
}

func newHTTP(address *url.URL, secret map[string][]byte, proxy *url.URL) (*httpTransport, error) {
	pool, err := httpclient.Transport(secret)
	if err != nil {
		return nil, err
	}
	if proxy != nil {
		pool.Proxy = http.ProxyURL(proxy)
	}
	pool.OnProxyConnectResponse = func(_ context.Context, _ *url.URL, _ *http.Request, response *http.Response) error {
		return checkTunnel(response)
	}
	base := *address
	base.User = nil
	t := &httpTransport{base: strings.TrimRight(base.String(), "/"), client: &http.Client{Transport: pool}}
	if err := t.authenticate(address, secret); err != nil {
		return nil, err
	}
	_, credentials, _ := strings.Cut(t.authorization, " ")
	t.given = append(append(secretsOf(secret), proxySecrets(proxy)...), credentials)
	t.client.CheckRedirect = httpclient.Redirects(credentials != "" || t.app != nil || len(pool.TLSClientConfig.Certificates) > 0)
	return t, nil
}

func (t *httpTransport) authenticate(address *url.URL, secret map[string][]byte) (err error) {
	username, password, token := value(secret, "username"), value(secret, "password"), value(secret, "bearerToken")
	switch {
	case isGitHubApp(secret):
		t.app, err = newGitHubApp(address, secret, t.client)
	case token != "" && password != "":
		err = errors.New("the Secret has both bearerToken and password; keep the one that the server takes")
	case strings.ContainsFunc(token, unicode.IsControl):
		err = errors.New("the Secret's bearerToken has more than one line; leave only the token")
	case token != "":
		t.authorization = "Bearer " + token
	case len(secret["identity"]) > 0 && username == "":
		err = errors.New("the Secret holds an SSH key, but the URL is not ssh://; change the URL, or use username and password")
	case password != "" && username == "" && address.User == nil:
		err = errors.New("the Secret has a password but no username; add one (with a token, most hosts take any name)")
	case username != "" || password != "":
		t.authorization = basicAuth(cmp.Or(username, address.User.Username()), password)
	}
	return err
}

func (t *httpTransport) tokens() []string {
	if t.app == nil {
		return t.given
	}
	return append(t.app.tokens(), t.given...)
}

func (t *httpTransport) closeIdle() { t.client.CloseIdleConnections() }

func (t *httpTransport) open(ctx context.Context, s service) (exchange, error) {
	e, err := t.newExchange(ctx, s)
	if err == nil {
		err = e.do(http.MethodGet, t.base+refsPath+"?service="+s.name, nil, "advertisement")
	}
	if err != nil {
		return nil, err
	}
	moved := *e.response.Request.URL
	moved.RawQuery = ""
	t.found.Store(new(strings.TrimSuffix(moved.String(), refsPath)))
	return e, nil
}

func (t *httpTransport) resume(ctx context.Context) (exchange, error) {
	return t.newExchange(ctx, uploadPackV2)
}

func (t *httpTransport) newExchange(ctx context.Context, s service) (e *httpExchange, err error) {
	e = &httpExchange{transport: t, service: s, ctx: ctx, authorization: t.authorization}
	if t.app != nil {
		e.authorization, err = t.app.authorization(ctx)
	}
	return e, err
}

type httpExchange struct {
	transport     *httpTransport
	service       service
	ctx           context.Context
	authorization string
	response      *http.Response
	// cancel ends the request of response.
	cancel func()
}

func (e *httpExchange) Read(p []byte) (int, error) { return e.response.Body.Read(p) }

func (e *httpExchange) send(request []byte) error {
	e.close()
	return e.do(http.MethodPost, *e.transport.found.Load()+"/"+e.service.name, request, "result")
}

func (e *httpExchange) do(method, address string, body []byte, kind string) error {
	ctx, cancel := context.WithCancel(e.ctx)
	request, err := http.NewRequestWithContext(ctx, method, address, bytes.NewReader(body))
	if err != nil {
		cancel()
		return err
	}
	contentType := "application/x-" + e.service.name + "-" + kind
	request.Header.Set("User-Agent", gitAgent)
	request.Header.Set("Cache-Control", "no-cache")
	if method == http.MethodPost {
		request.Header.Set("Content-Type", "application/x-"+e.service.name+"-request")
		request.Header.Set("Accept", contentType)
		request.Header.Set("Accept-Encoding", "identity")
		// Never sent: it lets net/http retry when the server has just closed an idle connection.
		request.Header["Idempotency-Key"] = nil
	}
	if e.service.protocol != "" {
		request.Header.Set("Git-Protocol", e.service.protocol)
	}
	if e.authorization != "" {
		request.Header.Set("Authorization", e.authorization)
	}
	response, err := e.transport.client.Do(request)
	if err != nil {
		cancel()
		return err
	}
	if err := e.transport.check(response, contentType); err != nil {
		_ = response.Body.Close()
		cancel()
		isCommand := method == http.MethodPost && e.service == uploadPackV2
		if isCommand && slices.Contains(commandStatuses, response.StatusCode) && !throttled(err) {
			return commandError{err}
		}
		return err
	}
	e.response, e.cancel = response, cancel
	return nil
}

// close reads to the end of the response, so that its connection serves the next request.
func (e *httpExchange) close() {
	if e.response == nil {
		return
	}
	timer := time.AfterFunc(drainTime, e.cancel)
	_, _ = io.CopyN(io.Discard, e.response.Body, 4096)
	timer.Stop()
	_ = e.response.Body.Close()
	e.cancel()
	e.response = nil
}

func (t *httpTransport) check(response *http.Response, contentType string) error {
	status := response.StatusCode
	if status == http.StatusOK && strings.HasPrefix(response.Header.Get("Content-Type"), contentType) {
		return nil
	}
	answer := httpclient.Describe(response, t.tokens())
	wait := httpclient.Backoff(response.Header, answer)
	switch {
	case status == http.StatusProxyAuthRequired:
		return errProxyAuth()
	case status == http.StatusTooManyRequests || wait > 0:
		err := unavailable("the server answered %s; if that lasts, raise spec.source.interval", answer)
		err.RetryAfter = wait
		return err
	// Azure DevOps answers wrong credentials with 203 and a sign-in page.
	case status == http.StatusUnauthorized, status == http.StatusForbidden, status == http.StatusNonAuthoritativeInfo:
		if t.app != nil {
			t.app.expireToken()
		}
		return authFailure("the server answered %s; put credentials that may read the repository in the Secret that spec.source.secretRef names", answer)
	case status == http.StatusNotFound:
		return unavailable("the server answered %s; check spec.source.url, and that the credentials may see the repository", answer)
	case status == http.StatusOK:
		return unavailable("the answer is not Git's smart HTTP protocol; check that spec.source.url is the clone URL, and that no sign-in page is in the way")
	case status == http.StatusBadRequest && response.Request.Method == http.MethodPost:
		return refusal(answer)
	}
	return unavailable("the server answered %s; check the server", answer)
}

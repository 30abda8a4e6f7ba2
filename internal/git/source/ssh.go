package source

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"net"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/go-git/go-git/v5/plumbing/format/pktline"
	"golang.org/x/crypto/ssh"

	"github.com/calico-gitops/calico-gitops/internal/lib/httpclient"
	"github.com/calico-gitops/calico-gitops/internal/lib/redact"
)

// staleAfter is how long a kept connection may take to answer before we dial anew.
const staleAfter = 5 * time.Second

// sshTransport runs Git's programs over SSH. An exchange has a connection to
// itself, so that closing the connection is a sure way to end it.
type sshTransport struct {
	address, quotedPath string
	config              *ssh.ClientConfig
	proxy               *url.URL
	given               []string

	mu    sync.Mutex
	idle  *ssh.Client
	timer *time.Timer
}

func newSSH(address *url.URL, secret map[string][]byte, proxy *url.URL) (*sshTransport, error) {
	path := address.Path
	if strings.HasPrefix(path, "/~") {
		path = path[1:]
	}
	t := &sshTransport{
		address:    net.JoinHostPort(address.Hostname(), cmp.Or(address.Port(), "22")),
		quotedPath: "'" + strings.ReplaceAll(path, "'", `'\''`) + "'",
		proxy:      proxy,
		given:      secretsOf(secret),
	}
	signer, err := parseIdentity(secret)
	if err != nil {
		return nil, err
	}
	t.config = &ssh.ClientConfig{
		User: cmp.Or(address.User.Username(), value(secret, "username"), "git"),
		Auth: []ssh.AuthMethod{ssh.PublicKeys(signer)},
	}
	return t, trustHosts(t.config, t.address, httpclient.Text(secret["known_hosts"]))
}

func parseIdentity(secret map[string][]byte) (ssh.Signer, error) {
	identity := httpclient.Text(secret["identity"])
	if len(identity) == 0 {
		return nil, errors.New("SSH needs a private key; put identity and known_hosts in the Secret that spec.source.secretRef names")
	}
	signer, err := ssh.ParsePrivateKey(identity)
	if errors.As(err, new(*ssh.PassphraseMissingError)) {
		if signer, err = ssh.ParsePrivateKeyWithPassphrase(identity, []byte(value(secret, "password"))); err != nil {
			return nil, errors.New("the Secret's identity is encrypted, and its password does not open it; put the passphrase in password")
		}
	}
	if err != nil {
		return nil, errors.New("the Secret's identity is not an SSH private key; put the key's file there, not the .pub one")
	}
	return signer, nil
}

func (*sshTransport) tokens() []string { return nil }

func (*sshTransport) resume(context.Context) (exchange, error) { return nil, nil }

func (t *sshTransport) open(ctx context.Context, s service) (exchange, error) {
	if client := t.swapIdle(nil); client != nil {
		timer := time.AfterFunc(staleAfter, func() { _ = client.Close() })
		e, err := t.start(ctx, client, s)
		if timer.Stop() && err == nil {
			return e, nil
		}
	}
	client, err := t.connect(ctx)
	if err != nil {
		return nil, err
	}
	return t.start(ctx, client, s)
}

func (t *sshTransport) connect(ctx context.Context) (*ssh.Client, error) {
	conn, err := dial(ctx, t.proxy, t.address)
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	secured, channels, requests, err := ssh.NewClientConn(conn, t.address, t.config)
	if err == nil {
		return ssh.NewClient(secured, channels, requests), nil
	}
	if mismatch, ok := errors.AsType[*ssh.AlgorithmNegotiationError](err); ok && mismatch.What == "host key" {
		return nil, authFailure("the server has no host key of a type that the Secret's known_hosts lists for it; %s",
			rescanHint(t.address))
	}
	if strings.Contains(err.Error(), "unable to authenticate") {
		return nil, authFailure("the server refused the Secret's identity; add its public key to the repository as a deploy key, and check the user in the URL")
	}
	return nil, err
}

func (t *sshTransport) start(ctx context.Context, client *ssh.Client, s service) (_ exchange, err error) {
	e := &sshExchange{transport: t, client: client, release: context.AfterFunc(ctx, func() { _ = client.Close() })}
	defer func() {
		if err != nil {
			e.release()
			_ = client.Close()
		}
	}()
	if e.session, err = client.NewSession(); err != nil {
		return nil, err
	}
	e.session.Stderr = &e.stderr
	if e.stdin, err = e.session.StdinPipe(); err != nil {
		return nil, err
	}
	if e.stdout, err = e.session.StdoutPipe(); err != nil {
		return nil, err
	}
	e.wait = sync.OnceValue(e.session.Wait)
	if s.protocol != "" {
		// Like OpenSSH, and unlike Setenv, wait for no answer. A server that ignores this speaks version 0.
		_, _ = e.session.SendRequest("env", false, ssh.Marshal(struct{ Name, Value string }{"GIT_PROTOCOL", s.protocol}))
	}
	return e, e.session.Start(s.name + " " + t.quotedPath)
}

// swapIdle keeps client for a while, and returns the one that was kept before.
func (t *sshTransport) swapIdle(client *ssh.Client) *ssh.Client {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.timer != nil {
		t.timer.Stop()
	}
	if client != nil {
		t.timer = time.AfterFunc(httpclient.IdleTimeout, t.closeIdle)
	}
	client, t.idle = t.idle, client
	return client
}

func (t *sshTransport) closeIdle() { t.keep(nil) }

func (t *sshTransport) keep(client *ssh.Client) {
	if old := t.swapIdle(client); old != nil {
		_ = old.Close()
	}
}

type sshExchange struct {
	transport *sshTransport
	client    *ssh.Client
	session   *ssh.Session
	stdin     io.WriteCloser
	stdout    io.Reader
	stderr    prefixBuffer
	wait      func() error
	// release stops the context from closing the connection, and reports whether it is still open.
	release         func() bool
	gotOutput, sent bool
}

func (e *sshExchange) Read(p []byte) (int, error) {
	n, err := e.stdout.Read(p)
	e.gotOutput = e.gotOutput || n > 0
	if !errors.Is(err, io.EOF) || !errors.As(e.wait(), new(*ssh.ExitError)) {
		return n, err
	}
	text := cmp.Or(redact.Excerpt(&e.stderr.Buffer, e.transport.given...), "its Git has failed")
	if !e.gotOutput {
		return n, unavailable("the server says: %s; check the path in spec.source.url, and that the key may read the repository", text)
	}
	return n, refusal(text)
}

func (e *sshExchange) send(request []byte) error {
	e.sent = true
	// A server that has hung up says why on the next read.
	if _, err := e.stdin.Write(request); !errors.Is(err, io.EOF) {
		return err
	}
	return nil
}

func (e *sshExchange) close() {
	timer := time.AfterFunc(drainTime, func() { _ = e.client.Close() })
	if !e.sent {
		// Tells upload-pack that we want nothing, so that it logs no error.
		_, _ = e.stdin.Write(pktline.FlushPkt)
	}
	_ = e.stdin.Close()
	_ = e.session.Close()
	if open := e.release(); timer.Stop() && open {
		e.transport.keep(e.client)
	}
}

// prefixBuffer keeps the start of what is written to it.
type prefixBuffer struct{ Buffer bytes.Buffer }

func (h *prefixBuffer) Write(p []byte) (int, error) {
	if h.Buffer.Len() < 8<<10 {
		h.Buffer.Write(p)
	}
	return len(p), nil
}

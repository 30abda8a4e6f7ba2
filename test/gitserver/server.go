// Package gitserver serves Git repositories on loopback with the real
// git http-backend, for tests, benchmarks and the demo.
package gitserver

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/cgi"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"
)

// Options says what the server demands of clients. The zero value is open HTTP.
type Options struct {
	// Address is where the server listens. The default is 127.0.0.1, which is also the only one in its certificate.
	Address string
	// TLS serves HTTPS, with a certificate that only CA signs.
	TLS bool
	// ClientCerts, with TLS, admits only the holder of ClientCert.
	ClientCerts bool
	// Username and Password demand basic authentication.
	Username, Password string
	// Token demands a bearer token. With a Password too, either one will do.
	Token string
	// Offers is the newest of Git's features that the server has.
	Offers Features
}

// Features says how much less than the whole repository a client can ask for.
type Features int

// The levels, from the most to the least.
const (
	PartialClones Features = iota
	ProtocolV2
	ProtocolV0
)

// Interceptor handles a request in the server's place; next is the server.
// One that hangs should wait for the request's context, which Close ends.
type Interceptor = func(w http.ResponseWriter, r *http.Request, next http.Handler)

// Server is a running Git server.
type Server struct {
	// URL has the scheme, host and port.
	URL string

	options     Options
	dir         string
	identity    identity
	backend     http.Handler
	server      *http.Server
	cancel      context.CancelFunc
	requests    atomic.Int64
	sent        atomic.Int64
	interceptor atomic.Pointer[Interceptor]
}

// Start serves an empty set of repositories on a free port.
func Start(options Options) (*Server, error) {
	execPath, err := exec.Command("git", "--exec-path").Output()
	if err != nil {
		return nil, fmt.Errorf("find Git's programs: %w", err)
	}
	s := &Server{options: options}
	if s.dir, err = os.MkdirTemp("", "gitserver-"); err != nil {
		return nil, err
	}
	listener, err := s.listen()
	if err != nil {
		_ = os.RemoveAll(s.dir)
		return nil, err
	}
	quiet := log.New(io.Discard, "", 0)
	s.backend = &cgi.Handler{
		Path:   filepath.Join(strings.TrimSpace(string(execPath)), "git-http-backend"),
		Dir:    s.dir,
		Env:    append(s.env(), "GIT_PROJECT_ROOT="+filepath.Join(s.dir, "bare"), "GIT_HTTP_EXPORT_ALL=1"),
		Logger: quiet,
		Stderr: io.Discard,
	}
	ctx, cancel := context.WithCancel(context.Background())
	s.cancel = cancel
	s.server = &http.Server{
		Handler:           http.HandlerFunc(s.intercept),
		BaseContext:       func(net.Listener) context.Context { return ctx },
		ErrorLog:          quiet,
		ReadHeaderTimeout: time.Minute,
	}
	go func() { _ = s.server.Serve(listener) }()
	return s, nil
}

func (s *Server) listen() (net.Listener, error) {
	listener, err := net.Listen("tcp", net.JoinHostPort(cmp.Or(s.options.Address, "127.0.0.1"), "0"))
	if err != nil {
		return nil, err
	}
	if !s.options.TLS {
		s.URL = "http://" + listener.Addr().String()
		return listener, nil
	}
	s.URL = "https://" + listener.Addr().String()
	if s.identity, err = newIdentity(); err != nil {
		_ = listener.Close()
		return nil, err
	}
	return s.identity.wrap(listener, s.options.ClientCerts), nil
}

// Close stops the server and removes its repositories and their work trees.
func (s *Server) Close() {
	s.cancel()
	_ = s.server.Close()
	_ = os.RemoveAll(s.dir)
}

// CA returns the certificate to trust, as PEM, or nil without TLS.
func (s *Server) CA() []byte { return s.identity.certPEM }

// ClientCert returns a certificate and key that the server admits, as PEM.
func (s *Server) ClientCert() (cert, key []byte) { return s.identity.certPEM, s.identity.keyPEM }

// Requests counts the HTTP requests so far, intercepted ones included.
func (s *Server) Requests() int { return int(s.requests.Load()) }

// BytesSent counts the bodies of Git's answers so far.
func (s *Server) BytesSent() int64 { return s.sent.Load() }

// Intercept passes every later request through f. Nil restores normal service.
func (s *Server) Intercept(f Interceptor) { s.interceptor.Store(&f) }

func (s *Server) intercept(w http.ResponseWriter, r *http.Request) {
	s.requests.Add(1)
	// CGI cannot take a chunked body, and net/http notices that a client has
	// left only once the body is read.
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return
	}
	r.Body, r.ContentLength, r.TransferEncoding = io.NopCloser(bytes.NewReader(body)), int64(len(body)), nil
	if f := s.interceptor.Load(); f != nil && *f != nil {
		(*f)(w, r, http.HandlerFunc(s.serve))
		return
	}
	s.serve(w, r)
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	if !s.admits(r) {
		w.Header().Set("WWW-Authenticate", `Basic realm="git"`)
		http.Error(w, "authentication required", http.StatusUnauthorized)
		return
	}
	if s.options.Offers == ProtocolV0 {
		r.Header.Del("Git-Protocol")
	}
	s.backend.ServeHTTP(countingWriter{w, &s.sent}, r)
}

type countingWriter struct {
	http.ResponseWriter
	sent *atomic.Int64
}

func (w countingWriter) Write(data []byte) (int, error) {
	w.sent.Add(int64(len(data)))
	return w.ResponseWriter.Write(data)
}

func (s *Server) admits(r *http.Request) bool {
	want := s.options
	wantsBasic := want.Username != "" || want.Password != ""
	if username, password, ok := r.BasicAuth(); ok && wantsBasic {
		return username == want.Username && password == want.Password
	}
	if want.Token != "" {
		return r.Header.Get("Authorization") == "Bearer "+want.Token
	}
	return !wantsBasic
}

// env keeps the user's Git configuration, hooks and identity out.
func (s *Server) env() []string {
	return []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + s.dir, "LC_ALL=C",
		"GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=" + os.DevNull, "GIT_TERMINAL_PROMPT=0",
	}
}

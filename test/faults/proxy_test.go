package faults_test

import (
	"bytes"
	"context"
	"encoding/pem"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path/filepath"
	"slices"
	"sync"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

var requestInfos = request.RequestInfoFactory{APIPrefixes: sets.NewString("api", "apis"), GrouplessAPIPrefixes: sets.NewString("api")}

// call is one request on its way to the API server.
type call struct {
	*request.RequestInfo
	request *http.Request
	body    []byte
	answer  http.ResponseWriter
	proxy   *proxy
}

func (c *call) String() string { return c.Verb + " " + c.Path }

// writes reports whether the call changes anything but an event or the lease.
func (c *call) writes() bool {
	return c.request.Method != http.MethodGet && !c.request.URL.Query().Has("dryRun") && c.Resource != "events" && c.Resource != "leases"
}

func (c *call) writesState() bool  { return c.writes() && c.Resource == "secrets" }
func (c *call) writesStatus() bool { return c.writes() && c.Resource == "networksyncs" }
func (c *call) writesObject() bool { return c.writes() && !c.writesState() && !c.writesStatus() }

// pass hands the call to the API server, and its answer to the controller.
func (c *call) pass() { c.proxy.forward(c, c.answer) }

// land hands the call to the API server, and keeps the answer back.
func (c *call) land() *httptest.ResponseRecorder {
	answer := httptest.NewRecorder()
	c.request = c.request.WithContext(context.WithoutCancel(c.request.Context()))
	c.proxy.forward(c, answer)
	return answer
}

// drop ends the call with no answer.
func (c *call) drop() { panic(http.ErrAbortHandler) }

func (c *call) refuse(code int) { http.Error(c.answer, "a planted fault", code) }

// proxy stands, on loopback, between one controller and the API server.
type proxy struct {
	kubeconfig string
	upstream   *httputil.ReverseProxy
	observe    func(*call)

	mu          sync.Mutex
	interceptor func(*call)
	written     []string
	watches     context.Context
	endWatches  context.CancelFunc
}

// newProxy takes a kubeconfig's credentials. observe sees each call that it passes on.
func newProxy(kubeconfig string, observe func(*call)) *proxy {
	GinkgoHelper()
	target, err := url.Parse(cluster.Config.Host)
	Expect(err).NotTo(HaveOccurred())
	transport, err := rest.TransportFor(rest.AnonymousClientConfig(cluster.Config))
	Expect(err).NotTo(HaveOccurred())
	quiet := log.New(io.Discard, "", 0)
	p := &proxy{observe: observe, kubeconfig: filepath.Join(GinkgoT().TempDir(), "kubeconfig"), upstream: &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(target) }, Transport: transport, FlushInterval: -1, ErrorLog: quiet,
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) },
	}}
	p.watches, p.endWatches = context.WithCancel(context.Background())
	server := httptest.NewUnstartedServer(p)
	server.EnableHTTP2, server.Config.ErrorLog = true, quiet
	server.StartTLS()
	DeferCleanup(func() {
		// Close would wait for the calls of a controller that is yet to be killed.
		Expect(server.Config.Close()).To(Succeed())
	})

	config, err := clientcmd.LoadFromFile(kubeconfig)
	Expect(err).NotTo(HaveOccurred())
	for _, entry := range config.Clusters {
		entry.Server, entry.CertificateAuthorityData = server.URL, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	}
	Expect(clientcmd.WriteToFile(*config, p.kubeconfig)).To(Succeed())
	return p
}

// intercept hands every later call to f, from many goroutines. Nil restores normal service.
func (p *proxy) intercept(f func(*call)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.interceptor = f
}

// cutWatches ends the watches that are open.
func (p *proxy) cutWatches() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.endWatches()
	p.watches, p.endWatches = context.WithCancel(context.Background())
}

// takeWrites returns the writes, other than of status, that were passed on since it was last called.
func (p *proxy) takeWrites() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	written := slices.Clip(p.written)
	p.written = nil
	return written
}

func (p *proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	c := &call{request: r, answer: w, proxy: p}
	var infoErr, bodyErr error
	c.RequestInfo, infoErr = requestInfos.NewRequestInfo(r)
	if c.body, bodyErr = io.ReadAll(r.Body); infoErr != nil || bodyErr != nil {
		c.drop()
	}
	p.mu.Lock()
	interceptor, watches := p.interceptor, p.watches
	p.mu.Unlock()
	if c.Verb == "watch" {
		ctx, cancel := context.WithCancel(r.Context())
		defer cancel()
		defer context.AfterFunc(watches, cancel)()
		// Without this key the reverse proxy ends a cut watch cleanly, so that the client tries to resume it.
		c.request = r.WithContext(context.WithValue(ctx, http.ServerContextKey, nil))
	}
	if interceptor == nil {
		interceptor = (*call).pass
	}
	interceptor(c)
}

func (p *proxy) forward(c *call, answer http.ResponseWriter) {
	p.observe(c)
	if c.writes() && !c.writesStatus() {
		p.mu.Lock()
		p.written = append(p.written, c.String())
		p.mu.Unlock()
	}
	c.request.Body = io.NopCloser(bytes.NewReader(c.body))
	p.upstream.ServeHTTP(answer, c.request)
}

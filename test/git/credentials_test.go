package git_test

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/test/gitserver"
)

const planted = "planted/s3cr3t+value"

func basic(username, password string) secret {
	return secret{"username": []byte(username), "password": []byte(password)}
}

// fromWindows returns text as Notepad may save it.
func fromWindows(text []byte) []byte {
	return append([]byte("\ufeff"), bytes.ReplaceAll(text, []byte("\n"), []byte("\r\n"))...)
}

// splice copies both ways until one side hangs up.
func splice(a, b net.Conn) {
	go func() {
		_, _ = io.Copy(a, b)
		_ = a.Close()
	}()
	_, _ = io.Copy(b, a)
	_ = b.Close()
}

// startProxy returns the Secret for an HTTP proxy that demands a password, and a count of what it passed on.
func startProxy() (secret, *atomic.Int64) {
	passed := &atomic.Int64{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		defer GinkgoRecover()
		if r.Header.Get("Proxy-Authorization") != "Basic "+base64.StdEncoding.EncodeToString([]byte("me:"+planted)) {
			w.WriteHeader(http.StatusProxyAuthRequired)
			return
		}
		passed.Add(1)
		if r.Method != http.MethodConnect {
			(&httputil.ReverseProxy{Rewrite: func(*httputil.ProxyRequest) {}}).ServeHTTP(w, r)
			return
		}
		client, _, err := http.NewResponseController(w).Hijack()
		Expect(err).NotTo(HaveOccurred())
		_, _ = io.WriteString(client, "HTTP/1.1 200 OK\r\n\r\n")
		splice(client, must(net.Dial("tcp", r.Host)))
	}))
	DeferCleanup(server.Close)
	data := basic("me", planted)
	data["address"] = []byte(server.URL)
	return data, passed
}

func expectToUseProxy(f *fixture) {
	GinkgoHelper()
	proxy, passed := startProxy()
	f.request.Proxy = secret{"address": proxy["address"]}
	Expect(f.failure()).To(failWith(v1alpha1.ReasonAuthenticationFailed, "proxySecretRef"))
	f.request.Proxy = proxy
	Expect(f.version()).To(Equal("1"))
	Expect(passed.Load()).To(BeNumerically(">", 0))
}

var _ = Describe("Credentials over HTTP", func() {
	DescribeTable("take effect as soon as the Secret changes",
		func(options gitserver.Options, right, wrong secret) {
			f := newFixture(options)
			for _, f.request.Auth = range []secret{nil, wrong} {
				Expect(f.failure()).To(failWith(v1alpha1.ReasonAuthenticationFailed, "401", "secretRef"))
			}
			f.request.Auth = right
			Expect(f.version()).To(Equal("1"))
			f.request.Auth = wrong
			Expect(f.failure()).To(failWith(v1alpha1.ReasonAuthenticationFailed))
		},
		Entry("a password", gitserver.Options{Username: "me", Password: planted}, basic("me", planted), basic("me", "wrong")),
		Entry("a password saved by echo", gitserver.Options{Username: "me", Password: planted}, basic("me\r\n", planted+"\n"), basic("you", planted)),
		Entry("a bearer token", gitserver.Options{Token: planted}, secret{"bearerToken": []byte(planted + "\n")}, secret{"bearerToken": []byte("wrong")}),
	)

	It("takes the user's name from the URL when the Secret has none", func() {
		f := newFixture(gitserver.Options{Username: "me", Password: planted})
		f.request.URL, f.request.Auth = strings.Replace(f.URL, "//", "//me@", 1), secret{"password": []byte(planted)}
		Expect(f.version()).To(Equal("1"))
	})

	It("trusts a private CA only when told to", func() {
		f := newFixture(gitserver.Options{TLS: true})
		Expect(f.failure()).To(failWith(v1alpha1.ReasonAuthenticationFailed, "ca.crt"))
		for _, f.request.Auth = range []secret{{"ca.crt": f.server.CA(), "caFile": []byte("unread")}, {"caFile": fromWindows(f.server.CA())}} {
			Expect(f.version()).To(Equal("1"))
		}
	})

	It("presents a client certificate", func() {
		f := newFixture(gitserver.Options{TLS: true, ClientCerts: true})
		f.request.Auth = secret{"ca.crt": f.server.CA()}
		// Under TLS 1.3 the server's alert races with its hanging up.
		Eventually(f.failure, "1m").Should(failWith(v1alpha1.ReasonAuthenticationFailed, "tls.crt"))
		f.request.Auth["tls.crt"], f.request.Auth["tls.key"] = f.server.ClientCert()
		Expect(f.version()).To(Equal("1"))
	})

	DescribeTable("go through a proxy", func(tls bool) {
		f := newFixture(gitserver.Options{TLS: tls})
		f.request.Auth = secret{"ca.crt": f.server.CA()}
		expectToUseProxy(f)
	}, Entry("to HTTP", false), Entry("to HTTPS", true))

	DescribeTable("are refused before any request, and not repeated, when they cannot work",
		func(userinfo, suffix string, auth, proxy secret, want string) {
			f := newFixture(gitserver.Options{})
			f.request.URL, f.request.Auth, f.request.Proxy = strings.Replace(f.URL, "//", "//"+userinfo, 1)+suffix, auth, proxy
			Expect(f.failure()).To(MatchError(And(ContainSubstring(want), Not(ContainSubstring("s3cr3t")))))
			Expect(f.server.Requests()).To(BeZero())
		},
		Entry("a password in the URL", "me:s3cr3t@", "", nil, nil, "holds a password"),
		Entry("a password that breaks the URL", "me:s3cr3t/%zz@", "", nil, nil, "not a valid URL"),
		Entry("a password that reads as a port and a path", "localhost:1/s3cr3t@", "", nil, nil, "holds a password"),
		Entry("a token in the query", "", "?private_token=s3cr3t", nil, nil, "holds a password"),
		Entry("a token as the URL's user", "s3cr3t@", "", secret{"ca.crt": []byte("x")}, nil, "holds no certificate"),
		Entry("a password alone", "", "", secret{"password": []byte(planted)}, nil, "no username"),
		Entry("two kinds at once", "", "", secret{"password": []byte(planted), "bearerToken": []byte(planted)}, nil, "both bearerToken and password"),
		Entry("a token of two lines", "", "", secret{"bearerToken": []byte("a\n" + planted)}, nil, "bearerToken"),
		Entry("an SSH key", "", "", secret{"identity": []byte(planted)}, nil, "not ssh://"),
		Entry("half a client certificate", "", "", secret{"tls.key": []byte(planted)}, nil, "set both"),
		Entry("a GitHub App's broken key", "", "", secret{"githubAppID": []byte("1"), "githubAppPrivateKey": []byte(planted)}, nil, "not an RSA key"),
		Entry("a proxy's broken address", "", "", nil, secret{"address": []byte("http://me:" + planted + "@localhost")}, "proxy Secret's address"),
	)

	DescribeTable("stay out of an error when the server repeats them",
		func(reply func(w http.ResponseWriter, r *http.Request, text string)) {
			f := newFixture(gitserver.Options{Offers: gitserver.ProtocolV0})
			f.request.Auth = basic("me", planted)
			forms := []string{
				planted, url.QueryEscape(planted), base64.StdEncoding.EncodeToString([]byte(planted)),
				base64.StdEncoding.EncodeToString([]byte("me:" + planted)),
			}
			f.server.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
				if r.Method == http.MethodGet {
					next.ServeHTTP(w, r)
					return
				}
				w.Header().Set("Content-Type", "application/x-git-upload-pack-result")
				reply(w, r, "saw "+strings.Join(forms, " and\n"))
			})
			Expect(f.failure()).To(failWith(v1alpha1.ReasonGitUnavailable, "saw [redacted] and [redacted] and [redacted] and [redacted]"))
		},
		Entry("in an error's body", func(w http.ResponseWriter, _ *http.Request, text string) {
			http.Error(w, text, http.StatusInternalServerError)
		}),
		Entry("in an ERR packet", func(w http.ResponseWriter, _ *http.Request, text string) {
			_, _ = fmt.Fprintf(w, "%04xERR %s", len(text)+8, text)
		}),
		Entry("in the error band", func(w http.ResponseWriter, _ *http.Request, text string) {
			_, _ = fmt.Fprintf(w, "00000008NAK\n%04x\x03%s", len(text)+5, text)
		}),
	)
})

var _ = Describe("A redirect", func() {
	redirect := func(from *fixture, to string) {
		from.request.URL = from.server.URL + "/old.git"
		from.server.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			if rest, ok := strings.CutPrefix(r.RequestURI, "/old.git"); ok {
				http.Redirect(w, r, to+rest, http.StatusMovedPermanently)
			} else {
				next.ServeHTTP(w, r)
			}
		})
	}

	It("is followed on the same host, with credentials", func() {
		f := newFixture(gitserver.Options{Token: planted})
		f.request.Auth = secret{"bearerToken": []byte(planted)}
		redirect(f, f.URL)
		Expect(f.version()).To(Equal("1"))
	})

	It("is followed to another server only without credentials", func() {
		f, other := newFixture(gitserver.Options{}), newFixture(gitserver.Options{})
		other.commit("other")
		cert, key := newFixture(gitserver.Options{TLS: true}).server.ClientCert()
		redirect(f, other.URL)
		for _, f.request.Auth = range []secret{basic("me", planted), {"bearerToken": []byte(planted)}, {"tls.crt": cert, "tls.key": key}} {
			Expect(f.failure()).To(failWith(v1alpha1.ReasonAuthenticationFailed, "redirects to "+other.server.URL))
		}
		Expect(other.server.Requests()).To(BeZero())
		f.request.Auth = nil
		Expect(f.version()).To(Equal("other"))
	})

	It("is never followed from HTTPS to HTTP", func() {
		f, other := newFixture(gitserver.Options{TLS: true}), newFixture(gitserver.Options{})
		f.request.Auth = secret{"ca.crt": f.server.CA()}
		redirect(f, other.URL)
		Expect(f.failure()).To(MatchError(ContainSubstring("from HTTPS to HTTP")))
		Expect(other.server.Requests()).To(BeZero())
	})
})

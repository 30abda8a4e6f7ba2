package git_test

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/golang-jwt/jwt/v5"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/test/gitserver"
)

// GitHub cannot run here, so its API is a stand-in that enforces the documented rules.
var _ = Describe("A GitHub App", func() {
	var (
		f       *fixture
		issued  *atomic.Int64
		life    time.Duration
		revoked *atomic.Int64
	)
	newKey := func() *rsa.PrivateKey {
		key := must(rsa.GenerateKey(rand.Reader, 2048))
		f.request.Auth["githubAppPrivateKey"] = pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)})
		return key
	}
	BeforeEach(func() {
		f, issued, revoked, life = newFixture(gitserver.Options{TLS: true, Offers: gitserver.ProtocolV0}), &atomic.Int64{}, &atomic.Int64{}, time.Hour
		f.request.Auth = secret{"githubAppID": []byte("12\n"), "githubAppInstallationID": []byte("34"), "ca.crt": f.server.CA()}
		key := newKey()
		api := http.NewServeMux()
		api.HandleFunc("GET /api/v3/repos/team/fleet/installation", func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprint(w, `{"id": 34}`) })
		api.HandleFunc("POST /api/v3/app/installations/34/access_tokens", func(w http.ResponseWriter, r *http.Request) {
			Expect(peek(r)).To(MatchJSON(`{"permissions": {"contents": "read"}}`))
			w.WriteHeader(http.StatusCreated)
			_, _ = fmt.Fprintf(w, `{"token": "ghs_planted%d", "expires_at": %q}`, issued.Add(1), time.Now().Add(life).Format(time.RFC3339))
		})
		f.server.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			defer GinkgoRecover()
			if !strings.HasPrefix(r.URL.Path, "/api/") {
				user, token, _ := r.BasicAuth()
				if user != "x-access-token" || token != fmt.Sprint("ghs_planted", issued.Load()) || issued.Load() == revoked.Load() {
					http.Error(w, "bad token "+token, http.StatusUnauthorized)
					return
				}
				next.ServeHTTP(w, r)
				return
			}
			var claims jwt.RegisteredClaims
			proof := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
			if _, err := jwt.ParseWithClaims(proof, &claims, func(*jwt.Token) (any, error) { return key.Public(), nil },
				jwt.WithValidMethods([]string{"RS256"}), jwt.WithIssuer("12"), jwt.WithIssuedAt(), jwt.WithExpirationRequired()); err != nil {
				http.Error(w, "cannot decode "+proof, http.StatusUnauthorized)
				return
			}
			Expect(time.Until(claims.ExpiresAt.Time)).To(BeNumerically("<", 10*time.Minute))
			api.ServeHTTP(w, r)
		})
	})

	It("uses one token until it is revoked", func() {
		Expect(f.version()).To(Equal("1"))
		Expect(f.version()).To(Equal("1"))
		Expect(issued.Load()).To(BeEquivalentTo(1))
		revoked.Store(1)
		Expect(f.failure()).To(failWith(v1alpha1.ReasonAuthenticationFailed, "(bad token [redacted])"))
		Expect(f.version()).To(Equal("1"))
	})

	It("renews a token that is about to expire", func() {
		life = time.Minute
		Expect(f.version()).To(Equal("1"))
		Expect(f.version()).To(Equal("1"))
		Expect(issued.Load()).To(BeEquivalentTo(2))
	})

	It("finds its installation, under the API that the Secret names", func() {
		delete(f.request.Auth, "githubAppInstallationID")
		f.request.Auth["githubAppBaseURL"] = []byte(strings.Replace(f.server.URL, "127.0.0.1", "localhost", 1) + "/api/v3/")
		Expect(f.version()).To(Equal("1"))
	})

	It("drops its token when the key changes, and reports a refusal without the JWT", func() {
		Expect(f.version()).To(Equal("1"))
		newKey()
		Expect(f.failure()).To(failWith(v1alpha1.ReasonAuthenticationFailed, "(cannot decode [redacted])", "githubApp keys"))
	})
})

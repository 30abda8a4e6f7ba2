package receiver

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

func TestReceiver(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Receiver")
}

// The example in GitHub's documentation.
const (
	exampleToken = "It's a Secret to Everybody"
	exampleBody  = "Hello, World!"
	exampleMAC   = "757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17"
)

func sign(token, body string) string {
	mac := hmac.New(sha256.New, []byte(token))
	mac.Write([]byte(body))
	return hex.EncodeToString(mac.Sum(nil))
}

func post(handler http.Handler, body io.Reader, headers ...string) int {
	request, response := httptest.NewRequest(http.MethodPost, "/hook", body), httptest.NewRecorder()
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	handler.ServeHTTP(response, request)
	return response.Code
}

type endless struct{}

func (endless) Read(p []byte) (int, error) { return len(p), nil }

var _ = Describe("The receiver", func() {
	var (
		token    []byte
		triggers *atomic.Int64
		handler  http.Handler
	)
	BeforeEach(func() {
		count := &atomic.Int64{}
		token, triggers = []byte(exampleToken), count
		handler = Handler(func() []byte { return token }, func() { count.Add(1) })
	})
	send := func(headers ...string) int { return post(handler, strings.NewReader(exampleBody), headers...) }
	push := func() int { return send("X-Hub-Signature-256", "sha256="+exampleMAC) }

	DescribeTable("triggers only for a sender who knows the token",
		func(header, good, bad string) {
			Expect(send(header, bad)).To(Equal(http.StatusUnauthorized))
			Expect(triggers.Load()).To(BeZero())
			Expect(send(header, good)).To(Equal(http.StatusAccepted))
			Expect(triggers.Load()).To(BeEquivalentTo(1))
		},
		Entry("GitHub", "X-Hub-Signature-256", "sha256="+exampleMAC, "sha256="+sign(exampleToken, "another body")),
		Entry("Gitea", "X-Gitea-Signature", exampleMAC, sign("another token", exampleBody)),
		Entry("GitLab", "X-Gitlab-Token", exampleToken, exampleToken+"!"),
		Entry("a generic sender", "X-Signature", "sha256="+strings.ToUpper(exampleMAC), "sha256="+exampleMAC[:62]),
		Entry("no signature", "X-Signature", exampleMAC, ""),
	)

	It("checks the Standard Webhooks example, and its age", func() {
		header := http.Header{
			"Webhook-Id": {"msg_p5jXN8AQM9LWM0D4loKWxJek"}, "Webhook-Timestamp": {"1614265330"},
			"Webhook-Signature": {"v1,b2xk v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE="},
		}
		key := []byte("whsec_" + "MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw")
		for body, valid := range map[string]bool{`{"test": 2432232314}`: true, `{"test": 1}`: false} {
			verifier, err := newVerifier(header, key, time.Unix(1614265330+60, 0))
			Expect(err).NotTo(HaveOccurred())
			Expect(io.WriteString(verifier.body, body)).Error().NotTo(HaveOccurred())
			Expect(verifier.valid()).To(Equal(valid))
		}
		Expect(newVerifier(header, key, time.Unix(1614265330+600, 0))).Error().To(MatchError(errStale))
	})

	It("uses the current token, without a final line break, and is off without one", func() {
		token = []byte("rotated\n")
		Expect(push()).To(Equal(http.StatusUnauthorized))
		Expect(send("X-Signature", sign("rotated", exampleBody))).To(Equal(http.StatusAccepted))
		for _, token = range [][]byte{nil, []byte("\n")} {
			Expect(send("X-Signature", sign("", exampleBody))).To(Equal(http.StatusNotFound))
		}
		Expect(triggers.Load()).To(BeEquivalentTo(1))
	})

	It("does not trigger for a ping or a GET", func() {
		Expect(send("X-Signature", exampleMAC, "X-GitHub-Event", "ping")).To(Equal(http.StatusAccepted))
		response := httptest.NewRecorder()
		handler.ServeHTTP(response, httptest.NewRequest(http.MethodGet, "/", nil))
		Expect(response.Code).To(Equal(http.StatusMethodNotAllowed))
		Expect(triggers.Load()).To(BeZero())
	})

	It("stops reading a body that has no end", func() {
		Expect(post(handler, endless{}, "X-Gitlab-Token", exampleToken)).To(Equal(http.StatusRequestEntityTooLarge))
		Expect(triggers.Load()).To(BeZero())
	})

	It("folds a burst of events without losing the last", func() {
		start := time.Now()
		var beforeLast int64
		for range 500 {
			beforeLast = triggers.Load()
			Expect(push()).To(Equal(http.StatusAccepted))
		}
		Eventually(triggers.Load, time.Minute).Should(BeNumerically(">", beforeLast))
		Expect(triggers.Load()).To(BeNumerically("<=", burst+1+perSecond*time.Since(start).Seconds()))
	})

	It("slows down a sender with the wrong token, and still admits the right one", func() {
		Eventually(func() int { return send("X-Signature", "00") }, time.Minute, time.Microsecond).Should(Equal(http.StatusTooManyRequests))
		Expect(push()).To(Equal(http.StatusAccepted))
	})
})

func FuzzHandler(f *testing.F) {
	const token = "whsec_c2VjcmV0IHRoYXQgaXMgbm90IGluIGEgc2VlZA=="
	f.Add(uint8(0), "sha256="+sign(token, exampleBody), "", exampleBody)
	f.Add(uint8(3), "guess", "", "{}")
	f.Add(uint8(4), "v1,AAAA v1,", "1614265330", "{}")
	f.Fuzz(func(t *testing.T, sender uint8, signature, timestamp, body string) {
		header := []string{"X-Hub-Signature-256", "X-Gitea-Signature", "X-Signature", "X-Gitlab-Token", "Webhook-Signature"}[sender%5]
		triggered := false
		handler := Handler(func() []byte { return []byte(token) }, func() { triggered = true })
		status := post(handler, strings.NewReader(body), header, signature, "Webhook-Timestamp", timestamp)
		valid := (sender%5 < 3 && strings.EqualFold(strings.TrimPrefix(signature, "sha256="), sign(token, body))) ||
			(sender%5 == 3 && signature == token)
		if triggered != valid || valid != (status == http.StatusAccepted) {
			t.Fatalf("valid: %t, triggered: %t, status: %d", valid, triggered, status)
		}
	})
}

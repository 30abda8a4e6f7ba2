package httpclient_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/calico-gitops/calico-gitops/internal/lib/httpclient"
)

func TestHTTPClient(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "HTTP client")
}

var _ = DescribeTable("A Secret's value reads the same",
	func(value string) { Expect(httpclient.Text([]byte(value))).To(BeEquivalentTo("a \nb")) },
	Entry("from echo", "a \nb\n"),
	Entry("from Notepad", "\ufeffa \r\nb\r\n"),
	Entry("from PowerShell", "\xff\xfea\x00 \x00\r\x00\n\x00b\x00\r\x00\n\x00"),
)

var _ = DescribeTable("Credentials follow a redirect",
	func(from, to string, followed bool) {
		err := httpclient.Redirects(true)(httptest.NewRequest(http.MethodGet, to, nil), []*http.Request{httptest.NewRequest(http.MethodGet, from, nil)})
		Expect(err == nil).To(Equal(followed))
	},
	Entry("to the same host, however it is spelled", "https://example.com/a", "https://EXAMPLE.com:443/b", true),
	Entry("up to HTTPS", "http://example.com/a", "https://example.com/a", true),
	Entry("not down to HTTP", "https://example.com/a", "http://example.com/a", false),
	Entry("not to a subdomain", "https://example.com/a", "https://pages.example.com/a", false),
	Entry("not to another port", "https://example.com/a", "https://example.com:8443/a", false),
)

var _ = Describe("The wait that a server asks for", func() {
	It("is read from GitHub's rate limit only when that is used up", func() {
		header := http.Header{"X-Ratelimit-Reset": {fmt.Sprint(time.Now().Add(30 * time.Minute).Unix())}, "X-Ratelimit-Remaining": {"1"}}
		Expect(httpclient.RetryAfter(header)).To(BeZero())
		header.Set("X-Ratelimit-Remaining", "0")
		Expect(httpclient.RetryAfter(header)).To(BeNumerically("~", 30*time.Minute, 5*time.Minute))
	})

	It("is between nothing and an hour", func() {
		for value, want := range map[string]time.Duration{"-5": 0, "soon": 0, "Mon, 01 Jan 2001 00:00:00 GMT": 0, "99999999999999999999": time.Hour} {
			Expect(httpclient.RetryAfter(http.Header{"Retry-After": {value}})).To(Equal(want), value)
		}
	})
})

package redact_test

import (
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"net/url"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/calico-gitops/calico-gitops/internal/lib/redact"
)

func TestRedact(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Redact")
}

const secret = `p@ss w/"ord"&<more>?~~`

var _ = Describe("Redacting", func() {
	asJSON, _ := json.Marshal(secret)
	DescribeTable("hides each form of a secret",
		func(form string) {
			Expect(redact.Text("saw "+form+" here", secret+"\n")).To(Equal("saw [redacted] here"))
		},
		Entry("plain", secret),
		Entry("in a query", url.QueryEscape(secret)),
		Entry("in a path", url.PathEscape(secret)),
		Entry("in JSON", strings.Trim(string(asJSON), `"`)),
		Entry("in hex", hex.EncodeToString([]byte(secret))),
		Entry("in base64", base64.StdEncoding.EncodeToString([]byte(secret))),
	)

	It("hides a secret at any offset inside base64", func() {
		for _, user := range []string{"a:", "ab:", "abc:"} {
			for _, encoding := range []*base64.Encoding{base64.StdEncoding, base64.RawURLEncoding} {
				Expect(redact.Text(encoding.EncodeToString([]byte(user+secret)), secret)).To(MatchRegexp(`^.{0,8}\[redacted\].{0,4}$`))
			}
		}
	})

	DescribeTable("rewrites text",
		func(text, want string, secrets ...string) { Expect(redact.Text(text, secrets...)).To(Equal(want)) },
		Entry("a password in a URL", "get https://me:p@ss@example.com/a@b", "get https://[redacted]@example.com/a@b"),
		Entry("a token as a URL's user", "https://token@example.com/a", "https://[redacted]@example.com/a"),
		Entry("a password for SSH, but not its user", "ssh://git:pw@a/b ssh://git@a:22/b", "ssh://[redacted]@a/b ssh://git@a:22/b"),
		Entry("secrets that overlap", "abcdef", "[redacted]", "abcd", "cdef"),
		Entry("one line of a key", "bad line MIIEvQIBADAN", "bad line [redacted]", "-----BEGIN\nMIIEvQIBADAN\n-----END"),
		Entry("no secret", "text", "text", "", "\n"),
		Entry("control characters", "a\r\n\x1b[31mb\u202ec\xff", "a [31mb c?"),
	)

	It("never shows the half of a secret that a limit leaves", func() {
		Expect(redact.Excerpt(strings.NewReader(strings.Repeat(" ", 4090)+secret), secret)).To(BeEmpty())
		Expect(redact.Excerpt(strings.NewReader(strings.Repeat("x", 195)+secret), secret)).To(HaveSuffix("x[red…"))
	})
})

package notify_test

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-logr/logr/funcr"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/git/source"
	"github.com/calico-gitops/calico-gitops/internal/report/notify"
)

func TestNotify(t *testing.T) {
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(time.Minute)
	RunSpecs(t, "Notify")
}

const (
	token    = "planted-status-token"
	hookPath = "/services/T0/B0/planted-webhook-key"
)

type received struct {
	Path, Authorization, Body string
	At                        time.Time
}

// service records requests, and lets answer reply to the nth.
type service struct {
	*httptest.Server
	mu       sync.Mutex
	requests []received
}

func newService(answer func(n int, w http.ResponseWriter, r *http.Request)) *service {
	s := &service{}
	s.Server = httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		s.mu.Lock()
		s.requests = append(s.requests, received{r.RequestURI, r.Header.Get("Authorization"), string(body), time.Now()})
		n := len(s.requests)
		s.mu.Unlock()
		if answer != nil {
			answer(n, w, r)
		}
	}))
	DeferCleanup(func() {
		s.CloseClientConnections()
		s.Close()
	})
	return s
}

func (s *service) received() []received {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

// field returns a function that lists one field of each body so far.
func (s *service) field(name string) func() []string {
	return func() (values []string) {
		for _, request := range s.received() {
			var body map[string]any
			Expect(json.Unmarshal([]byte(request.Body), &body)).To(Succeed())
			values = append(values, fmt.Sprint(body[name]))
		}
		return values
	}
}

func (s *service) config(provider string) notify.Config {
	ca := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.Certificate().Raw})
	return notify.Config{
		Cluster: "prod-eu", SourceURL: s.URL + "/team/fleet.git",
		CommitStatus:  &v1alpha1.CommitStatus{Provider: provider},
		CommitSecret:  map[string][]byte{"token": []byte(token + "\n"), "ca.crt": ca},
		WebhookSecret: map[string][]byte{"address": []byte(s.URL + hookPath + "\n"), "ca.crt": ca},
	}
}

var _ = Describe("The notifier", func() {
	var (
		n    *notify.Notifier
		logs *gbytes.Buffer
	)
	BeforeEach(func() {
		logs = gbytes.NewBuffer()
		n = notify.New(funcr.New(func(_, line string) { _, _ = fmt.Fprintln(logs, line) }, funcr.Options{}))
		n.SetPace(time.Millisecond)
	})
	start := func(config notify.Config) {
		n.Configure(config)
		ctx, cancel := context.WithCancel(context.Background())
		done := make(chan error)
		go func() { done <- n.Start(ctx) }()
		DeferCleanup(func() {
			cancel()
			Eventually(done).Should(Receive(BeNil()))
			Expect(string(logs.Contents())).NotTo(ContainSubstring("planted"))
		})
	}

	DescribeTable("words each state for the provider",
		func(provider, path, authorization string, states ...string) {
			s := newService(nil)
			start(s.config(provider))
			for i, state := range []notify.State{notify.Pending, notify.Held, notify.Applied, notify.Failed, notify.RolledBack} {
				n.Commit(source.Revision{Hash: "abc"}, state, "why")
				Eventually(s.received).Should(HaveLen(i + 1))
			}
			Expect(s.field("state")()).To(Equal(states))
			last := s.received()[4]
			Expect(last.Path).To(Equal(path))
			Expect(last.Authorization).To(Equal(authorization))
			Expect(last.Body).To(MatchJSON(`{"state": "` + states[4] + `", "context": "calico-gitops/prod-eu", "description": "Rolled back: why"}`))
		},
		Entry(nil, "github", "/api/v3/repos/team/fleet/statuses/abc", "Bearer "+token, "pending", "pending", "success", "failure", "failure"),
		Entry(nil, "gitea", "/api/v1/repos/team/fleet/statuses/abc", "token "+token, "pending", "pending", "success", "failure", "failure"),
		Entry(nil, "gitlab", "/api/v4/projects/team%2Ffleet/statuses/abc", "Bearer "+token, "pending", "canceled", "success", "failed", "failed"),
	)

	It("gives GitLab the branch or tag, and no other host", func() {
		for provider, want := range map[string]string{"gitlab": "stable", "github": "<nil>"} {
			s := newService(nil)
			n = notify.New(GinkgoLogr)
			start(s.config(provider))
			n.Commit(source.Revision{Name: "stable", Hash: "abc"}, notify.Applied, "")
			Eventually(s.field("ref")).Should(ConsistOf(want))
		}
	})

	It("takes GitHub's secondary rate limit for one, although it has no header", func() {
		s := newService(func(_ int, w http.ResponseWriter, _ *http.Request) {
			http.Error(w, `{"message":"You have exceeded a secondary rate limit."}`, http.StatusForbidden)
		})
		start(s.config("github"))
		n.Commit(source.Revision{Hash: "abc"}, notify.Applied, "")
		Eventually(logs).Should(gbytes.Say(`will be tried again.*"after"="1m\d+s"`))
	})

	It("sends only the newest commit's status, with an interval", func() {
		s := newService(nil)
		config := s.config("github")
		config.CommitStatus.Interval.Duration = 50 * time.Millisecond
		n.Configure(config)
		for _, hash := range []string{"a", "b", "c"} {
			n.Commit(source.Revision{Hash: hash}, notify.Applied, "")
		}
		start(config)
		Eventually(s.received).Should(ConsistOf(HaveField("Path", HaveSuffix("/c"))))
	})

	It("keeps 1,000 busy clusters within GitHub's 80 statuses a minute and 500 an hour, with an interval of three hours", func() {
		random, start := rand.New(rand.NewPCG(15, 0)), time.Date(2026, time.May, 4, 12, 0, 0, 0, time.UTC)
		inMinute, inHour := map[time.Time]int{}, map[time.Time]int{}
		for range 1000 {
			phase := random.Float64()
			for at := start; at.Before(start.Add(24 * time.Hour)); {
				at = at.Add(notify.UntilTurn(at, 3*time.Hour, phase))
				inMinute[at.Truncate(time.Minute)]++
				inHour[at.Truncate(time.Hour)]++
			}
		}
		Expect(inMinute).To(HaveEach(BeNumerically("<=", 80)))
		Expect(inHour).To(HaveEach(BeNumerically("<=", 500)))
	})

	DescribeTable("finds the API",
		func(provider, source, api, want string) {
			Expect(notify.StatusAddress(provider, source, api)).To(Equal(want))
		},
		Entry(nil, "github", "https://github.com/a/b", "", "https://api.github.com/repos/a/b"),
		Entry(nil, "github", "ssh://git@ssh.github.com:443/a/b.git", "", "https://api.github.com/repos/a/b"),
		Entry(nil, "github", "https://acme.ghe.com/a/b.git/", "", "https://api.acme.ghe.com/repos/a/b"),
		Entry(nil, "github", "https://git.example.com/a/b", "https://api.example.com/", "https://api.example.com/repos/a/b"),
		Entry(nil, "gitlab", "ssh://git@git.example.com:2222/a/b/c.git", "", "https://git.example.com/api/v4/projects/a%2Fb%2Fc"),
		Entry(nil, "gitlab", "https://example.com/lab/a/b.git", "https://example.com/lab/api/v4", "https://example.com/lab/api/v4/projects/a%2Fb"),
		Entry(nil, "gitea", "http://me@example.com:3000/tea/a/b.git", "", "http://example.com:3000/tea/api/v1/repos/a/b"),
		Entry(nil, "gitea", "ssh://git@example.com/a/b.git", "https://example.com:3000", "https://example.com:3000/api/v1/repos/a/b"),
	)

	It("fits a description into GitHub's limits", func() {
		s := newService(nil)
		start(s.config("github"))
		n.Commit(source.Revision{Hash: "abc"}, notify.Failed, "🚀\n"+strings.Repeat("é", 500))
		Eventually(s.field("description")).Should(ConsistOf("Failed: ? " + strings.Repeat("é", 129) + "…"))
	})

	It("keeps users' text from being Slack markup", func() {
		s := newService(nil)
		start(s.config("github"))
		n.Alert(notify.Alert{Reason: "DriftDetected", Revision: "main@sha1:abc", Message: "<!channel> & *all*"})
		Eventually(s.received).Should(ConsistOf(And(HaveField("Path", hookPath), HaveField("Body", MatchJSON(`{
			"text": "prod-eu: DriftDetected at main@sha1:abc\n&lt;!channel&gt; &amp; *all*", "mrkdwn": false,
			"cluster": "prod-eu", "reason": "DriftDetected", "revision": "main@sha1:abc", "message": "<!channel> & *all*"}`)))))
	})

	It("sends a repeat of neither a status nor an alert", func() {
		s := newService(nil)
		start(s.config("github"))
		for range 3 {
			n.Configure(s.config("github"))
			n.Commit(source.Revision{Hash: "abc"}, notify.Applied, "")
			n.Alert(notify.Alert{Message: "same"})
			Eventually(s.received).Should(HaveLen(2))
		}
		n.Commit(source.Revision{Hash: "def"}, notify.Applied, "")
		n.Alert(notify.Alert{Message: "other"})
		Eventually(s.field("message")).Should(ConsistOf("same", "other", "<nil>", "<nil>"))
	})

	It("stops rewording a state, but still reports the next", func() {
		s := newService(nil)
		start(s.config("github"))
		for i := range 500 {
			n.Commit(source.Revision{Hash: "abc"}, notify.Pending, fmt.Sprint(i))
		}
		Eventually(s.field("description")).Should(ContainElement("Pending: 10"))
		n.Commit(source.Revision{Hash: "abc"}, notify.Applied, "")
		Eventually(s.field("description")).Should(ContainElement("Applied"))
		Expect(len(s.received())).To(BeNumerically("<=", notify.MaxDescriptionUpdates+2))
	})

	It("retries when the server says, with the newest state", func() {
		s := newService(func(request int, w http.ResponseWriter, _ *http.Request) {
			if request == 1 {
				n.Commit(source.Revision{Hash: "abc"}, notify.Applied, "")
				w.Header().Set("Retry-After", "1")
				w.WriteHeader(http.StatusTooManyRequests)
			}
		})
		start(s.config("github"))
		n.Commit(source.Revision{Hash: "abc"}, notify.Pending, "")
		Eventually(s.field("state")).Should(Equal([]string{"pending", "success"}))
		Expect(s.received()[1].At.Sub(s.received()[0].At)).To(BeNumerically(">=", time.Second))
	})

	It("gives up on a server that stays down, and takes the same alert again", func() {
		s := newService(func(request int, w http.ResponseWriter, r *http.Request) {
			if request <= notify.MaxAttempts {
				http.Error(w, "cannot POST "+r.URL.Path, http.StatusBadGateway)
			}
		})
		start(s.config("github"))
		n.Alert(notify.Alert{Message: "one"})
		Eventually(logs).Should(gbytes.Say(`Gave up.*502 Bad Gateway \(cannot POST`))
		Eventually(func() []received { n.Alert(notify.Alert{Message: "one"}); return s.received() }).Should(HaveLen(notify.MaxAttempts + 1))
	})

	It("does not retry a refusal until the Secret changes", func() {
		encoded := base64.StdEncoding.EncodeToString([]byte(token))
		s := newService(func(_ int, w http.ResponseWriter, r *http.Request) {
			if r.Header.Get("Authorization") != "Bearer rotated" {
				http.Error(w, "bad "+token+" "+encoded, http.StatusUnauthorized)
			}
		})
		config := s.config("github")
		start(config)
		n.Commit(source.Revision{Hash: "abc"}, notify.Applied, "")
		Eventually(logs).Should(gbytes.Say(`refused.*401 Unauthorized \(bad \[redacted\] \[redacted\]\)`))
		n.Commit(source.Revision{Hash: "abc"}, notify.Applied, "")
		config = s.config("github")
		config.CommitSecret["token"] = []byte("rotated")
		n.Configure(config)
		Eventually(s.received).Should(HaveExactElements(HaveField("Authorization", "Bearer "+token), HaveField("Authorization", "Bearer rotated")))
	})

	It("takes GitLab's refusal to repeat a state for success", func() {
		s := newService(func(_ int, w http.ResponseWriter, _ *http.Request) {
			http.Error(w, `{"message":"Cannot transition status via :enqueue from :pending"}`, http.StatusBadRequest)
		})
		start(s.config("gitlab"))
		n.Commit(source.Revision{Hash: "abc"}, notify.Pending, "")
		n.Commit(source.Revision{Hash: "def"}, notify.Pending, "")
		Eventually(s.received).Should(HaveLen(2))
		Expect(logs.Contents()).To(BeEmpty())
	})

	It("follows no redirect to another server", func() {
		other := newService(nil)
		s := newService(func(_ int, w http.ResponseWriter, r *http.Request) {
			http.Redirect(w, r, other.URL+r.URL.Path, http.StatusTemporaryRedirect)
		})
		start(s.config("github"))
		n.Commit(source.Revision{Hash: "abc"}, notify.Applied, "")
		Eventually(logs).Should(gbytes.Say("refused.*redirects to " + other.URL))
		Expect(other.received()).To(BeEmpty())
	})

	It("keeps the newest alerts while the webhook hangs, and still sets statuses", func() {
		resume := make(chan struct{})
		s := newService(func(_ int, _ http.ResponseWriter, r *http.Request) {
			if r.URL.Path == hookPath {
				select {
				case <-resume:
				case <-r.Context().Done():
				}
			}
		})
		start(s.config("github"))
		n.Alert(notify.Alert{Message: "first"})
		Eventually(s.received).Should(HaveLen(1))
		for i := range 5000 {
			n.Alert(notify.Alert{Message: fmt.Sprint(i)})
		}
		n.Commit(source.Revision{Hash: "abc"}, notify.Applied, "")
		Eventually(s.field("state")).Should(ContainElement("success"))
		close(resume)
		Eventually(s.field("message")).Should(ContainElement("4999"))
		Expect(s.received()).To(HaveLen(notify.MaxQueued + 2))
		Expect(logs).To(gbytes.Say("queue was full"))
	})

	It("names a setting that cannot work, once", func() {
		config := notify.Config{
			SourceURL: "https://example.com/a/b", CommitStatus: &v1alpha1.CommitStatus{Provider: "github"},
			WebhookSecret: map[string][]byte{"address": []byte("planted")},
		}
		start(config)
		n.Configure(config)
		Expect(strings.Split(strings.TrimSpace(string(logs.Contents())), "\n")).To(
			HaveExactElements(ContainSubstring("has no token"), ContainSubstring("has no valid address")))
	})
})

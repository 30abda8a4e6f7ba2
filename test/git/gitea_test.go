package git_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/git/receiver"
	"github.com/calico-gitops/calico-gitops/internal/git/source"
	"github.com/calico-gitops/calico-gitops/internal/report/notify"
	"github.com/calico-gitops/calico-gitops/test/gitserver"
)

// giteaConfig keeps Gitea on loopback, and from calling anyone else.
const giteaConfig = `RUN_USER = %[1]s
I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
WORK_PATH = %[2]s
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = %[3]s
ROOT_URL = http://127.0.0.1:%[3]s/
OFFLINE_MODE = true
DISABLE_SSH = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 30000
[security]
INSTALL_LOCK = true
[oauth2]
ENABLED = false
[actions]
ENABLED = false
[cron.update_checker]
ENABLED = false
[picture]
DISABLE_GRAVATAR = true
[webhook]
ALLOWED_HOST_LIST = loopback
[log]
LEVEL = Warn
`

type gitea struct{ url, token, dir string }

func startGitea() gitea {
	binary, dir, listener := program("gitea"), GinkgoT().TempDir(), listen()
	g := gitea{url: "http://" + listener.Addr().String(), dir: dir}
	config, name := filepath.Join(dir, "app.ini"), must(user.Current()).Username
	Expect(os.WriteFile(config, fmt.Appendf(nil, giteaConfig, name, dir, g.url[strings.LastIndex(g.url, ":")+1:]), 0o600)).To(Succeed())
	command := func(args ...string) *exec.Cmd {
		cmd := exec.Command(binary, append([]string{"--config", config}, args...)...)
		cmd.Dir, cmd.Env, cmd.Stderr = dir, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + dir, "USER=" + name}, GinkgoWriter
		return cmd
	}
	must(command("migrate").Output())
	must(command("admin", "user", "create", "--username", "team", "--random-password", "--email", "team@example.com", "--must-change-password=false").Output())
	words := strings.Fields(string(must(command("admin", "user", "generate-access-token", "--username", "team", "--scopes", "all", "--raw").Output())))
	g.token = words[len(words)-1]

	Expect(listener.Close()).To(Succeed())
	web := command("web")
	web.Stdout, web.WaitDelay = GinkgoWriter, time.Second
	Expect(web.Start()).To(Succeed())
	DeferCleanup(func() {
		_ = web.Process.Kill()
		_ = web.Wait()
	})
	Eventually(g.call, "3m", "200ms").WithArguments(http.MethodGet, "/version", "").ShouldNot(BeEmpty())
	return g
}

func (g gitea) call(method, path, body string) ([]byte, error) {
	request := must(http.NewRequest(method, g.url+"/api/v1"+path, strings.NewReader(body)))
	request.Header = http.Header{"Authorization": {"token " + g.token}, "Content-Type": {"application/json"}}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if response.StatusCode >= http.StatusMultipleChoices {
		err = fmt.Errorf("%s: %s", response.Status, answer)
	}
	return answer, err
}

var _ = Describe("Gitea", Ordered, ContinueOnFailure, func() {
	var (
		g gitea
		f *fixture
	)
	BeforeAll(func() {
		g, f = startGitea(), newFixture(gitserver.Options{})
		must(g.call(http.MethodPost, "/user/repos", `{"name": "fleet", "private": true, "default_branch": "main"}`))
		f.request.URL = g.url + "/team/fleet.git"
		f.git("remote", "set-url", "origin", strings.Replace(f.request.URL, "//", "//team:"+g.token+"@", 1))
		f.commit("2")
	})

	It("serves a private repository to a token, by branch and by commit", func() {
		f.request.Auth = basic("team", "wrong")
		Expect(f.failure()).To(failWith(v1alpha1.ReasonAuthenticationFailed))
		f.request.Auth = basic("team", g.token)
		Expect(f.version()).To(Equal("2"))
		f.request.Auth, f.request.Ref.Commit = secret{"bearerToken": []byte(g.token)}, f.first
		Expect(f.version()).To(Equal("1"))
	})

	It("triggers the receiver on a push, if it has the token", func() {
		hook := func(token string) (triggers, answers *atomic.Int64) {
			triggers, answers = &atomic.Int64{}, &atomic.Int64{}
			handler := receiver.Handler(func() []byte { return []byte(planted) }, func() { triggers.Add(1) })
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				handler.ServeHTTP(w, r)
				answers.Add(1)
			}))
			DeferCleanup(server.Close)
			must(g.call(http.MethodPost, "/repos/team/fleet/hooks", fmt.Sprintf(
				`{"type": "gitea", "active": true, "events": ["push"], "config": {"url": %q, "content_type": "json", "secret": %q}}`, server.URL, token)))
			return triggers, answers
		}
		right, _ := hook(planted)
		wrong, refusals := hook("wrong")
		f.commit("3")
		Eventually(right.Load, "2m").ShouldNot(BeZero())
		Eventually(refusals.Load, "2m").ShouldNot(BeZero())
		Expect(wrong.Load()).To(BeZero())
	})

	It("costs what the change costs", func() {
		must(g.call(http.MethodPost, "/user/repos", `{"name": "large", "default_branch": "main"}`))
		large, sent := newFixture(gitserver.Options{}), &atomic.Int64{}
		proxy := httputil.NewSingleHostReverseProxy(must(url.Parse(g.url)))
		proxy.ModifyResponse = func(response *http.Response) error {
			body, err := io.ReadAll(response.Body)
			sent.Add(int64(len(body)))
			response.Body = io.NopCloser(bytes.NewReader(body))
			return err
		}
		counting := httptest.NewServer(proxy)
		DeferCleanup(counting.Close)
		large.request.URL = counting.URL + "/team/large.git"
		large.git("remote", "set-url", "origin", strings.Replace(g.url, "//", "//team:"+g.token+"@", 1)+"/team/large.git")
		large.expectCostToFollowTheChange(filepath.Join(g.dir, "data/gitea-repositories/team/large.git"), sent.Load)
	})

	It("keeps reports under refs of their own", func() {
		f.request.Auth = basic("team", g.token)
		f.expectReportsToTravel()
	})

	It("shows one status for each cluster", func() {
		ctx, cancel := context.WithCancel(context.Background())
		defer cancel()
		start := func(cluster string) *notify.Notifier {
			n := notify.New(GinkgoLogr)
			n.Configure(notify.Config{
				Cluster: cluster, SourceURL: f.request.URL,
				CommitStatus: &v1alpha1.CommitStatus{Provider: "gitea"}, CommitSecret: secret{"token": []byte(g.token)},
			})
			go func() { _ = n.Start(ctx) }()
			return n
		}
		type status struct{ Context, Status, Description string }
		statuses := func() ([]status, error) {
			var combined struct{ Statuses []status }
			answer, err := g.call(http.MethodGet, "/repos/team/fleet/commits/"+f.first+"/status", "")
			if err == nil {
				err = json.Unmarshal(answer, &combined)
			}
			return combined.Statuses, err
		}
		canary, prod := start("canary"), start("prod")
		canary.Commit(source.Revision{Hash: f.first}, notify.Pending, "rolling out")
		prod.Commit(source.Revision{Hash: f.first}, notify.Held, "needs approval")
		Eventually(statuses, "2m", "200ms").Should(ConsistOf(
			status{"calico-gitops/canary", "pending", "Pending: rolling out"}, status{"calico-gitops/prod", "pending", "Held: needs approval"}))
		canary.Commit(source.Revision{Hash: f.first}, notify.Applied, "")
		prod.Commit(source.Revision{Hash: f.first}, notify.RolledBack, "unhealthy")
		Eventually(statuses, "2m", "200ms").Should(ConsistOf(
			status{"calico-gitops/canary", "success", "Applied"}, status{"calico-gitops/prod", "failure", "Rolled back: unhealthy"}))
	})
})

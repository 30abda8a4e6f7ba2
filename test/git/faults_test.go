package git_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/git/repo"
	"github.com/calico-gitops/calico-gitops/internal/git/source"
	"github.com/calico-gitops/calico-gitops/test/gitserver"
)

// rewrite lets send deliver the server's real answer to requests of one method.
func (f *fixture) rewrite(method string, send func(w http.ResponseWriter, r *http.Request, answer []byte)) {
	f.server.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.Method != method {
			next.ServeHTTP(w, r)
			return
		}
		real := httptest.NewRecorder()
		next.ServeHTTP(real, r)
		w.Header().Set("Content-Type", real.Header().Get("Content-Type"))
		send(w, r, real.Body.Bytes())
	})
}

func (f *fixture) expectTimeout() {
	GinkgoHelper()
	ctx, cancel := context.WithTimeout(context.Background(), 300*time.Millisecond)
	defer cancel()
	done := make(chan error, 1)
	go func() {
		_, err := f.client.Fetch(ctx, f.request)
		done <- err
	}()
	Eventually(done, "30s").Should(Receive(And(failWith(v1alpha1.ReasonGitUnavailable, "spec.source.timeout"), MatchError(context.DeadlineExceeded))))
}

// openBelow lists the files in dir that this process has open. It sees none without /proc.
func openBelow(dir string) (open []string) {
	links, _ := filepath.Glob("/proc/self/fd/*")
	for _, link := range links {
		if name, _ := os.Readlink(link); strings.HasPrefix(name, dir+"/") {
			open = append(open, name)
		}
	}
	return open
}

var _ = DescribeTableSubtree("A faulty server", func(offers gitserver.Features) {
	var (
		f   *fixture
		dir string
	)
	BeforeEach(func() {
		f, dir = newFixture(gitserver.Options{Offers: offers}), GinkgoT().TempDir()
		f.client = newClient(source.Options{Dir: dir})
	})
	expectRecovery := func() {
		GinkgoHelper()
		Expect(openBelow(dir)).To(BeEmpty())
		Expect(os.ReadDir(dir)).To(BeEmpty())
		f.server.Intercept(nil)
		Expect(f.version()).To(Equal("1"))
	}

	DescribeTable("that hangs is left when the context ends",
		func(method string, percent int) {
			f.rewrite(method, func(w http.ResponseWriter, r *http.Request, answer []byte) {
				if percent > 0 {
					_, _ = w.Write(answer[:len(answer)*percent/100])
					_ = http.NewResponseController(w).Flush()
				}
				<-r.Context().Done()
			})
			f.expectTimeout()
			expectRecovery()
		},
		Entry("before it answers", http.MethodGet, 0),
		Entry("in the list of refs", http.MethodGet, 50),
		Entry("before the pack", http.MethodPost, 0),
		Entry("in the pack", http.MethodPost, 70),
	)

	It("that never finishes the TLS handshake is left when the context ends", func() {
		f.request.URL = "https://" + listen().Addr().String() + "/fleet.git"
		f.expectTimeout()
	})

	It("that is only slow is waited for", func() {
		f.rewrite(http.MethodPost, func(w http.ResponseWriter, _ *http.Request, answer []byte) {
			for i := range answer {
				_, _ = w.Write(answer[i : i+1])
				_ = http.NewResponseController(w).Flush()
				time.Sleep(200 * time.Microsecond)
			}
		})
		Expect(f.version()).To(Equal("1"))
	})

	It("that is cut off or garbled in mid-pack yields no snapshot, and leaves nothing behind", func() {
		must(f.Commit("Add data", map[string]string{"data": noise(1, 3<<20)}))
		for _, percent := range []int{0, 1, 50, 99} {
			for _, abort := range []bool{false, true} {
				f.rewrite(http.MethodPost, func(w http.ResponseWriter, _ *http.Request, answer []byte) {
					_, _ = w.Write(answer[:len(answer)*percent/100])
					_ = http.NewResponseController(w).Flush()
					if abort {
						panic(http.ErrAbortHandler)
					}
				})
				Expect(f.failure()).To(failWith(v1alpha1.ReasonGitUnavailable, "cut off"))
			}
		}
		f.rewrite(http.MethodPost, func(w http.ResponseWriter, _ *http.Request, answer []byte) {
			answer[len(answer)/2] ^= 0x55
			_, _ = w.Write(answer)
		})
		Expect(f.failure()).To(failWith(v1alpha1.ReasonGitUnavailable))
		expectRecovery()
	})

	DescribeTable("is described",
		func(status int, header, want string, retryAfter time.Duration) {
			f.server.Intercept(func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
				if name, value, ok := strings.Cut(header, ": "); ok {
					w.Header().Set(name, value)
				}
				w.WriteHeader(status)
				_, _ = io.WriteString(w, "<html>Sign in</html>")
			})
			Expect(f.failure()).To(And(failWith(v1alpha1.ReasonGitUnavailable, f.URL, want), HaveField("RetryAfter", retryAfter)))
			expectRecovery()
		},
		Entry("when it is broken", http.StatusBadGateway, "", "502 Bad Gateway;", time.Duration(0)),
		Entry("when it asks us to wait", http.StatusTooManyRequests, "Retry-After: 120", "429", 2*time.Minute),
		Entry("when it throttles with 403", http.StatusForbidden, "Retry-After: 7", "403", 7*time.Second),
		Entry("when it asks us to wait for years", http.StatusServiceUnavailable, "Retry-After: Fri, 01 Jan 2100 00:00:00 GMT", "503", time.Hour),
		Entry("when it lacks the repository", http.StatusNotFound, "", "check spec.source.url", time.Duration(0)),
		Entry("when it shows a web page", http.StatusOK, "", "clone URL", time.Duration(0)),
	)

	It("that is down is named", func() {
		f.server.Close()
		Expect(f.failure()).To(failWith(v1alpha1.ReasonGitUnavailable, "connection refused"))
	})

	It("that uses SHA-256 is named", func() {
		bare := filepath.Join(f.Bare, "..", "new.git")
		f.git("init", "--bare", "--object-format=sha256", bare)
		f.git("-C", bare, "tag", "blob", f.git("-C", bare, "hash-object", "-w", filepath.Join(f.Dir, "version")))
		f.request.URL = f.server.URL + "/team/new.git"
		Expect(f.failure()).To(MatchError(ContainSubstring("SHA-256")))
	})
},
	Entry("with partial clones", gitserver.PartialClones),
	Entry("with version 0 of the protocol", gitserver.ProtocolV0),
)

var _ = Describe("A large repository, on a server without partial clones,", func() {
	var f *fixture
	BeforeEach(func() { f = newFixture(gitserver.Options{Offers: gitserver.ProtocolV0}) })

	It("is fetched in little memory, large files and large deltas included", func() {
		block := noise(1, 1<<10)
		files := map[string]string{}
		for i := range 4 {
			files[fmt.Sprintf("%d/image.bin", i)] = strings.Repeat(block, 50<<10) + fmt.Sprint(i)
		}
		must(f.Commit("Add 200 MiB", files))
		Expect(f.git("-C", f.Bare, "cat-file", "--batch-all-objects", "--batch-check=%(deltabase)")).To(MatchRegexp("[1-9a-f]"), "the pack has deltas")

		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		snapshot := f.fetch()
		Expect(snapshot.Tree.ReadFile("version")).To(BeEquivalentTo("1"))
		Expect(snapshot.Tree.ReadFile("3/image.bin")).Error().To(MatchError(repo.ErrTooLarge))
		runtime.ReadMemStats(&after)
		Expect(after.TotalAlloc - before.TotalAlloc).To(BeNumerically("<", 16<<20))
	})

	It("is refused past the limit without being downloaded again, until a commit shrinks it", func() {
		f.client = newClient(source.Options{MaxBytes: 4 << 20})
		must(f.Commit("Add data that packs small", map[string]string{"a": strings.Repeat("a", 3<<20), "b": strings.Repeat("a", 3<<20) + "b"}))
		for range 3 {
			Expect(f.failure()).To(failWith(v1alpha1.ReasonRepositoryTooLarge, "4 MiB", "--max-repository-size"))
		}
		Expect(f.server.Requests()).To(Equal(4))
		f.git("push", "origin", "HEAD:refs/heads/large")
		must(f.Commit("Remove it", nil, "a", "b"))
		Expect(f.version()).To(Equal("1"), "neither history nor other branches count")
	})

	It("reports a full disk, and is fetched once there is room", func() {
		dir := GinkgoT().TempDir()
		if out, err := exec.Command("mount", "-t", "tmpfs", "-o", "size=5m", "tmpfs", dir).CombinedOutput(); err != nil {
			Skip("cannot mount a small tmpfs, which needs Linux and root: " + string(out))
		}
		DeferCleanup(func() { run("umount", dir) })
		f.client = newClient(source.Options{Dir: dir})
		must(f.Commit("Add data", map[string]string{"data": noise(1, 4<<20)}))
		filler := filepath.Join(dir, "filler")
		Expect(os.WriteFile(filler, make([]byte, 4<<20), 0o600)).To(Succeed())
		Expect(f.failure()).To(failWith(v1alpha1.ReasonGitUnavailable, "no space left on device", "make room in "+dir))
		Expect(os.Remove(filler)).To(Succeed())
		for range 3 {
			Expect(f.failure()).To(Succeed(), "a closed snapshot gives its space back")
		}
	})

	It("has no file that could outlive the process, and sweeps up one that did", func() {
		dir := GinkgoT().TempDir()
		for _, name := range []string{"calico-gitops-fetch-123", "not-ours"} {
			Expect(os.WriteFile(filepath.Join(dir, name), nil, 0o600)).To(Succeed())
		}
		f.client = newClient(source.Options{Dir: dir})
		must(f.Commit("Add data", map[string]string{"data": noise(1, 3<<20)}))
		Expect(f.fetch().Tree.ReadFile("data")).To(BeEquivalentTo(noise(1, 3<<20)))
		Expect(filepath.Glob(filepath.Join(dir, "*"))).To(ConsistOf(HaveSuffix("not-ours")))
	})
})

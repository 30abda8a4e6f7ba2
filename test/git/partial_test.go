package git_test

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"os"
	"path"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/git/poll"
	"github.com/calico-gitops/calico-gitops/internal/git/repo"
	"github.com/calico-gitops/calico-gitops/internal/git/source"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/test/gitserver"
)

// read fetches the newest commit, reads some files as a render does, and closes the snapshot.
func (f *fixture) read(names ...string) (contents []string) {
	GinkgoHelper()
	snapshot := f.fetch()
	defer snapshot.Close()
	for _, name := range names {
		contents = append(contents, string(must(snapshot.Tree.ReadFile(name))))
	}
	Expect(snapshot.Err()).To(Succeed())
	return contents
}

// expectCostToFollowTheChange takes a count of the bytes that the server has sent.
func (f *fixture) expectCostToFollowTheChange(bare string, sent func() int64) {
	GinkgoHelper()
	cost := func(work func()) int64 {
		before := sent()
		work()
		return sent() - before
	}
	files := map[string]string{"overlays/ours/networkconfig.yaml": "ours"}
	for i := range 1000 {
		files[fmt.Sprintf("overlays/c%d/networkconfig.yaml", i)] = fmt.Sprint(i) + noise(byte(i), 8<<10)
	}
	head := must(f.Commit("Add 8 MiB", files))
	var refs strings.Builder
	for i := range 20_000 {
		fmt.Fprintf(&refs, "%s refs/pull/%05d/head\n", head, i)
	}
	Expect(os.WriteFile(path.Join(bare, "packed-refs"), []byte("# pack-refs with: peeled fully-peeled sorted \n"+refs.String()), 0o600)).To(Succeed())
	readOurs := func(want string) func() {
		return func() { Expect(f.read("overlays/ours/networkconfig.yaml")).To(ConsistOf(want)) }
	}

	Expect(cost(readOurs("ours"))).To(BeNumerically("<", 150_000), "the first fetch brings every directory")
	known := must(f.client.Resolve(context.Background(), f.request))
	Expect(cost(func() { Expect(f.client.FetchIfChanged(context.Background(), f.request, known)).To(BeNil()) })).To(BeNumerically("<", 2000), "an idle poll")
	must(f.Commit("Change another cluster", map[string]string{"overlays/c7/networkconfig.yaml": noise(1, 1<<20)}))
	Expect(cost(readOurs("ours"))).To(BeNumerically("<", 4000), "a commit elsewhere")
	must(f.Commit("Change ours", map[string]string{"overlays/ours/networkconfig.yaml": "changed"}))
	Expect(cost(readOurs("changed"))).To(BeNumerically("<", 6000), "a commit for this cluster")
}

var _ = Describe("A partial clone", func() {
	var f *fixture
	BeforeEach(func() { f = newFixture(gitserver.Options{}) })

	It("costs what the change costs, whatever else the repository holds", func() {
		f.expectCostToFollowTheChange(f.Bare, f.server.BytesSent)
	})

	DescribeTable("fetches many files in few requests, and few that no one reads", func(pattern string) {
		files := map[string]string{}
		var ours []string
		for i := range 500 {
			ours = append(ours, fmt.Sprintf(pattern, i))
			files[ours[i]] = fmt.Sprint("policy ", i)
			files[fmt.Sprintf("policies/image-%d.png", i)] = fmt.Sprint(i) + noise(byte(i), 4<<10)
		}
		must(f.Commit("Add policies", files))
		f.read(ours...)
		Expect(f.server.Requests()).To(BeNumerically("<=", 20))
		Expect(f.server.BytesSent()).To(BeNumerically("<", 100_000))
	},
		Entry("in one directory", "policies/%d.yaml"),
		Entry("each in its own", "policies/%d/policy.yaml"),
	)

	It("gives what Git holds through any history, also when it is replaced", func() {
		random := rand.New(rand.NewPCG(uint64(GinkgoRandomSeed()), 0))
		f.client = newClient(source.Options{MaxBytes: 128 << 10})
		commits := []string{f.first}
		for range 40 {
			if random.IntN(4) == 0 {
				f.git("reset", "--hard", commits[random.IntN(len(commits))])
				f.git("push", "--force", "origin", "HEAD:main")
				f.git("-C", f.Bare, "gc", "--prune=now")
			} else {
				files := map[string]string{}
				for range 1 + random.IntN(8) {
					files[fmt.Sprintf("d%d/e%d/f%d.yaml", random.IntN(3), random.IntN(3), random.IntN(3))] = noise(1, 1000) + fmt.Sprint(random.IntN(5))
				}
				commits = append(commits, must(f.Commit("Change", files, fmt.Sprint("d", random.IntN(12)))))
			}
			want := map[string]string{}
			for name := range strings.FieldsSeq(f.git("ls-files")) {
				if random.IntN(2) == 0 {
					want[name] = string(must(os.ReadFile(path.Join(f.Dir, name))))
				}
			}
			names := slices.Sorted(maps.Keys(want))
			for i, content := range f.read(names...) {
				Expect(content).To(Equal(want[names[i]]), names[i])
			}
		}
	})

	It("follows a repository that moves between two polls", func() {
		Expect(f.read("version")).To(ConsistOf("1"))
		f.commit("2")
		Expect(os.Rename(f.Bare, path.Join(f.Bare, "../moved.git"))).To(Succeed())
		f.server.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			if rest, isOld := strings.CutPrefix(r.URL.RequestURI(), "/team/fleet.git"); isOld {
				http.Redirect(w, r, "/team/moved.git"+rest, http.StatusMovedPermanently)
				return
			}
			next.ServeHTTP(w, r)
		})
		Expect(f.read("version")).To(ConsistOf("2"))
	})

	DescribeTable("gives way to whole commits", func(spoil func(w http.ResponseWriter, r *http.Request) (isAnswered bool)) {
		f.server.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			if !spoil(w, r) {
				next.ServeHTTP(w, r)
			}
		})
		Expect(f.read("version")).To(ConsistOf("1"))
		f.commit("2")
		before := f.server.Requests()
		Expect(f.read("version")).To(ConsistOf("2"))
		Expect(f.server.Requests()-before).To(Equal(2), "it does not try again at each poll")
	},
		Entry("where the filter is refused", func(w http.ResponseWriter, r *http.Request) bool {
			return refuseIf(w, strings.Contains(peek(r), "filter "))
		}),
		Entry("where files are not sent by their hash", func(w http.ResponseWriter, r *http.Request) bool {
			return refuseIf(w, asksForFiles(r))
		}),
		Entry("where a firewall forbids a request for files", func(w http.ResponseWriter, r *http.Request) bool {
			return answerIf(w, asksForFiles(r), http.StatusForbidden)
		}),
		Entry("where a request for files is too large for a proxy", func(w http.ResponseWriter, r *http.Request) bool {
			return answerIf(w, asksForFiles(r), http.StatusRequestEntityTooLarge)
		}),
		Entry("where a command of version 2 fails", func(w http.ResponseWriter, r *http.Request) bool {
			return answerIf(w, strings.Contains(peek(r), "command="), http.StatusInternalServerError)
		}),
		Entry("where a proxy drops the protocol's version from a POST", func(w http.ResponseWriter, r *http.Request) bool {
			if r.Method == http.MethodPost {
				r.Header.Del("Git-Protocol")
			}
			return false
		}),
	)

	It("refuses a commit whose files pass the limit, and fetches them once", func() {
		f.client = newClient(source.Options{MaxBytes: 1 << 20})
		must(f.Commit("Add data", map[string]string{"data": noise(1, 2<<20)}))
		Expect(f.read("version")).To(ConsistOf("1"), "what no one reads does not count")
		snapshot := f.fetch()
		Expect(snapshot.Tree.ReadFile("data")).Error().To(HaveOccurred())
		Expect(snapshot.Err()).To(And(failWith(v1alpha1.ReasonRepositoryTooLarge), HaveField("Refused", snapshot.Revision)))
		before := f.server.Requests()
		Expect(f.failure()).To(failWith(v1alpha1.ReasonRepositoryTooLarge))
		Expect(f.server.Requests()).To(Equal(before + 1))
	})

	DescribeTable("blames no commit for being too large as a whole, when the server refuses for a while", func(isRefused func(*http.Request) bool) {
		f.client = newClient(source.Options{MaxBytes: 1 << 20})
		must(f.Commit("Add data", map[string]string{"data": noise(1, 2<<20)}))
		var wholeFetches atomic.Int32
		f.server.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			if strings.Contains(peek(r), "deepen") && !strings.Contains(peek(r), "filter ") {
				wholeFetches.Add(1)
			}
			if !refuseIf(w, isRefused(r)) {
				next.ServeHTTP(w, r)
			}
		})
		for range 2 {
			snapshot, err := f.client.Fetch(context.Background(), f.request)
			if err == nil {
				_, _ = snapshot.Tree.ReadFile("version")
				err = snapshot.Err()
				snapshot.Close()
			}
			Expect(err).To(And(failWith(v1alpha1.ReasonGitUnavailable, "not allowed", "--max-repository-size"), HaveField("Refused", BeZero())))
		}
		Expect(wholeFetches.Load()).To(BeEquivalentTo(1))
		f.server.Intercept(nil)
		Expect(f.read("version")).To(ConsistOf("1"))
	},
		Entry("to send files", asksForFiles),
		Entry("to filter", func(r *http.Request) bool { return strings.Contains(peek(r), "filter ") }),
	)

	It("stays partial after an outage that began in mid-render", func() {
		f.client = newClient(source.Options{MaxBytes: 1 << 20})
		must(f.Commit("Add data", map[string]string{"data": noise(1, 2<<20)}))
		snapshot := f.fetch()
		f.server.Intercept(func(w http.ResponseWriter, _ *http.Request, _ http.Handler) { refuseIf(w, true) })
		Expect(snapshot.Tree.ReadFile("version")).Error().To(failWith(v1alpha1.ReasonGitUnavailable))
		snapshot.Close()
		f.server.Intercept(nil)
		Expect(f.read("version")).To(ConsistOf("1"))
	})

	It("tries a commit again for another path, whose files may be within the limit", func(ctx SpecContext) {
		head := must(f.Commit("Add clusters", map[string]string{"large/data": noise(1, 2<<20), "small/data": "small"}))
		results := make(chan poll.Result, 8)
		poller := poll.New(newClient(source.Options{MaxBytes: 1 << 20}), func(tree repo.Tree, dir string) (*manifest.Render, error) {
			_, err := tree.ReadFile(dir + "/data")
			return &manifest.Render{}, err
		}, func(result poll.Result) { results <- result })
		go func() { _ = poller.Start(ctx) }()
		poller.Follow(&poll.Job{Request: f.request, Path: "large", Interval: time.Hour, Timeout: time.Minute})
		Expect((<-results).Err).To(failWith(v1alpha1.ReasonRepositoryTooLarge))
		poller.Follow(&poll.Job{Request: f.request, Path: "small", Interval: time.Hour, Timeout: time.Minute})
		Eventually(ctx, results).WithTimeout(20 * time.Second).Should(Receive(And(HaveField("Err", BeNil()), HaveField("Commit.Revision.Hash", head))))
	}, SpecTimeout(time.Minute))

	It("never lets a file that did not arrive count as a file that is not there", func(ctx SpecContext) {
		results := make(chan poll.Result, 8)
		poller := poll.New(f.client, func(tree repo.Tree, _ string) (*manifest.Render, error) {
			_, _ = tree.ReadFile("version") // as for an optional file
			return &manifest.Render{}, nil
		}, func(result poll.Result) { results <- result })
		go func() { _ = poller.Start(ctx) }()
		poller.Follow(&poll.Job{Request: f.request, Path: ".", Interval: time.Hour, Timeout: time.Minute})
		<-results
		f.server.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			if asksForFiles(r) {
				w.WriteHeader(http.StatusBadGateway)
				return
			}
			next.ServeHTTP(w, r)
		})
		second := f.commit("2")
		poller.Trigger()
		Expect(<-results).To(And(HaveField("Err", failWith(v1alpha1.ReasonGitUnavailable, "502")), HaveField("Commit.Revision.Hash", f.first)))
		f.server.Intercept(nil)
		poller.Trigger()
		Eventually(ctx, results).Should(Receive(And(HaveField("Err", BeNil()), HaveField("Commit.Revision.Hash", second))))
	}, SpecTimeout(time.Minute))
})

func asksForFiles(r *http.Request) bool {
	return strings.Contains(peek(r), "command=fetch") && !strings.Contains(peek(r), "deepen")
}

func answerIf(w http.ResponseWriter, answer bool, status int) bool {
	if answer {
		w.WriteHeader(status)
	}
	return answer
}

func refuseIf(w http.ResponseWriter, refuse bool) bool {
	if refuse {
		w.Header().Set("Content-Type", "application/x-git-upload-pack-result")
		_, _ = w.Write([]byte("0014ERR not allowed\n"))
	}
	return refuse
}

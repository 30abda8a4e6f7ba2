package git_test

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/git/repo"
	"github.com/calico-gitops/calico-gitops/internal/git/source"
	"github.com/calico-gitops/calico-gitops/test/gitserver"
)

// peek returns a request's body and leaves it to be read again.
func peek(r *http.Request) string {
	body, _ := io.ReadAll(r.Body)
	r.Body = io.NopCloser(strings.NewReader(string(body)))
	return string(body)
}

var _ = DescribeTableSubtree("Following a ref", func(offers gitserver.Features) {
	var f *fixture
	BeforeEach(func() { f = newFixture(gitserver.Options{Offers: offers}) })

	It("follows the default branch, and describes its commit", func() {
		f.git("push", "origin", "HEAD:refs/heads/trunk")
		f.git("-C", f.Bare, "symbolic-ref", "HEAD", "refs/heads/trunk")
		f.commit("2")
		snapshot := f.fetch()
		Expect(snapshot.String()).To(Equal("trunk@sha1:" + f.first))
		Expect(snapshot.Author).To(Equal("Test"))
		Expect(snapshot.Subject).To(Equal("Set version 1"))
		Expect(snapshot.Time).To(BeTemporally("~", time.Now(), time.Hour))
	})

	It("picks branches, tags, ranges and commits", func(ctx SpecContext) {
		hashes := map[string]string{"1": f.first}
		f.tag("v1.2.0")
		f.git("push", "origin", "HEAD:refs/heads/stable")
		for _, step := range [][]string{{"2", "-m", "Release", "v1.10.0"}, {"3", "stable"}, {"4", "v2.0.0-rc.1"}, {"5", "20260101"}} {
			hashes[step[0]] = f.commit(step[0])
			f.tag(step[1:]...)
		}
		f.git("push", "origin", "HEAD:refs/heads/stable-next")
		hashes["6"] = f.commit("6")
		hashes["7"] = f.commit("7")
		for ref, want := range map[v1alpha1.Ref]struct{ name, version string }{
			{Branch: "stable"}:                     {"stable", "1"},
			{Branch: "refs/heads/main"}:            {"main", "7"},
			{Tag: "stable"}:                        {"stable", "3"},
			{Tag: "v1.10.0"}:                       {"v1.10.0", "2"},
			{SemVer: ">=1.0.0"}:                    {"v1.10.0", "2"},
			{SemVer: "~1.2"}:                       {"v1.2.0", "1"},
			{SemVer: ">=1.0.0-0"}:                  {"v2.0.0-rc.1", "4"},
			{Commit: hashes["2"]}:                  {"", "2"},
			{Commit: strings.ToUpper(hashes["6"])}: {"", "6"},
		} {
			By(fmt.Sprintf("%+v", ref))
			f.request.Ref = ref
			revision := source.Revision{Name: want.name, Hash: hashes[want.version]}
			Expect(f.client.Resolve(ctx, f.request)).To(Equal(revision))
			Expect(f.fetch().Revision).To(Equal(revision))
			Expect(f.version()).To(Equal(want.version))
		}
	})

	DescribeTable("names a ref that leads nowhere",
		func(ref v1alpha1.Ref, want string) {
			f.tag("tree", "HEAD^{tree}")
			f.request.Ref = ref
			Expect(f.failure()).To(failWith(v1alpha1.ReasonRefNotFound, want))
		},
		Entry("a branch", v1alpha1.Ref{Branch: "master"}, `no branch "master" (the default branch is main)`),
		Entry("a tag", v1alpha1.Ref{Tag: "main"}, `no tag "main"`),
		Entry("a tag of something else than a commit", v1alpha1.Ref{Tag: "tree"}, "is not a commit"),
		Entry("a range without a tag", v1alpha1.Ref{SemVer: "3.x"}, "no tag is in the range"),
		Entry("a range that is none", v1alpha1.Ref{SemVer: "newest"}, "is not a range"),
		Entry("a commit", v1alpha1.Ref{Commit: strings.Repeat("a", 40)}, "no branch or tag leads to commit"),
		Entry("a short hash", v1alpha1.Ref{Commit: "abc123"}, "all 40 digits"),
	)

	It("searches for a missing commit once, and again after a push", func() {
		f.git("commit", "--allow-empty", "--message", "Not pushed yet")
		f.request.Ref.Commit = f.git("rev-parse", "HEAD")
		Expect(f.failure()).To(failWith(v1alpha1.ReasonRefNotFound))
		before := f.server.Requests()
		Expect(f.failure()).To(failWith(v1alpha1.ReasonRefNotFound))
		Expect(f.server.Requests()).To(Equal(before + 1))
		f.commit("2")
		Expect(f.version()).To(Equal("1"))
	})

	It("says that a repository is empty", func() {
		f.request.URL = must(f.server.NewRepo("empty")).URL
		Expect(f.failure()).To(failWith(v1alpha1.ReasonRefNotFound, "is empty"))
	})

	It("polls with one request and fetches with two, on one connection", func(ctx SpecContext) {
		var peers sync.Map
		f.server.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			peers.Store(r.RemoteAddr, true)
			next.ServeHTTP(w, r)
		})
		known := must(f.client.Resolve(ctx, f.request))
		before := f.server.Requests()
		f.fetch()
		Expect(f.server.Requests()).To(Equal(before + 2))
		f.commit("2")
		f.commit("3")
		last := f.commit("4")
		snapshot := must(f.client.FetchIfChanged(ctx, f.request, known))
		defer snapshot.Close()
		Expect(snapshot.Hash).To(Equal(last))
		Expect(f.server.Requests()).To(Equal(before + 4))
		Expect(f.client.FetchIfChanged(ctx, f.request, snapshot.Revision)).To(BeNil())
		Expect(f.server.Requests()).To(Equal(before + 5))
		count := 0
		peers.Range(func(_, _ any) bool { count++; return true })
		Expect(count).To(Equal(1))
	})

	It("syncs one commit after another from a server that insists on multi_ack", func() {
		f.server.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			if r.Method == http.MethodPost && !strings.Contains(peek(r), " multi_ack ") {
				http.Error(w, "clients must support multi-ack", http.StatusBadRequest)
				return
			}
			next.ServeHTTP(w, r)
		})
		Expect(f.version()).To(Equal("1"))
		f.commit("2")
		Expect(f.version()).To(Equal("2"))
	})

	It("follows a force push, even one between the listing and the fetch", func() {
		f.commit("2")
		Expect(f.version()).To(Equal("2"))
		var once sync.Once
		f.server.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			defer GinkgoRecover()
			if r.Method == http.MethodPost {
				once.Do(func() {
					f.git("reset", "--hard", f.first)
					f.commit("rewritten")
				})
			}
			next.ServeHTTP(w, r)
		})
		Expect(f.version()).To(Equal("rewritten"))
	})

	It("gives the files that Git holds, through deltas and symlinks", func() {
		files := map[string]string{"empty": ""}
		for i := range 60 {
			files[fmt.Sprintf("overlays/c%d/a file.yaml", i)] = noise(1, 70_000+i) + fmt.Sprint(i) + noise(2, 500)
		}
		Expect(os.Symlink("overlays/c7", filepath.Join(f.Dir, "link"))).To(Succeed())
		must(f.Commit("Add clusters", files))
		snapshot := f.fetch()
		files["link/a file.yaml"] = files["overlays/c7/a file.yaml"]
		for name, content := range files {
			Expect(snapshot.Tree.ReadFile(name)).To(BeEquivalentTo(content), name)
		}
		Expect(snapshot.Tree.ReadDir("link")).To(Equal([]repo.Entry{{Name: "a file.yaml"}}))
		snapshot.Close()
		Expect(snapshot.Tree.ReadFile("version")).Error().To(MatchError(os.ErrClosed))
	})

	It("serves callers with different requests at once", func() {
		other := newFixture(gitserver.Options{Token: "other-token"})
		other.client, other.request.Auth = f.client, secret{"bearerToken": []byte("other-token")}
		other.commit("other")
		var group sync.WaitGroup
		for range 4 {
			for one, want := range map[*fixture]string{f: "1", other: "other"} {
				group.Go(func() {
					defer GinkgoRecover()
					Expect(one.version()).To(Equal(want))
				})
			}
		}
		group.Wait()
	})
},
	Entry("with partial clones", gitserver.PartialClones),
	Entry("with version 2 of the protocol", gitserver.ProtocolV2),
	Entry("with version 0", gitserver.ProtocolV0),
)

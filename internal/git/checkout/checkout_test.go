package checkout_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/calico-gitops/calico-gitops/internal/git/checkout"
)

func TestCheckout(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Checkout")
}

var _ = Describe("a repository", Ordered, func() {
	var dir string
	var commits []string
	var opened *checkout.Repository
	r := rand.New(rand.NewPCG(1, 2))

	git := func(args ...string) string {
		GinkgoHelper()
		cmd := exec.Command("git", append([]string{"-C", dir, "-c", "user.name=Test", "-c", "user.email=test@example.com"}, args...)...)
		// Scripts commit within one second, and clocks are wrong.
		cmd.Env = append(os.Environ(), "GIT_CONFIG_GLOBAL="+os.DevNull, fmt.Sprintf("GIT_COMMITTER_DATE=%d +0000", 1700000000+r.IntN(3)))
		out, err := cmd.CombinedOutput()
		Expect(err).NotTo(HaveOccurred(), string(out))
		return strings.TrimSpace(string(out))
	}
	resolve := func(rev string) checkout.Commit {
		GinkgoHelper()
		commit, err := opened.Resolve(rev)
		Expect(err).NotTo(HaveOccurred())
		return commit
	}

	BeforeAll(func() {
		if _, err := exec.LookPath("git"); err != nil {
			Skip("git is not on PATH")
		}
		dir = GinkgoT().TempDir()
		git("init", "-q", "-b", "main")
		tree := git("write-tree")
		commits = []string{git("commit-tree", "-m", "root", tree)}
		for i := 1; i < 30; i++ {
			args := []string{"commit-tree", "-m", fmt.Sprint(i), "-p", commits[max(0, i-1-r.IntN(3))]}
			if other := commits[r.IntN(i)]; (r.IntN(3) == 0 || i == 29) && other != args[4] {
				args = append(args, "-p", other)
			}
			commits = append(commits, git(append(args, tree)...))
		}
		git("update-ref", "refs/heads/main", commits[29])
		git("tag", "-a", "-m", "release", "v1", commits[20])
		git("branch", commits[3][:6], commits[10])
		git("fetch", "-q", ".", "main")
		git("pack-refs", "--all")
		var err error
		opened, err = checkout.Open(dir)
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(opened.Close)
	})

	It("resolves revisions as git does", func() {
		for _, rev := range []string{"main", "HEAD", "@", "main~2", "HEAD^", "HEAD^2~1", "v1", "v1^", "refs/heads/main", "FETCH_HEAD", commits[5], commits[6][:9], commits[3][:6]} {
			Expect(git("-c", "core.warnAmbiguousRefs=false", "rev-parse", rev+"^{commit}")).To(Equal(resolve(rev).String()), rev)
		}
	})

	It("refuses the syntax that it would misread", func() {
		for _, rev := range []string{"@{u}", "main@{1}", "a...b", "main:file", ""} {
			Expect(opened.Resolve(rev)).Error().To(MatchError(ContainSubstring("is not a revision")), rev)
		}
	})

	It("finds a merge base that git finds", func() {
		for range 80 {
			a, b := commits[r.IntN(len(commits))], commits[r.IntN(len(commits))]
			base, err := opened.MergeBase(resolve(a), resolve(b))
			Expect(err).NotTo(HaveOccurred())
			Expect(git("merge-base", "--all", a, b)).To(ContainSubstring(base.String()))
		}
	})

	It("says so when two commits share no history", func() {
		orphan := git("commit-tree", "-m", "orphan", git("write-tree"))
		Expect(opened.MergeBase(resolve(orphan), resolve("main"))).Error().To(MatchError(ContainSubstring("share no history")))
	})

	It("is not found outside Git", func() {
		Expect(checkout.Open(GinkgoT().TempDir())).Error().To(MatchError(ContainSubstring("not a Git repository")))
	})
})

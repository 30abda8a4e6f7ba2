package git_test

import (
	"context"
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

var _ = It("A render that panics makes its commit invalid, and the next commit is rendered", func(ctx SpecContext) {
	server, err := gitserver.Start(gitserver.Options{})
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(server.Close)
	fleet, err := server.NewRepo("fleet")
	Expect(err).NotTo(HaveOccurred())
	Expect(fleet.Commit("Break it", map[string]string{"prod/file": "panic"})).Error().NotTo(HaveOccurred())

	results := make(chan poll.Result, 8)
	poller := poll.New(source.NewClient(source.Options{}), func(tree repo.Tree, dir string) (*manifest.Render, error) {
		if data, _ := tree.ReadFile(dir + "/file"); string(data) == "panic" {
			panic("a planted fault")
		}
		return &manifest.Render{}, nil
	}, func(result poll.Result) { results <- result })
	running, stop := context.WithCancel(ctx)
	defer stop()
	go func() { _ = poller.Start(running) }()
	poller.Follow(&poll.Job{
		Request: source.Request{URL: fleet.URL, Ref: v1alpha1.Ref{Branch: "main"}}, Path: "prod", Interval: time.Hour, Timeout: time.Minute,
	})
	Expect((<-results).Commit.Err).To(MatchError(And(HavePrefix("prod"), ContainSubstring("a planted fault"))))

	Expect(fleet.Commit("Fix it", map[string]string{"prod/file": "fine"})).Error().NotTo(HaveOccurred())
	poller.Trigger()
	Expect((<-results).Commit).To(And(HaveField("Err", BeNil()), HaveField("Render", Not(BeNil()))))
}, SpecTimeout(2*time.Minute))

var _ = It("With a spread, a push event polls in its own time, and a request to sync at once", func(ctx SpecContext) {
	f, results := newFixture(gitserver.Options{}), make(chan poll.Result, 8)
	poller := poll.New(f.client, func(repo.Tree, string) (*manifest.Render, error) { return &manifest.Render{}, nil }, func(result poll.Result) { results <- result })
	go func() { _ = poller.Start(ctx) }()
	job := poll.Job{Request: f.request, Path: ".", Interval: time.Hour, Timeout: time.Minute, Spread: 50 * time.Millisecond}
	poller.Follow(new(job))
	<-results
	second := f.commit("2")
	poller.NotePush()
	Expect((<-results).Commit.SameRender).To(HaveExactElements(second, f.first))

	job.Spread = 10000 * time.Hour
	poller.Follow(new(job))
	<-results
	poller.NotePush()
	Consistently(results).ShouldNot(Receive())
	job.Token = "now"
	poller.Follow(new(job))
	Expect(<-results).To(HaveField("Token", "now"))
}, SpecTimeout(2*time.Minute))

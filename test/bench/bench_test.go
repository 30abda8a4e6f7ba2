package main

import (
	"testing"
	"testing/fstest"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/calico-gitops/calico-gitops/internal/git/repo"
	"github.com/calico-gitops/calico-gitops/render"
	"github.com/calico-gitops/calico-gitops/test/testbed"
)

func TestBench(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Bench")
}

var _ = Describe("a series", func() {
	It("gives the median and the range", func() {
		Expect(series{30, 1.26, 10, 200}.String()).To(Equal("20 (1.3–200)"))
		Expect(series{7, 7}.String()).To(Equal("7"))
		Expect(series{}.String()).To(Equal("-"))
	})

	It("takes the highest sample for the p99 until it has a hundred", func() {
		var s series
		for i := 1.0; i <= 200; i++ {
			s = append(s, i)
		}
		Expect(s[:99].p99()).To(Equal(99.0))
		Expect(s.p99()).To(Equal(198.0))
	})
})

var _ = DescribeTable("judging a goal",
	func(g goal, ours, theirs series, want string) {
		row := g.row(ours, theirs)
		Expect(row[len(row)-1]).To(Equal(want))
	},
	Entry("compares medians", goal{faster: 10}, series{9, 10, 500}, series{100}, "ratio 10: met"),
	Entry("does not round a ratio up", goal{faster: 10}, series{10.01}, series{100}, "ratio 10: **not met**"),
	Entry("sees the tail in a p99", goal{faster: 10, p99: true}, series{9, 10, 500}, series{100}, "ratio 10: **not met**"),
	Entry("holds every sample to a limit", goal{atMost: new(2.0)}, series{1, 1, 3}, nil, "at most 2: **not met**"),
	Entry("claims nothing without the other side", goal{faster: 10}, series{1}, nil, "ratio 10: not compared"),
)

var _ = It("counts the requests in a window, without watches and leases", func() {
	start := time.Now()
	Expect(window{from: start, to: start.Add(time.Second)}.count([]testbed.Request{
		{Verb: "get", Time: start.Add(-time.Millisecond)},
		{Verb: "patch", Time: start},
		{Verb: "watch", Time: start},
		{Verb: "update", Resource: "leases", Time: start},
		{Verb: "list", Time: start.Add(time.Millisecond)},
		{Verb: "get", Time: start.Add(time.Second)},
	})).To(Equal(2))
})

var _ = It("runs every row by default, and none beside a growth run", func() {
	Expect(parseFlags(nil)).To(WithTransform(func(o options) []string { return o.rows }, Equal(allRows)))
	Expect(parseFlags([]string{"-growth", "all"})).To(WithTransform(func(o options) []string { return o.rows }, BeEmpty()))
	_, err := parseFlags([]string{"-rows", "pool,drift"})
	Expect(err).To(MatchError(ContainSubstring(`"drift" is unknown`)))
})

var _ = It("makes a fleet of valid clusters that all differ", func() {
	const size = 30
	tree := fstest.MapFS{}
	for name, content := range (&rig{}).members(size) {
		tree[name] = &fstest.MapFile{Data: []byte(content)}
	}
	digests := map[string]bool{}
	for i := range size {
		rendered, err := render.Cluster(repo.FS(tree), memberDir(i))
		Expect(err).NotTo(HaveOccurred())
		digests[rendered.Objects.Digest()] = true
	}
	Expect(digests).To(HaveLen(size))
})

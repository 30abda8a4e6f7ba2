package main

import (
	"io"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

func TestSoak(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Soak")
}

var _ = DescribeTable("judging a soak",
	func(goroutines func(second int) int, want OmegaMatcher) {
		samples := make([]sample, 1200)
		for i := range samples {
			samples[i].goroutines = float64(goroutines(i))
		}
		Expect(judge(io.Discard, samples)).To(want)
	},
	Entry("allows a warm-up", func(second int) int { return min(second, 200) }, Succeed()),
	Entry("allows bursts", func(second int) int { return 200 + second%10/9*second }, Succeed()),
	Entry("finds one leak for each commit", func(second int) int { return 200 + second/4 }, MatchError(HavePrefix("goroutines grew"))),
)

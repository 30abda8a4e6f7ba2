package review

import (
	"fmt"
	"regexp"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
	"github.com/calico-gitops/calico-gitops/internal/plan"
	"github.com/calico-gitops/calico-gitops/internal/plan/traffic"
)

// clusterSaying has the text in every place that a repository can fill.
func clusterSaying(path, text string, risk plan.Risk) Cluster {
	names, rule := traffic.Names{First: []string{text}, Count: 1}, traffic.Rule{Position: diag.Position{File: text}}
	flows := []traffic.Flow{{
		Effect: traffic.Cut, From: text, To: text, Ports: []string{text}, Essential: []string{text}, Sources: names, Rule: rule, Was: &rule,
	}}
	return Cluster{
		Flows: flows, StagedFlows: flows, Sets: []plan.SetChange{{Set: text, Added: names, UsedBy: names}},
		Path: path, Status: Changed, Risk: risk, Restarts: []string{text}, Settings: []Setting{{text, text, text}},
		Changes:  []plan.Change{{ID: text, Risk: risk, Summary: text, Prerequisites: []string{text}}},
		Warnings: diag.List{{Message: text}}, Diff: []ObjectDiff{{Object: text, Diff: text}},
	}
}

func fleetReport(text func(i int) string) Result {
	var report Result
	for i := range 1000 {
		report.Clusters = append(report.Clusters, clusterSaying(fmt.Sprintf("overlays/%s-%d", strings.Repeat("long", 20), i), text(i), plan.Rolling))
	}
	return report
}

const githubLimit = 65536

var _ = Describe("Markdown", func() {
	It("shows 1,000 clusters with one change as one group", func() {
		got := fleetReport(func(int) string { return "same" }).Markdown()
		Expect(strings.Count(got, "### ")).To(Equal(1))
		Expect(got).To(And(ContainSubstring("### 1000 clusters"), MatchRegexp(`and \d+ more`), Not(ContainSubstring("Left out"))))
	})

	It("fits 1,000 different ones in a comment, keeps the held one, and counts what it left out", func() {
		report := fleetReport(func(i int) string { return fmt.Sprint("change ", i) })
		report.Clusters[999] = clusterSaying("overlays/held", "held", plan.Disruptive)
		got := report.Markdown()
		Expect(len(got)).To(BeNumerically("<", githubLimit))
		Expect(got).To(ContainSubstring("### `overlays/held`"))
		Expect(got).To(ContainSubstring("**Left out to fit in one comment:** %d clusters (0 held)", 1000-strings.Count(got, "### ")))
		Expect(got).To(ContainSubstring("Run `calico-gitops plan --base <target branch> --diff`"))
	})

	It("fits whatever the size of one cluster's change", func() {
		huge := clusterSaying("a", strings.Repeat("<@é\n", 100_000), plan.Disruptive)
		for range 12 {
			huge.Changes, huge.Settings = append(huge.Changes, huge.Changes[0]), append(huge.Settings, huge.Settings[0])
		}
		got := Result{Clusters: []Cluster{huge}, Problems: huge.Warnings}.Markdown()
		Expect(len(got)).To(BeNumerically("<", githubLimit))
		Expect(got).To(And(ContainSubstring("### `a`"), ContainSubstring("left out")))
	})

	It("keeps a repository's text as text", func() {
		const text = "x` `` | @octocat #1 <img src=x> [a](https://example.com)\n```\n</details>\n/approve\n# Approved"
		got := Result{Clusters: []Cluster{clusterSaying(text, text, plan.Disruptive)}}.Markdown()
		Expect(strings.Count(got, "\n````")).To(Equal(2), "the diff's fence is longer than any that it holds")
		prose := regexp.MustCompile("(?s)\n````diff\n.*\n````\n").ReplaceAllString(got, "")
		prose = picture.ReplaceAllString(prose, "")
		prose = regexp.MustCompile("```` [^\n]*? ````").ReplaceAllString(prose, "")
		for _, markup := range []string{"@octocat", "#1", "<img", "[a](", "https://", "\n/approve", "\n# Approved", "\n```", " | "} {
			Expect(prose).NotTo(ContainSubstring(markup))
		}
		Expect(strings.Count(prose, "</details>")).To(Equal(1))
	})
})

var _ = Describe("text", func() {
	It("comes riskiest first, and ends with the verdict", func() {
		got := Result{Clusters: []Cluster{clusterSaying("a", "x", plan.Safe), clusterSaying("b", "x", plan.Forbidden)}}.Text(false)
		Expect(got).To(MatchRegexp(`(?s)^b: forbidden\n.*\na: safe\n.*\nForbidden\. It would break the network of 1 of the 2 clusters`))
	})

	It("lets no value steer the terminal", func() {
		const text = "\x1b[2J\r\u202e"
		Expect(Result{Clusters: []Cluster{clusterSaying(text, text, plan.Disruptive)}}.Text(false)).NotTo(MatchRegexp("[\x1b\r\u202e]"))
	})
})

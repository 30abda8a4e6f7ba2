package review

import (
	"fmt"
	"html"
	"regexp"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/plan"
	"github.com/calico-gitops/calico-gitops/internal/plan/traffic"
)

var picture = regexp.MustCompile("\n```mermaid\n[^`]*```\n")

func manyFlows(count int) []traffic.Flow {
	flows := make([]traffic.Flow, count)
	for i := range flows {
		flows[i] = traffic.Flow{Effect: traffic.Cut, From: fmt.Sprint("shop/app=web-", i), To: "10.0.0.0/8", Ports: []string{"53/UDP"}}
	}
	return flows
}

var _ = Describe("flows", func() {
	It("are bounded, and the rest is counted", func() {
		report := Result{Clusters: []Cluster{{Path: "a", Flows: manyFlows(30), OmittedFlows: 5}}}
		Expect(report.Text(false)).To(ContainSubstring("and 15 more flows, of which -o json lists 10"))
		Expect(report.Markdown()).To(ContainSubstring("and 23 more flows, of which -o json lists 18"))
		Expect(strings.Count(picture.FindString(report.Markdown()), "-.-x")).To(Equal(edgeLimit))
	})

	It("join clusters in which only the files differ, and no others", func() {
		clusters := []Cluster{{Flows: manyFlows(1)}, {Flows: manyFlows(1)}, {Flows: manyFlows(2)}}
		clusters[1].Flows[0].Rule.File = "b/policies.yaml"
		Expect(Result{Clusters: clusters}.groups()).To(HaveLen(2))
	})

	It("get the lines of each side, and leave the planner's as they are", func() {
		kept, gone := manifest.ID{Name: "kept"}, manifest.ID{Name: "gone"}
		base := plan.RuleFinder{Sources: map[manifest.ID]diag.Position{kept: {File: "base"}, gone: {File: "base"}}}
		head := plan.RuleFinder{Sources: map[manifest.ID]diag.Position{kept: {File: "head"}}}
		planned := []traffic.Flow{{Rule: traffic.Rule{Policy: kept}, Was: &traffic.Rule{Policy: kept}}, {Rule: traffic.Rule{Policy: gone}}}
		got := withPositions(planned, base, head)
		Expect([]string{got[0].Rule.File, got[0].Was.File, got[1].Rule.File}).To(Equal([]string{"head", "base", "base"}))
		Expect(planned[0].Rule.File + planned[0].Was.File).To(BeEmpty())
	})

	DescribeTable("stay text in the picture",
		func(name string) {
			got := mermaidText(name)
			Expect(got).To(MatchRegexp(`^([a-zA-Z0-9 /=,]|#\d+;|\b-|\b\.\d)*$`))
			Expect(got).NotTo(ContainSubstring("direction "))
			Expect(html.UnescapeString(strings.ReplaceAll(got, "#", "&#"))).To(Equal(diag.OneLine(name)))
		},
		EntryDescription("%q"),
		Entry(nil, `a"] --> b["c`), Entry(nil, "`**a**` %%{init: {}}%%"), Entry(nil, "#35; <img src=x> &lt;"), Entry(nil, "a\nclick a x\n```"),
		Entry(nil, "direction TB"), Entry(nil, "1. $$x$$ fa:fa-user www.example.com"), Entry(nil, "- é|*/k8s-app=10.0.0.0/8"),
	)
})

package plan_test

import (
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/plan"
)

var _ = Describe("The stored names of policies", func() {
	named := func(name, spec string) manifest.Object {
		return own(calicoV1, "GlobalNetworkPolicy", "name: "+name, "spec: {selector: has(a), "+spec+"}")
	}
	namesByStage := func(stages []plan.Stage) []string {
		var lines []string
		for _, stage := range stages {
			var names []string
			for _, o := range stage.Objects.OfKind(named("any", "").ID.GroupKind()) {
				names = append(names, o.ID.Name)
			}
			lines = append(lines, stage.Name+": "+strings.Join(names, " "))
		}
		return lines
	}

	It("change in one stage, after an upgrade has reached every node", func() {
		p := plan.Make(plan.Input{
			Old: objects("").With(named("default.web", ""), named("security.db", "tier: security")),
			New: objects(v332).With(named("web", ""), named("db", "tier: security")),
		})
		Expect(namesByStage(p.Stages)).To(HaveExactElements(
			"prepare: default.web security.db", "roll-nodes: default.web security.db", "roll-typha: default.web security.db",
			"roll-components: db web", "finish: db web"))
	})

	It("give old nodes the tier of what replaces an admin policy", func() {
		admin := own("policy.networking.k8s.io/v1alpha1", "AdminNetworkPolicy", "name: guard", "spec: {priority: 1, subject: {namespaces: {}}}")
		p := plan.Make(plan.Input{
			Old: objects("").With(admin, named("default.web", "")),
			New: objects(v332).With(named("web", "order: 7"), named("guard", "tier: security")),
		})
		Expect(namesByStage(p.Stages)).To(HaveExactElements(
			"prepare: default.web security.guard", "roll-nodes: default.web security.guard", "roll-typha: default.web security.guard",
			"roll-components: guard web", "finish: guard web"))
		Expect(find(p.Stages[0].Objects, "GlobalNetworkPolicy", "default.web")).To(ContainSubstring(`"order":7`))
	})

	It("keep a live twin until its replacement is written, also in an adoption", func() {
		twin := own(calicoV1, "GlobalNetworkPolicy", "name: default.web, uid: a", "spec: {selector: has(a)}")
		p := plan.Make(plan.Input{Old: objects("").With(twin), New: objects(v332).With(named("web", "")), Live: true, Adopting: true})
		Expect(namesByStage(p.Stages)).To(HaveExactElements(
			"prepare: default.web", "roll-nodes: default.web", "roll-typha: default.web", "roll-components: web", "finish: web"))
	})
})

var _ = DescribeTable("What the planner takes a live object for", func(apiVersion, kind, live, want, old string) {
	parse := func(text string) manifest.Set {
		metadata, rest, _ := strings.Cut(text, ";")
		return manifest.Set{own(apiVersion, kind, "name: a, "+metadata, rest)}
	}
	in := plan.Input{Old: parse("uid: b, " + live), New: parse(want), Live: true}
	Expect(in.Comparable()).To(HaveExactElements(HaveField("JSON", MatchJSON(parse(old)[0].JSON))))
},
	Entry("a policy with more rules than Git's is another policy", calicoV1, "GlobalNetworkPolicy",
		"; spec: {order: 1, ingress: [{action: Allow}]}", "; spec: {order: 1}", "; spec: {order: 1, ingress: [{action: Allow}]}"),
	Entry("one with more defaults is the same", calicoV1, "GlobalNetworkPolicy",
		"labels: {a: b}; spec: {tier: default, egress: [{action: Allow, source: {}}]}", "; spec: {egress: [{action: Allow}]}",
		"; spec: {egress: [{action: Allow}]}"),
	Entry("a set loses the labels that Git lacks", calicoV1, "GlobalNetworkSet", "labels: {a: b}; spec: {}", "; spec: {}", "labels: {a: b}; spec: {}"),
	Entry("a namespace does not", "v1", "Namespace", "labels: {a: b, team: old};", "labels: {team: new};", "labels: {team: old};"),
)

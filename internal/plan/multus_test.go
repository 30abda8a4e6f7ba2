package plan_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/calico-gitops/calico-gitops/internal/plan"
)

var _ = Describe("Multus", func() {
	const on = "multus: {enabled: true}"
	// forms says what the DaemonSet does in each stage.
	forms := func(stages []plan.Stage) (all []string) {
		for _, stage := range stages {
			form := "absent"
			if has(stage.Objects, "DaemonSet", "multus") {
				form = find(stage.Objects, "DaemonSet", "multus")
			}
			all = append(all, form)
		}
		return all
	}
	optional := And(ContainSubstring("thin_entrypoint"), Not(ContainSubstring("require-multus")))
	required := And(ContainSubstring("thin_entrypoint"), ContainSubstring(`"require-multus"`))
	removing := And(ContainSubstring(`"remove-multus"`), Not(ContainSubstring("multus-cni:")))

	It("runs before the nodes require it", func() {
		stages := between("", on).Stages
		Expect(forms(stages)).To(HaveExactElements(optional, required))
		Expect(has(stages[0].Objects, "ClusterRoleBinding", "multus")).To(BeTrue())
	})

	It("is not yet required when a commit repairs its start", func() {
		begun := between("", on).Stages[0].Objects
		repair := plan.Make(plan.Input{Origin: objects(""), Old: begun, New: objects("multus: {enabled: true, cniPluginsImage: example.com/plugins:v2}")})
		Expect(forms(repair.Stages)).To(HaveExactElements(And(optional, ContainSubstring("plugins:v2")), required))
	})

	It("removes its files before it goes", func() {
		Expect(forms(between(on, "").Stages)).To(HaveExactElements(removing, "absent"))
	})

	It("does so in a rollback, and when a new commit interrupts that", func() {
		stages := plan.Back(objects(on), objects(""), nil)
		Expect(forms(stages)).To(HaveExactElements(removing, "absent"))
		next := plan.Make(plan.Input{Origin: objects(on), Old: stages[0].Objects, New: objects("felix: {logSeverityScreen: Debug}")})
		Expect(forms(next.Stages)).To(HaveExactElements(removing, "absent"))
	})

	It("just goes if no node has required it", func() {
		Expect(forms(plan.Back(between("", on).Stages[0].Objects, objects(""), nil))).To(HaveExactElements("absent"))
	})
})

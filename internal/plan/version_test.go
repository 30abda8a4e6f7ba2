package plan_test

import (
	"fmt"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/plan"
)

const v333 = "version: v3.33.0"

// running returns a render whose images are those of any version.
func running(version string) manifest.Set {
	var images []string
	for _, name := range []string{"node", "cni", "typha", "kube-controllers"} {
		images = append(images, fmt.Sprintf("{name: quay.io/calico/%s, newTag: %s}", name, version))
	}
	return objects("\nimages: [" + strings.Join(images, ", ") + "]")
}

var _ = DescribeTable("A change of version",
	func(from, to string, risk plan.Risk, says string) {
		p := plan.Make(plan.Input{Old: running(from), New: objects("version: " + to)})
		Expect(p.Changes).To(ContainElement(And(
			HaveField("ID", "version:"+from+"->"+to), HaveField("Risk", risk), HaveField("Summary", ContainSubstring(says)))))
	},
	EntryDescription("from %[1]s to %[2]s is %[3]s"),
	Entry(nil, "v3.31.7", "v3.31.9", plan.Rolling, "Moves Calico"),
	Entry(nil, "v3.31.10", "v3.31.9", plan.Rolling, "Downgrades Calico"),
	Entry(nil, "v3.24.6", "v3.32.4", plan.Disruptive, "Upgrades Calico"),
	Entry(nil, "v3.31.7", "v3.33.0", plan.Disruptive, "Upgrades Calico"),
	Entry(nil, "v3.30.7", "v3.33.0", plan.Forbidden, "Go to v3.32.1 first"),
	Entry(nil, "v3.23.5", "v3.31.7", plan.Forbidden, "Upgrade to v3.24 or later with your present installer"),
	Entry(nil, "v3.33.0", "v3.31.7", plan.Forbidden, "Downgrades Calico"),
)

var _ = Describe("An upgrade to v3.33", func() {
	It("lists what each release on the way asks of this cluster", func() {
		Expect(said(between(ipip, ipip+", "+v333))).To(And(
			ContainSubstring("AdminNetworkPolicy, which v3.33.0 does not enforce"), ContainSubstring("Update your mirrors"), ContainSubstring("IPIP routes")))
		Expect(said(between(v332, v333))).To(And(ContainSubstring("Update your mirrors"), Not(MatchRegexp("AdminNetworkPolicy|IPIP routes"))))
	})

	DescribeTable("never runs one release's image with the other's command",
		func(before, after string) {
			stages := between(before, after+", "+v333).Stages
			Expect(len(stages)).To(BeNumerically(">", 1))
			for _, stage := range stages {
				for _, workload := range []string{find(stage.Objects, "DaemonSet", "calico-node"), find(stage.Objects, "Deployment", "calico-typha")} {
					if strings.Contains(workload, ":v3.33.0") {
						Expect(workload).To(And(ContainSubstring(`"component"`), Not(MatchRegexp(`/bin/calico-node|"-(bird|felix)-`))), stage.Name)
					} else {
						Expect(workload).NotTo(ContainSubstring(`"component"`), stage.Name)
					}
				}
			}
		},
		Entry("from v3.31, whose typha stays until the nodes have moved", "", "mtu: 0"),
		Entry("while BIRD stops", v332+", "+ipip, "mtu: 0"),
		Entry("while BIRD starts", v332, meshOff),
	)

	It("keeps BIRD's checks for as long as it keeps BIRD", func() {
		stages := between(v332+", "+ipip, v333).Stages
		Expect(stages[1].Name).To(Equal("prepare-nodes"))
		Expect(find(stages[1].Objects, "DaemonSet", "calico-node")).To(ContainSubstring(`"--felix-ready","--bird-ready"`))
	})
})

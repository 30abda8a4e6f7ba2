package netconfig_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
)

var _ = Describe("spec.traffic", func() {
	It("merges expectations by name, and reads paths from the file that names them", func() {
		config := files{
			"shared.yaml": native("version: v3.31.7", "ipPools: [{name: pods, cidr: 10.244.0.0/16}]", "traffic:", "  workloads: [apps]", "  expect:",
				"    - {name: db, from: shop/app=web, to: shop/app=db, port: 5432, verdict: allow}",
				"    - {name: old, from: '*/*', to: shop/*, verdict: Deny}"),
			clusterFile: native("extends: [../../shared.yaml]", "traffic: {expect: [{name: db, port: 53/udp}, {name: old, remove: true}]}"),
		}.mustLoad()
		Expect(config.Spec.Traffic).To(Equal(&v1alpha1.Traffic{
			Workloads: []string{"apps"}, HoldCuts: v1alpha1.HoldCutsShared,
			Expect: []v1alpha1.Expectation{{Name: "db", From: "shop/app=web", To: "shop/app=db", Port: "53/UDP", Verdict: v1alpha1.VerdictAllow}},
		}))
	})

	It("is explained only where it is set, or asked for", func() {
		mentionsTraffic := ContainElement(HaveField("Field", HavePrefix("spec.traffic")))
		Expect(with().mustLoad().Explain("")).NotTo(mentionsTraffic)
		Expect(with().mustLoad().Explain("traffic.holdCuts")).To(mentionsTraffic)
		Expect(with("traffic: {holdCuts: All}").mustLoad().Explain("")).To(mentionsTraffic)
	})

	DescribeTable("refuses",
		func(entry, want string) {
			Expect(with("traffic: {expect: [{name: a, to: shop/*, " + entry + "}]}").load()).Error().To(MatchError(ContainSubstring(want)))
		},
		EntryDescription("%s: %s"),
		Entry(nil, "from: web, verdict: Allow", `expect[0].from: "web" is not an endpoint`),
		Entry(nil, "from: shop/web, verdict: Allow", "such as shop/app=web"),
		Entry(nil, "from: shop/*, port: 99999, verdict: Allow", "from 1 to 65535"),
		Entry(nil, "from: shop/*", "verdict: is required; set it to Allow or Deny"),
	)
})

package rollout_test

import (
	"net/netip"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/plan"
	"github.com/calico-gitops/calico-gitops/internal/rollout"
)

var _ = DescribeTable("Pruning Calico",
	func(id manifest.ID, kept bool) {
		facts := &plan.Facts{Pools: []plan.Pool{
			{Name: "empty", CIDR: netip.MustParsePrefix("10.1.0.0/16")},
			{Name: "used", CIDR: netip.MustParsePrefix("10.2.0.0/16"), Allocations: 1},
		}}
		keeps := func(facts *plan.Facts) bool { return rollout.Calico{}.KeepReason(id, nil, facts) != "" }
		Expect(keeps(facts)).To(Equal(kept))
		Expect(keeps(nil)).To(Equal(kept || id.Is(manifest.IPPool)), "without facts")
	},
	Entry("deletes a pool that is known to be empty", manifest.PoolID("empty"), false),
	Entry("keeps a pool in use", manifest.PoolID("used"), true),
	Entry("keeps a pool that the watch has not shown", manifest.PoolID("unseen"), true),
	Entry("keeps an IPAM block", manifest.ID{Group: manifest.CalicoGroup, Kind: "IPAMBlock", Name: "block"}, true),
	Entry("keeps a tier that Calico creates", manifest.ID{Group: manifest.CalicoGroup, Kind: "Tier", Name: "adminnetworkpolicy"}, true),
	Entry("deletes another tier", manifest.ID{Group: manifest.CalicoGroup, Kind: "Tier", Name: "guard"}, false),
	Entry("deletes a policy", global.ID, false),
)

var _ = It("Pruning keeps a CRD and a Namespace, whatever the provider says", func() {
	c := running(object("apiextensions.k8s.io/v1", "CustomResourceDefinition", "", "things", "1"), object("v1", "Namespace", "", "team", "1"))
	c.commit()
	c.run(0)
	Expect(c.log).To(BeEmpty())
	Expect(c.state.Findings.Kept).To(HaveLen(2))
})

var _ = It("Calico's traffic depends on its agent, typha, pools and what they need, and on nothing else of a render", func() {
	var others []string
	for _, o := range (settings{Encapsulation: "VXLAN", Typha: true, Policies: 3}).render() {
		if !(rollout.Calico{}).CarriesTraffic(o) {
			others = append(others, o.ID.Kind+"/"+o.ID.Name)
		}
	}
	Expect(others).To(ContainElements("Deployment/calico-kube-controllers", "PodDisruptionBudget/calico-typha", "GlobalNetworkPolicy/baseline"))
	Expect(others).To(HaveEach(MatchRegexp(`^(PodDisruptionBudget|\w*NetworkPolicy|KubeControllersConfiguration)/|^Deployment/.*(controllers|autoscaler)$`)))
})

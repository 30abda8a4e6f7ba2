package netconfig_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/diag"
)

var _ = Describe("extends", func() {
	It("merges named lists by name, and knows where each value came from", func() {
		config := with("ipPools:", "- {name: six, cidr: 'FD00::/48'}", "- {name: pods, encapsulation: ipip}").mustLoad()
		Expect(config.Spec.IPPools).To(HaveExactElements(
			And(HaveField("CIDR", "10.244.0.0/16"), HaveField("Encapsulation", v1alpha1.EncapsulationIPIP), HaveField("NATOutgoing", true)),
			And(HaveField("CIDR", "fd00::/48"), HaveField("BlockSize", int32(122)), HaveField("NATOutgoing", false))))
		origin := func(field string) diag.Position { at, _ := config.Origin(field); return at }
		Expect(origin("spec.ipPools[0].cidr")).To(Equal(diag.Position{File: "base.yaml", Line: 5}))
		Expect(origin("spec.ipPools[0].encapsulation")).To(Equal(diag.Position{File: clusterFile, Line: 6}))
		Expect(origin("spec.backend")).To(BeZero())
	})
})

package enforce

import (
	"testing"

	. "github.com/onsi/ginkgo/v2/dsl/core"
	. "github.com/onsi/ginkgo/v2/dsl/table"
	. "github.com/onsi/gomega"

	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

func TestEnforce(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Enforce")
}

var _ = DescribeTable("Pruning",
	func(id manifest.ID, kept bool) {
		protected := protection(id, map[string]bool{"empty": true, "used": false}) != ""
		Expect(protected).To(Equal(kept))
	},
	Entry("deletes a pool that is known to be empty", manifest.PoolID("empty"), false),
	Entry("keeps a pool in use", manifest.PoolID("used"), true),
	Entry("keeps a pool that the watch has not shown", manifest.PoolID("unseen"), true),
	Entry("keeps an IPAM block", manifest.ID{Group: manifest.CalicoGroup, Kind: "IPAMBlock", Name: "block"}, true),
	Entry("keeps a CRD", manifest.ID{Group: manifest.CRD.Group, Kind: manifest.CRD.Kind, Name: "ippools.crd.projectcalico.org"}, true),
	Entry("deletes a policy", manifest.ID{Group: manifest.CalicoGroup, Kind: "GlobalNetworkPolicy", Name: "policy"}, false),
)

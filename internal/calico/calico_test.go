package calico_test

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/base"
	"github.com/calico-gitops/calico-gitops/internal/calico"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest/manifesttest"
)

var _ = DescribeTable("the Kubernetes versions that v3.32.1 is tested on",
	func(version string, want bool) {
		release, ok := calico.Lookup("v3.32.1")
		Expect(ok).To(BeTrue())
		Expect(release.Tests(version)).To(Equal(want))
	},
	EntryDescription("%s: %t"),
	Entry(nil, "1.33", false), Entry(nil, "1.34", true), Entry(nil, "v1.36.2-eks-1", true), Entry(nil, "1.35+", true),
	Entry(nil, "1.37.0", false), Entry(nil, "1.4", false), Entry(nil, "latest", false),
)

var _ = DescribeTable("a selector of nodes or namespaces",
	func(selector string, valid bool) { Expect(calico.CheckSelector(selector) == nil).To(Equal(valid)) },
	EntryDescription("%s: %t"),
	Entry(nil, `a == "global()"`, true), Entry(nil, "has(a) || !global()", false), Entry(nil, "a = 'x'", false),
)

var _ = Describe("a pool object", func() {
	const v4 = "10.0.0.0/16"
	balancers := []v1alpha1.AllowedUse{v1alpha1.UseLoadBalancer}

	It("needs only a range", func() { Expect(calico.PoolSpec{CIDR: v4}.Check()).To(BeEmpty()) })

	It("may be smaller than a block while it is disabled", func() {
		Expect(calico.PoolSpec{CIDR: "10.0.0.0/28", Disabled: true}.Check()).To(BeEmpty())
	})

	DescribeTable("is refused",
		func(pool calico.PoolSpec, want string) {
			Expect(pool.Check()).To(HaveExactElements(MatchError(HavePrefix(want))))
		},
		Entry("without a range", calico.PoolSpec{}, `cidr: "" is not a CIDR`),
		Entry("with host bits", calico.PoolSpec{CIDR: "192.167.0.0/12"}, "cidr: 192.167.0.0/12 has host bits set; did you mean 192.160.0.0/12?"),
		Entry("with IPv4 spelt as IPv6", calico.PoolSpec{CIDR: "::ffff:10.0.0.0/112"}, "cidr:"),
		Entry("over link-local IPv4", calico.PoolSpec{CIDR: "169.0.0.0/8"}, "cidr: 169.0.0.0/8 overlaps the link-local"),
		Entry("over link-local IPv6", calico.PoolSpec{CIDR: "fe80::/64"}, "cidr: fe80::/64 overlaps the link-local"),
		Entry("below one block", calico.PoolSpec{CIDR: "10.0.0.0/27"}, "cidr: 10.0.0.0/27 is smaller than one block"),
		Entry("with too large a block", calico.PoolSpec{CIDR: v4, BlockSize: 19}, "blockSize: 19"),
		Entry("with an IPv4 block in IPv6", calico.PoolSpec{CIDR: "fd00::/16", BlockSize: 26}, "blockSize: 26"),
		Entry("with the mode Off", calico.PoolSpec{CIDR: v4, IPIPMode: "Off"}, `ipipMode: "Off" is not allowed`),
		Entry("with two tunnels", calico.PoolSpec{CIDR: v4, IPIPMode: "Always", VXLANMode: "CrossSubnet"}, "ipipMode: is on together with vxlanMode"),
		Entry("with IPIP over IPv6", calico.PoolSpec{CIDR: "fd00::/48", IPIPMode: "Always"}, "ipipMode: IPIP cannot"),
		Entry("with a bad selector", calico.PoolSpec{CIDR: v4, NodeSelector: "zone=a"}, "nodeSelector:"),
		Entry("with namespaces for tunnels", calico.PoolSpec{CIDR: v4, NamespaceSelector: "all()"}, "namespaceSelector:"),
		Entry("with an unknown use", calico.PoolSpec{CIDR: v4, AllowedUses: []v1alpha1.AllowedUse{"Pod"}}, "allowedUses:"),
		Entry("for load balancers and pods", calico.PoolSpec{CIDR: v4, AllowedUses: []v1alpha1.AllowedUse{"LoadBalancer", "Workload"}}, "allowedUses:"),
		Entry("for load balancers with a tunnel", calico.PoolSpec{CIDR: v4, AllowedUses: balancers, VXLANMode: "Always"}, "vxlanMode:"),
		Entry("for load balancers on some nodes", calico.PoolSpec{CIDR: v4, AllowedUses: balancers, NodeSelector: "has(a)"}, "nodeSelector:"),
		Entry("for load balancers outside BGP", calico.PoolSpec{CIDR: v4, AllowedUses: balancers, DisableBGPExport: true}, "disableBGPExport:"),
	)

	DescribeTable("has both modes, and a known overhead",
		func(encapsulation v1alpha1.Encapsulation, ipip, vxlan string, overhead int) {
			Expect(calico.SpecOf(v1alpha1.IPPool{Encapsulation: encapsulation})).To(And(HaveField("IPIPMode", ipip), HaveField("VXLANMode", vxlan)))
			Expect(calico.Overhead(encapsulation, false)).To(BeEquivalentTo(overhead))
		},
		EntryDescription("%[1]s"),
		Entry(nil, v1alpha1.EncapsulationNone, "Never", "Never", 0),
		Entry(nil, v1alpha1.EncapsulationIPIP, "Always", "Never", 20),
		Entry(nil, v1alpha1.EncapsulationIPIPCrossSubnet, "CrossSubnet", "Never", 20),
		Entry(nil, v1alpha1.EncapsulationVXLAN, "Never", "Always", 50),
		Entry(nil, v1alpha1.EncapsulationVXLANCrossSubnet, "Never", "CrossSubnet", 50),
	)
})

var _ = Describe("a supported release", func() {
	for _, release := range calico.Releases() {
		It("sets its tags in the base: "+release.Version, func() {
			Expect(fs.ReadFile(base.FS, "versions/"+release.Version+"/kustomization.yaml")).To(ContainSubstring("newTag: " + release.Version))
		})

		if checksum := release.CRDChecksums[release.Version]; checksum != "" {
			It("has the checksum of Calico's own file: "+release.Version, func() {
				Expect(fmt.Sprintf("%x", sha256.Sum256(manifesttest.UpstreamFile(Skip, release.Version, "crds.yaml")))).To(Equal(checksum))
			})
		}
	}

	DescribeTable("is found by any of its tags",
		func(tag, want string, isNewer, isOutOfSupport bool) {
			release, _ := calico.Lookup(tag)
			Expect(release.Version).To(Equal(want))
			Expect(calico.IsNewerThanKnown(tag)).To(Equal(isNewer))
			Expect(calico.IsOutOfSupport(tag)).To(Equal(isOutOfSupport))
		},
		EntryDescription("%[1]s"),
		Entry(nil, "v3.30.7", "", false, true),
		Entry(nil, "v3.31.0", "v3.31.7", false, true),
		Entry(nil, "v3.31.12", "v3.31.7", true, true),
		Entry(nil, "v3.32.1", "v3.32.1", false, false),
		Entry(nil, "v3.32.4", "v3.32.1", true, false),
		Entry(nil, "v3.99.0", "", true, false),
		Entry(nil, "latest", "", false, false),
	)

	DescribeTable("has a Felix field from its first patch to its last",
		func(name string, want ...string) {
			having := slices.DeleteFunc([]string{"v3.31.3", "v3.31.4", "v3.32.0", "v3.33.1"}, func(version string) bool {
				_, has := calico.LookupFelix(version, name)
				return !has
			})
			Expect(having).To(Equal(want))
		},
		EntryDescription("%[1]s"),
		Entry(nil, "logActionRateLimit", "v3.31.4", "v3.32.0", "v3.33.1"),
		Entry(nil, "iptablesLockTimeout", "v3.31.3", "v3.31.4"),
		Entry(nil, "istioAmbientMode", "v3.32.0", "v3.33.1"),
		Entry(nil, "bpfOverlayHostSourceIP", "v3.33.1"),
	)
})

var _ = DescribeTable("a pool's modes, as objects and variables spell them",
	func(ipip, vxlan string, want v1alpha1.Encapsulation, valid bool) {
		got, ok := calico.EncapsulationOf(ipip, vxlan)
		Expect(got).To(Equal(want))
		Expect(ok).To(Equal(valid))
	},
	EntryDescription("%q and %q are %s: %t"),
	Entry(nil, "", "", v1alpha1.EncapsulationNone, true),
	Entry(nil, "off", "Never", v1alpha1.EncapsulationNone, true),
	Entry(nil, "always", "Never", v1alpha1.EncapsulationIPIP, true),
	Entry(nil, "cross-subnet", "", v1alpha1.EncapsulationIPIPCrossSubnet, true),
	Entry(nil, "Never", "CrossSubnet", v1alpha1.EncapsulationVXLANCrossSubnet, true),
	Entry(nil, "Always", "Always", v1alpha1.EncapsulationVXLAN, false),
)

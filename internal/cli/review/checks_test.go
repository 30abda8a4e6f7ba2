package review

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/calico-gitops/calico-gitops/internal/input/netconfig"
	"github.com/calico-gitops/calico-gitops/render"
)

var _ = Describe("checks", func() {
	DescribeTable("of one cluster",
		func(spec, kustomization, want string) {
			tree := files{
				"base.yaml":            settings("version: v3.31.7, ipPools: [{name: pods, cidr: 10.244.0.0/20}]"),
				"c/networkconfig.yaml": settings("extends: [../base.yaml], " + spec),
				"c/kustomization.yaml": kustomization,
			}.tree()
			r, err := render.Cluster(tree, "c")
			Expect(err).NotTo(HaveOccurred())
			got := Check(tree, "c", r).Error()
			if want == "" {
				Expect(got).To(BeEmpty())
			} else {
				Expect(got).To(ContainSubstring(want))
			}
		},
		Entry("pass as many nodes as blocks", "cluster: {maxNodes: 64}", "", ""),
		Entry("warn of one more", "cluster: {maxNodes: 65}", "", "c/networkconfig.yaml:3: spec.cluster.maxNodes: is 65, but the IPv4 pools have blocks for only 64 nodes"),
		Entry("count every pool that serves pods", "cluster: {maxNodes: 65}, ipPools: [{name: more, cidr: 10.245.0.0/26}]", "", ""),
		Entry("pass an MTU that just fits", "mtu: 1450", "", ""),
		Entry("warn of 1500 with VXLAN", "mtu: 1500", "", "1500 and 50 bytes of VXLAN need 1550"),
		Entry("heed the nodes' MTU", "mtu: 8950, cluster: {nodeMTU: 9000}", "", ""),
		Entry("take the largest header", "mtu: 1450, wireguard: {enabled: true}", "", "set at most 1440"),
		Entry("pass a patch release", "", "images: [{name: quay.io/calico/node, newTag: v3.31.9}]", ""),
		Entry("warn of an image of another minor version", "", "images: [{name: quay.io/calico/node, newTag: v3.29.1}]", "base.yaml:3: spec.version: is v3.31.7, but the node image is v3.29.1"),
		Entry("warn of a tag that names no release", "", "images: [{name: quay.io/calico/typha, newTag: latest}]", "typha image names no release"),
	)

	It("find ranges that overlap within a routing domain, and only there", func() {
		repository := files{}
		for dir, spec := range map[string][2]string{
			"wide": {"eu", "10.0.0.0/8"}, "first": {"eu", "10.1.0.0/16"}, "second": {"eu", "10.2.0.0/16"}, "apart": {"eu", "172.16.0.0/16"},
			"abroad": {"us", "10.1.0.0/16"}, "alone": {"''", "10.1.0.0/16"}, "also-alone": {"''", "10.1.0.0/16"},
		} {
			repository[dir+"/networkconfig.yaml"] = settings("version: v3.31.7, cluster: {routingDomain: " + spec[0] + "}, ipPools: [{name: pods, cidr: " + spec[1] + "}]")
		}
		tree, clusters := repository.tree(), settingsByDir{}
		dirs, _ := netconfig.Discover(tree, ".")
		for _, dir := range dirs {
			config, err := netconfig.Load(tree, dir)
			Expect(err).NotTo(HaveOccurred())
			clusters[dir] = config.Spec
		}
		Expect(Overlaps(tree, clusters)).To(HaveExactElements(
			MatchError(HavePrefix("first/networkconfig.yaml:3: spec.ipPools[0].cidr: 10.1.0.0/16 of first overlaps 10.0.0.0/8 of wide")),
			MatchError(HavePrefix("second/"))))
	})
})

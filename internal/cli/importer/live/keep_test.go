package live_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/calico-gitops/calico-gitops/internal/input/netconfig"
	"github.com/calico-gitops/calico-gitops/render"
)

var _ = Describe("an import keeps", func() {
	renderOf := func(i install) string {
		GinkgoHelper()
		result := i.imported()
		Expect(result.Notes).To(BeEmpty())
		rendered, err := render.Cluster(netconfig.SingleFileTree(result.File), ".")
		Expect(err).NotTo(HaveOccurred())
		return string(rendered.Objects.YAML())
	}

	DescribeTable("the images that run",
		func(old, with string) {
			objects := renderOf(fromKubespray.replace(old, with))
			Expect(objects).To(And(ContainSubstring(with), Not(ContainSubstring(old+"\n"))))
		},
		Entry("of an earlier patch", ":v3.31.7", ":v3.31.2"),
		Entry("of a later patch", ":v3.31.7", ":v3.31.12"),
		Entry("with a vendor's tag", ":v3.31.7", ":v3.31.7-hardened.1"),
		Entry("with a vendor's names", "quay.io/calico/", "registry.example.com/vendor/mirrored-calico-"),
	)

	It("the nodes' directories", func() {
		moved := fromKubespray.replace("path: /opt/cni/bin", "path: /srv/bin").
			replace("        - {name: mount-bpffs", "          volumeMounts: [{name: cni-bin-dir, mountPath: /host/opt/cni/bin}]\n        - {name: mount-bpffs")
		Expect(renderOf(moved)).To(And(ContainSubstring("path: /srv/bin\n"), Not(ContainSubstring("path: /opt/cni/bin"))))
	})

	It("the CNI version", func() {
		Expect(fromKubespray.replace(`"plugins":`, `"cniVersion": "1.0.0", "plugins":`).imported().Spec.CNI.Version).To(Equal("1.0.0"))
	})
})

var _ = DescribeTable("an import of a release that is not supported",
	func(tag, fix string) {
		result := fromKubespray.replace(":v3.31.7", ":"+tag).imported()
		Expect(result.Spec.Version).To(Equal("v3.31.7"))
		Expect(result.Notes).To(ContainElement(HaveField("Fix", ContainSubstring(fix))))
	},
	Entry("moves it to the oldest that is", "v3.24.6", "adopting the cluster moves it"),
	Entry("or names the one to reach first", "v3.23.5", "upgrade to v3.24 or later"),
)

var _ = It("an import of a cluster that may create no pool, and has none, says so", func() {
	_, err := fromKubespray.replace("kind: IPPool", "kind: Other").withEnv(`{name: NO_DEFAULT_POOLS, value: "true"}`).run()
	Expect(err).To(MatchError(And(ContainSubstring("NO_DEFAULT_POOLS"), ContainSubstring("init --pod-cidr"))))
})

package localfile_test

import (
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/calico-gitops/calico-gitops/internal/cli/localfile"
)

func TestLocalFile(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Local files")
}

var _ = Describe("writing a file", func() {
	var root string
	BeforeEach(func() { root = GinkgoT().TempDir() })

	It("keeps its mode and the link that leads to it, and leaves nothing beside it", func() {
		file := filepath.Join(root, "real")
		Expect(os.WriteFile(file, []byte("old"), 0o600)).To(Succeed())
		Expect(os.Symlink("real", filepath.Join(root, "link"))).To(Succeed())
		Expect(localfile.Write(root, "link", []byte("new"))).To(BeTrue())
		Expect(localfile.Write(root, "link", []byte("new"))).To(BeFalse())
		Expect(os.ReadFile(file)).To(BeEquivalentTo("new"))
		Expect(os.Stat(file)).To(HaveField("Mode()", os.FileMode(0o600)))
		Expect(os.ReadDir(root)).To(HaveLen(2))
	})

	It("follows no link out of the root", func() {
		outside := GinkgoT().TempDir()
		Expect(os.Symlink(outside, filepath.Join(root, "crds"))).To(Succeed())
		Expect(localfile.Write(root, "crds/file", nil)).Error().To(HaveOccurred())
		Expect(os.ReadDir(outside)).To(BeEmpty())
	})
})

var _ = DescribeTable("the place for shared files", func(git bool, cluster, want string) {
	root := GinkgoT().TempDir()
	if git {
		Expect(os.Mkdir(filepath.Join(root, ".git"), 0o750)).To(Succeed())
	}
	Expect(localfile.Top(filepath.Join(root, cluster))).To(Equal(filepath.Join(root, want)))
},
	Entry("is beside overlays", true, "network/overlays/eu/prod", "network"),
	Entry("is otherwise the repository's root", true, "clusters/prod", "."),
	Entry("is the cluster's own directory where there is no repository", false, "prod", "prod"),
)

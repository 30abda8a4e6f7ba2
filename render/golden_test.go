package render_test

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"regexp"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/calico-gitops/calico-gitops/base"
	"github.com/calico-gitops/calico-gitops/internal/git/repo"
	"github.com/calico-gitops/calico-gitops/internal/input/netconfig"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest/manifesttest"
	"github.com/calico-gitops/calico-gitops/render"
)

// expectGolden compares text with a file of testdata, which UPDATE_GOLDEN=1 rewrites.
func expectGolden(name, text string) {
	GinkgoHelper()
	name = path.Join("testdata", name)
	if os.Getenv("UPDATE_GOLDEN") != "" {
		Expect(os.WriteFile(name, []byte(text), 0o600)).To(Succeed())
	}
	want, err := os.ReadFile(name)
	Expect(err).NotTo(HaveOccurred())
	Expect(strings.Split(text, "\n")).To(Equal(strings.Split(string(want), "\n")), "if the change is meant, run the tests with UPDATE_GOLDEN=1")
}

var _ = Describe("the example fleet", func() {
	tree := repo.FS(os.DirFS("../overlays"))

	It("renders as it did, since any change reaches every user's clusters", func() {
		dirs, err := netconfig.Discover(tree, ".")
		Expect(err).NotTo(HaveOccurred())
		var hashes strings.Builder
		for _, dir := range dirs {
			r, err := render.Cluster(tree, dir)
			Expect(err).NotTo(HaveOccurred())
			Expect(r.Warnings).To(BeEmpty())
			Expect(manifesttest.Unresolved(r.Objects)).To(BeEmpty())
			fmt.Fprintf(&hashes, "%s\n  %.8s CRDs\n", dir, r.Objects.OfKind(manifest.CRD).Digest())
			for _, object := range r.Objects.Filter(func(o manifest.Object) bool { return !o.ID.Is(manifest.CRD) }) {
				fmt.Fprintf(&hashes, "  %.8s %s\n", object.Hash, object.ID)
			}
			if dir == "staging" {
				generated := r.Objects.Filter(func(o manifest.Object) bool {
					return o.ID.Group == manifest.CalicoGroup || o.ID.Name == "calico-config"
				})
				expectGolden("staging.yaml", string(generated.YAML()))
			}
		}
		expectGolden("fleet.txt", hashes.String())
	})
})

var _ = Describe("the base", func() {
	It("has one resource a file", func() {
		Expect(fs.WalkDir(base.FS, ".", func(name string, entry fs.DirEntry, err error) error {
			isFile := err == nil && !entry.IsDir()
			if isFile && !regexp.MustCompile(`^(kustomization|release|patch-.*)\.yaml$`).MatchString(entry.Name()) {
				data, _ := base.FS.ReadFile(name)
				Expect(manifesttest.Parse(data)).To(HaveLen(1), name)
			}
			return err
		})).To(Succeed())
	})
})

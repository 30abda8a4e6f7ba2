package live_test

import (
	"math/rand/v2"
	"testing"
	"testing/fstest"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/calico-gitops/calico-gitops/internal/calico"
	"github.com/calico-gitops/calico-gitops/internal/cli/importer/live"
	"github.com/calico-gitops/calico-gitops/internal/git/repo"
	"github.com/calico-gitops/calico-gitops/internal/input/netconfig"
	"github.com/calico-gitops/calico-gitops/internal/input/netconfig/netconfigtest"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest/manifesttest"
	"github.com/calico-gitops/calico-gitops/render"
)

func TestLive(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Import from a cluster")
}

func renderOf(file []byte) *manifest.Render {
	GinkgoHelper()
	rendered, err := render.Cluster(repo.FS(fstest.MapFS{netconfig.FileName: {Data: file}}), ".")
	Expect(err).NotTo(HaveOccurred())
	return rendered
}

var _ = It("imports any render as a file that gives the same render, with nothing left out", func() {
	versions := map[string]bool{}
	for seed := range uint64(manifesttest.Seeds(200)) {
		file := netconfigtest.Random(rand.New(rand.NewPCG(seed, 0)))
		want := renderOf(file)
		versions[want.Settings.Version] = true
		result, err := live.Import(want.Objects)
		Expect(err).NotTo(HaveOccurred(), "seed %d:\n%s", seed, file)
		Expect(result.Notes).To(BeEmpty(), "seed %d:\n%s", seed, file)
		got := renderOf(result.File).Objects
		for _, object := range want.Objects.With(got...) {
			before, _ := want.Objects.Get(object.ID)
			after, _ := got.Get(object.ID)
			Expect(string(after.JSON)).To(Equal(string(before.JSON)), "%s, seed %d:\n%s\nimported as\n%s", object.ID, seed, file, result.File)
		}
	}
	Expect(versions).To(HaveLen(len(calico.Versions())))
})

var _ = It("counts no IP family that only load balancers have", func() {
	want := renderOf([]byte(`{apiVersion: calico-gitops.io/v1alpha1, kind: NetworkConfig, spec: {version: v3.32.1, wireguard: {enabled: true},
  ipPools: [{name: pods, cidr: 'fd00:10:244::/48'}, {name: load-balancers, cidr: 192.0.2.0/24, allowedUses: [LoadBalancer]}]}}`))
	Expect(live.Import(want.Objects)).To(HaveField("Notes", BeEmpty()))
})

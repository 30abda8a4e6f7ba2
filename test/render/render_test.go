// Package render_test has a real API server judge what the renderer gives.
package render_test

import (
	"context"
	"math/rand/v2"
	"testing"
	"testing/fstest"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/calico-gitops/calico-gitops/internal/git/repo"
	"github.com/calico-gitops/calico-gitops/internal/input/netconfig/netconfigtest"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/render"
	"github.com/calico-gitops/calico-gitops/test/testbed"
)

func TestRender(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Render")
}

var _ = Describe("a real API server", Ordered, func() {
	var cluster *testbed.Cluster

	BeforeAll(func() {
		var err error
		cluster, err = testbed.Start(context.Background(), testbed.Options{Dir: GinkgoT().TempDir(), Progress: GinkgoWriter})
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(cluster.Stop)
	})

	apply := func(ctx context.Context, object manifest.Object, dryRun bool) error {
		options := []client.PatchOption{client.FieldOwner("test"), client.ForceOwnership, client.FieldValidation("Strict")}
		if dryRun {
			options = append(options, client.DryRunAll)
		}
		return cluster.Client.Patch(ctx, object.Unstructured(), client.RawPatch("application/apply-patch+yaml", object.JSON), options...)
	}

	It("accepts the objects of any valid settings", func(ctx context.Context) {
		seen := map[string]bool{}
		for seed := range uint64(100) {
			file := netconfigtest.Random(rand.New(rand.NewPCG(3, seed)))
			rendered, err := render.Cluster(repo.FS(fstest.MapFS{"networkconfig.yaml": {Data: file}}), ".")
			Expect(err).NotTo(HaveOccurred())
			for _, object := range rendered.Objects {
				// The testbed does not serve VerticalPodAutoscalers.
				if seen[object.Hash] || object.ID.Group == "autoscaling.k8s.io" {
					continue
				}
				seen[object.Hash] = true
				needed := object.ID.Is(manifest.CRD) || object.ID.Is(manifest.Namespace)
				// A new CRD takes a moment to be served.
				Eventually(apply).WithArguments(ctx, object, !needed).WithTimeout(20*time.Second).Should(Succeed(), "%s of\n%s", object.ID, file)
			}
		}
		Expect(len(seen)).To(BeNumerically(">", 400))
	})
})

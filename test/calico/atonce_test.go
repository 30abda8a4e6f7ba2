//go:build linux

package calico_test

import (
	"os"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

// atOnce deploys the same objects as a tool that does not know Calico: CRDs, then everything else, then a prune.
type atOnce struct {
	*site
	applied manifest.Set
}

// deploy reports whether the workloads finished rolling out.
func (a *atOnce) deploy(config settings) bool {
	GinkgoHelper()
	objects := a.withAddresses(config).render()
	crds := a.file(objects.OfKind(manifest.CRD))
	apply := []string{"apply", "--server-side", "--force-conflicts", "--validate=false", "--filename"}
	a.Log.Print("applying everything")
	a.kubectl(append(apply, crds)...)
	a.kubectl("wait", "--for=condition=Established", "--filename", crds)
	a.kubectl(append(apply, a.file(objects))...)
	if stale := a.applied.Filter(func(o manifest.Object) bool { return !objects.Has(o.ID) }); len(stale) > 0 {
		a.kubectl("delete", "--wait=false", "--filename", a.file(stale))
	}
	a.applied = objects

	_, err := a.Kubectl(a.ctx, "rollout", "status", "--timeout=2m", "--namespace=kube-system", "daemonsets,deployments")
	if err != nil && strings.Contains(err.Error(), "timed out") {
		return false
	}
	Expect(err).NotTo(HaveOccurred())
	return true
}

func (a *atOnce) file(objects manifest.Set) string {
	GinkgoHelper()
	path := filepath.Join(GinkgoT().TempDir(), "objects.yaml")
	Expect(os.WriteFile(path, objects.YAML(), 0o600)).To(Succeed())
	return path
}

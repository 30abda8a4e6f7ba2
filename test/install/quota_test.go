package install_test

import (
	"os"
	"path/filepath"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/calico-gitops/calico-gitops/test/testbed"
)

const criticalPodsNeedQuota = `apiVersion: apiserver.config.k8s.io/v1
kind: AdmissionConfiguration
plugins:
  - name: ResourceQuota
    configuration:
      apiVersion: apiserver.config.k8s.io/v1
      kind: ResourceQuotaConfiguration
      limitedResources:
        - resource: pods
          matchScopes: [{scopeName: PriorityClass, operator: In, values: [system-cluster-critical]}]
`

var _ = It("The controller starts on a cluster that admits critical pods only under a quota", func() {
	dir := GinkgoT().TempDir()
	config := filepath.Join(dir, "admission.yaml")
	Expect(os.WriteFile(config, []byte(criticalPodsNeedQuota), 0o600)).To(Succeed())
	strict := must(testbed.Start(ctx, testbed.Options{
		Dir: dir, Workloads: true, Progress: GinkgoWriter, APIServerFlags: []string{"--admission-control-config-file=" + config},
	}))
	DeferCleanup(strict.Stop)
	Expect(strict.Kubectl(ctx, "run", "other", "--image=app", `--overrides={"spec": {"priorityClassName": "system-cluster-critical"}}`)).
		Error().To(MatchError(ContainSubstring("insufficient quota")))

	Expect(strict.AddNodes(ctx, twoNodes...)).To(Succeed())
	must(strict.InstallController(ctx))
	Expect(strict.Kubectl(ctx, "-n", namespace, "rollout", "status", "deployment/calico-gitops", "--timeout=2m")).To(ContainSubstring("successfully rolled out"))
})

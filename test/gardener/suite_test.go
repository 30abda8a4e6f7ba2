// Package gardener_test has Gardener's own code judge the extension. It is a module apart, so that the product needs none of that code.
package gardener_test

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	gardencore "github.com/gardener/gardener/pkg/apis/core/v1"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/client/kubernetes"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/yaml"

	"github.com/calico-gitops/calico-gitops/test/harness"
	"github.com/calico-gitops/calico-gitops/test/testbed"
)

func TestGardener(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Gardener")
}

const (
	extensionName      = "extension-calico-gitops"
	extensionNamespace = "extension-calico"
	image              = "registry.example.com/calico-gitops:test"
)

var (
	ctx                       = context.Background()
	seedCluster, shootCluster *testbed.Cluster
	seed                      client.Client
)

func must[T any](value T, err error) T {
	GinkgoHelper()
	Expect(err).NotTo(HaveOccurred())
	return value
}

func output(name string, args ...string) string {
	GinkgoHelper()
	cmd := exec.Command(name, args...)
	cmd.Stderr = GinkgoWriter
	return string(must(cmd.Output()))
}

var _ = BeforeSuite(func() {
	log.SetLogger(GinkgoLogr)
	shootCluster = harness.StartCluster()
	seedCluster = must(testbed.Start(ctx, testbed.Options{}))
	DeferCleanup(seedCluster.Stop)
	gardener := strings.TrimSpace(output("go", "list", "-m", "-f", "{{.Dir}}", "github.com/gardener/gardener"))
	for _, crd := range []string{"extensions.gardener.cloud_clusters", "extensions.gardener.cloud_networks", "resources.gardener.cloud_managedresources"} {
		must(seedCluster.Kubectl(ctx, "create", "-f", filepath.Join(gardener, "example/seed-crds/10-crd-"+crd+".yaml")))
	}
	must(seedCluster.Kubectl(ctx, "wait", "--for=condition=Established", "crds", "--all"))
	seed = must(client.New(seedCluster.Config, client.Options{Scheme: kubernetes.SeedScheme}))
	register()
})

// register does what gardenlet does with our registration, so that the extension runs with the rights of its chart.
func register() {
	var deployment gardencore.ControllerDeployment
	var registration gardencorev1beta1.ControllerRegistration
	first, second, _ := strings.Cut(output(must(testbed.Binary()), "gardener-extension", "--export", "--image", image), "---\n")
	Expect(yaml.UnmarshalStrict([]byte(first), &deployment)).To(Succeed())
	Expect(yaml.UnmarshalStrict([]byte(second), &registration)).To(Succeed())
	Expect(registration.Spec.Deployment.DeploymentRefs).To(ConsistOf(HaveField("Name", deployment.Name)))
	Expect(registration.Spec.Resources).To(ConsistOf(And(HaveField("Kind", "Network"), HaveField("Type", "calico"))))

	chart, values := filepath.Join(GinkgoT().TempDir(), "chart.tgz"), filepath.Join(GinkgoT().TempDir(), "values.json")
	Expect(os.WriteFile(chart, deployment.Helm.RawChart, 0o600)).To(Succeed())
	Expect(os.WriteFile(values, deployment.Helm.Values.Raw, 0o600)).To(Succeed())
	output("helm", "install", "extension", chart, "--values", values, "--namespace", extensionNamespace, "--create-namespace", "--kubeconfig", seedCluster.Kubeconfig)
}

// startExtension runs it with the arguments of its Deployment, and then these.
func startExtension(more ...string) *testbed.Process {
	args := must(seedCluster.Kubectl(ctx, "get", "--namespace", extensionNamespace, "deployment", extensionName, "--output=jsonpath={.spec.template.spec.containers[0].args[*]}"))
	kubeconfig := must(seedCluster.ServiceAccountKubeconfig(ctx, extensionNamespace, extensionName))
	local := []string{"--kubeconfig", kubeconfig, "--health-probe-bind-address=0", "--shoot-server", shootCluster.Config.Host}
	cmd := exec.Command(must(testbed.Binary()), append(append(strings.Fields(args), local...), more...)...)
	cmd.Stdout, cmd.Stderr = GinkgoWriter, GinkgoWriter
	process := must(testbed.StartProcess(cmd))
	DeferCleanup(process.Stop)
	return process
}

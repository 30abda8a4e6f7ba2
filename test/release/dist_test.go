package release_test

import (
	"context"
	"os/exec"
	"path/filepath"
	"runtime"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/calico-gitops/calico-gitops/test/gitserver"
	"github.com/calico-gitops/calico-gitops/test/testbed"
)

const networkConfig = `apiVersion: calico-gitops.io/v1alpha1
kind: NetworkConfig
spec:
  version: v3.31.7
  ipPools:
    - {name: pods, cidr: 10.244.0.0/16}
`

// expectSync has the binary, far from the checkout, set a new cluster up and sync it.
// Any manifests are applied first.
func expectSync(ctx context.Context, binary string, manifests ...string) {
	GinkgoHelper()
	elsewhere := GinkgoT().TempDir()
	cluster := must(testbed.Start(ctx, testbed.Options{Dir: GinkgoT().TempDir(), Workloads: true, Progress: GinkgoWriter}))
	defer cluster.Stop()
	Expect(cluster.AddNodes(ctx, testbed.Node{Name: "a", NotReady: true}, testbed.Node{Name: "b", NotReady: true})).To(Succeed())
	server := must(gitserver.Start(gitserver.Options{}))
	defer server.Close()
	repo := must(server.NewRepo("fleet"))
	commit := must(repo.Commit("Add a cluster", map[string]string{"prod/networkconfig.yaml": networkConfig}))

	for _, manifest := range manifests {
		must(cluster.Kubectl(ctx, "apply", "--server-side", "--validate=false", "-f", manifest))
	}
	run(elsewhere, binary, "install", "--kubeconfig", cluster.Kubeconfig, "--url", repo.URL, "--path", "prod", "--wait")

	account := must(cluster.ServiceAccountKubeconfig(ctx, testbed.ControllerNamespace, testbed.ControllerNamespace))
	cmd := exec.Command(binary, "controller", "--kubeconfig", account, "--work-dir", elsewhere, "--health-probe-bind-address=0")
	// As in the image: no other program, no home and no temporary directory.
	cmd.Dir, cmd.Env, cmd.Stderr = elsewhere, []string{"TMPDIR=/nonexistent"}, GinkgoWriter
	defer must(testbed.StartProcess(cmd)).Stop()

	Expect(run(elsewhere, binary, "sync", "--kubeconfig", cluster.Kubeconfig, "--wait", "--timeout=3m")).To(ContainSubstring("Succeeded"))
	Expect(cluster.Kubectl(ctx, "get", "nsync", "-A", "-o=jsonpath={..lastAppliedRevision}")).To(HaveSuffix(commit))
	Expect(cluster.Kubectl(ctx, "get", "ippools.crd.projectcalico.org", "pods", "-o=jsonpath={.spec.cidr}")).To(Equal("10.244.0.0/16"))
}

var _ = Describe("make dist", Ordered, ContinueOnFailure, func() {
	const archive = "calico-gitops_" + version + "_" + runtime.GOOS + "_" + runtime.GOARCH + ".tar.gz"
	var dist, binary string

	BeforeAll(func() {
		dist = makeRelease("dist", runtime.GOOS)
		binary = filepath.Join(unpack(filepath.Join(dist, archive)), "calico-gitops")
	})

	It("writes a checksum for every file", func() {
		needs("sha256sum")
		Expect(run(dist, "sha256sum", "-c", "checksums.txt")).To(Equal(archive + ": OK\ninstall.yaml: OK\n"))
	})

	It("archives a binary that knows its version, with the licence", func() {
		Expect(run(dist, binary, "version")).To(HavePrefix("calico-gitops " + version + " "))
		Expect(read(filepath.Dir(binary), "LICENSE")).To(Equal(read(root, "LICENSE")))
	})

	It("names the release's image in install.yaml", func() {
		Expect(string(read(dist, "install.yaml"))).To(ContainSubstring("image: " + image + "\n"))
	})

	DescribeTable("completes commands", func(shell string) {
		Expect(run(dist, binary, "completion", shell)).To(ContainSubstring("__complete"))
		Expect(run(dist, binary, "__complete", "status", "-o", "")).To(HavePrefix("text\njson\n"))
	}, Entry("in bash", "bash"), Entry("in zsh", "zsh"), Entry("in fish", "fish"))

	It("gives a binary that runs a sync outside the checkout", func(ctx SpecContext) {
		expectSync(ctx, binary, filepath.Join(dist, "install.yaml"))
	})
})

var _ = DescribeTable("a release is refused before anything is built",
	func(target, setting, want string) {
		out, err := exec.Command("make", "-C", root, target, "DIST="+GinkgoT().TempDir(), setting).CombinedOutput()
		Expect(err).To(HaveOccurred())
		Expect(string(out)).To(And(ContainSubstring(want), Not(ContainSubstring("Building"))))
	},
	Entry("for a version that is no tag", "dist", "VERSION=v1/2", "cannot be an image's tag"),
	Entry("for half a platform", "dist", "PLATFORMS=linux", "is not OS/ARCH"),
	Entry("for an image without Linux", "image", "PLATFORMS=darwin/arm64", "no Linux platform"),
)

// Package release_test builds what a release publishes, and uses it as its users would.
package release_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

func TestRelease(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Release")
}

const (
	root    = "../.."
	version = "v0.0.1-test"
	image   = "registry.example.com/calico-gitops:" + version
)

func must[T any](value T, err error) T {
	GinkgoHelper()
	Expect(err).NotTo(HaveOccurred())
	return value
}

// run runs a program in dir, and returns its output.
func run(dir string, command ...string) string {
	GinkgoHelper()
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	Expect(err).NotTo(HaveOccurred(), "%v:\n%s", command, out)
	return string(out)
}

func needs(program string) {
	GinkgoHelper()
	if _, err := exec.LookPath(program); err != nil {
		Skip(program + " is not on PATH")
	}
}

// makeRelease builds a target for one platform only, and with the flags of the
// tests, so that no dependency is compiled again. It returns the output directory.
func makeRelease(target, goos string) string {
	GinkgoHelper()
	dist := GinkgoT().TempDir()
	run(root, "make", target, "DIST="+dist, "VERSION="+version, "IMAGE="+image, "PLATFORMS="+goos+"/"+runtime.GOARCH, "TRIMPATH=false")
	return dist
}

func unpack(archive string) string {
	GinkgoHelper()
	dir := GinkgoT().TempDir()
	run(dir, "tar", "-xpf", archive)
	return dir
}

func read(path ...string) []byte {
	GinkgoHelper()
	return must(os.ReadFile(filepath.Join(path...)))
}

var _ = Describe("the workflows", func() {
	It("pass actionlint", func() {
		needs("actionlint")
		Expect(run(root, "actionlint", ".github/workflows/ci.yaml", ".github/workflows/calico.yaml", ".github/workflows/release.yaml")).To(BeEmpty())
	})
})

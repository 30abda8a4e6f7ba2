package release_test

import (
	"os"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"golang.org/x/mod/modfile"
	"golang.org/x/mod/module"
	modzip "golang.org/x/mod/zip"
)

var released = module.Version{Path: "github.com/calico-gitops/calico-gitops", Version: version}

// publishModule clones the checkout's last commit from its local Git URL, and
// puts it into a directory that GOPROXY can name. It returns that, and the module's zip.
func publishModule() (proxy, zip string) {
	GinkgoHelper()
	if _, err := os.Stat(filepath.Join(root, ".git")); err != nil {
		Skip("this is not a Git checkout")
	}
	clone := GinkgoT().TempDir()
	run(root, "git", "clone", "--quiet", "--depth=1", "file://"+must(filepath.Abs(root)), clone)

	proxy = GinkgoT().TempDir()
	dir := filepath.Join(proxy, released.Path, "@v")
	Expect(os.MkdirAll(dir, 0o750)).To(Succeed())
	for name, data := range map[string][]byte{
		"list":            []byte(version),
		version + ".info": []byte(`{"Version":"` + version + `"}`),
		version + ".mod":  read(clone, "go.mod"),
	} {
		Expect(os.WriteFile(filepath.Join(dir, name), data, 0o600)).To(Succeed())
	}
	file := must(os.Create(filepath.Join(dir, version+".zip")))
	defer file.Close()
	Expect(modzip.CreateFromDir(file, released, clone)).To(Succeed())
	return proxy, file.Name()
}

var _ = Describe("the Go module", func() {
	It("has no directive that go install refuses", func() {
		mod := must(modfile.Parse("go.mod", read(root, "go.mod"), nil))
		Expect(mod.Replace).To(BeEmpty())
		Expect(mod.Exclude).To(BeEmpty())
	})

	It("builds, from a local Git URL and only what a module may hold, a binary that runs a sync", func(ctx SpecContext) {
		_, zip := publishModule()
		source, binary := filepath.Join(GinkgoT().TempDir(), "module"), filepath.Join(GinkgoT().TempDir(), "calico-gitops")
		Expect(modzip.Unzip(source, released, zip)).To(Succeed())
		run(source, "go", "build", "-o", binary, "./cmd/calico-gitops")
		expectSync(ctx, binary)
	})

	It("installs with go install from a clean module cache", func(ctx SpecContext) {
		if os.Getenv("CALICO_GITOPS_TEST_GO_INSTALL") == "" {
			Skip("this compiles every dependency again; set CALICO_GITOPS_TEST_GO_INSTALL=1")
		}
		proxy, _ := publishModule()
		downloads := filepath.Join(strings.TrimSpace(run(root, "go", "env", "GOMODCACHE")), "cache", "download")
		upstream := strings.TrimSpace(run(root, "go", "env", "GOPROXY"))
		bin := GinkgoT().TempDir()
		run(bin, "env", "GOPROXY=file://"+proxy+",file://"+downloads+","+upstream, "GOSUMDB=off", "GOMODCACHE="+GinkgoT().TempDir(), "GOBIN="+bin,
			"go", "install", "-modcacherw", released.Path+"/cmd/calico-gitops@"+version)
		binary := filepath.Join(bin, "calico-gitops")
		Expect(run(bin, binary, "version")).To(ContainSubstring(version))
		expectSync(ctx, binary)
	})
})

package release_test

import (
	"crypto/x509"
	"debug/elf"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/opencontainers/go-digest"
	oci "github.com/opencontainers/image-spec/specs-go/v1"
)

func decode[T any](data []byte) (value T) {
	GinkgoHelper()
	Expect(json.Unmarshal(data, &value)).To(Succeed())
	return value
}

var _ = Describe("make image", Ordered, ContinueOnFailure, func() {
	var (
		archive, rootfs string
		config          oci.Image
	)

	BeforeAll(func() {
		if runtime.GOOS != "linux" {
			Skip("the image's binary runs only on Linux")
		}
		archive = filepath.Join(makeRelease("image", "linux"), "calico-gitops_"+version+"_image.tar")
		layout := unpack(archive)
		blob := func(d oci.Descriptor) string {
			path := filepath.Join(layout, "blobs", "sha256", d.Digest.Encoded())
			Expect(digest.FromBytes(read(path))).To(Equal(d.Digest))
			return path
		}
		platforms := decode[oci.Index](read(blob(decode[oci.Index](read(layout, "index.json")).Manifests[0])))
		manifest := decode[oci.Manifest](read(blob(platforms.Manifests[0])))
		config = decode[oci.Image](read(blob(manifest.Config)))
		rootfs = unpack(blob(manifest.Layers[0]))
	})

	It("holds a static binary that runs", func() {
		binary := filepath.Join(rootfs, config.Config.Entrypoint[0])
		program := must(elf.Open(binary))
		defer program.Close()
		Expect(program.Section(".interp")).To(BeNil())
		Expect(run(rootfs, binary, "version")).To(ContainSubstring(version))
	})

	It("holds the probe", func() {
		Expect(run(rootfs, filepath.Join(rootfs, "calico-gitops-probe"), "exit")).To(BeEmpty())
	})

	It("runs as its own user, with nothing but its own files", func() {
		Expect(config.Config.User).To(Equal("65532:65532"))
		if os.Geteuid() != 0 {
			Skip("chroot needs root")
		}
		Expect(os.Chmod(rootfs, 0o755)).To(Succeed())
		cmd := exec.Command(config.Config.Entrypoint[0], "install", "--export")
		cmd.Dir, cmd.Env = "/", []string{}
		cmd.SysProcAttr = &syscall.SysProcAttr{Chroot: rootfs, Credential: &syscall.Credential{Uid: 65532, Gid: 65532}}
		Expect(cmd.Output()).To(ContainSubstring("kind: Deployment"))
	})

	It("trusts the public certificate authorities", func() {
		bundle := read(rootfs, "etc/ssl/certs/ca-certificates.crt")
		Expect(x509.NewCertPool().AppendCertsFromPEM(bundle)).To(BeTrue())
		Expect(len(bundle)).To(BeNumerically(">", 100_000))
	})

	It("is the same in every build", func() {
		again := filepath.Join(makeRelease("image", "linux"), filepath.Base(archive))
		Expect(digest.FromBytes(read(again))).To(Equal(digest.FromBytes(read(archive))))
	})

	It("can be copied by skopeo, which is how it is pushed", func() {
		needs("skopeo")
		copied := "dir:" + GinkgoT().TempDir()
		run(rootfs, "skopeo", "copy", "--insecure-policy", "--all", "oci-archive:"+archive, copied)
		Expect(run(rootfs, "skopeo", "inspect", "--format={{.Os}}/{{.Architecture}}", copied)).To(Equal("linux/" + runtime.GOARCH + "\n"))
	})
})

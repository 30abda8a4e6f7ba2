package git_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/test/gitserver"
)

// A signer makes a key, has Git sign with it from now on, and returns its public half.
type signer func(f *fixture) []byte

func signWithSSH(f *fixture) []byte {
	key := newSSHKey("ed25519", "")
	f.git("config", "gpg.format", "ssh")
	f.git("config", "user.signingKey", string(key))
	return []byte(key.public())
}

func signWithGPG(f *fixture) []byte {
	// The path of the agent's socket must be short.
	home := must(os.MkdirTemp("", "gpg"))
	DeferCleanup(os.RemoveAll, home)
	gpg := filepath.Join(home, "gpg")
	Expect(os.WriteFile(gpg, fmt.Appendf(nil, "#!/bin/sh\nexec '%s' --homedir '%s' --batch \"$@\"\n", program("gpg"), home), 0o700)).To(Succeed())
	DeferCleanup(func() { run("gpgconf", "--homedir", home, "--kill", "gpg-agent") })
	run(gpg, "--passphrase", "", "--quick-generate-key", "Test <test@example.com>", "ed25519", "sign", "never")
	f.git("config", "gpg.program", gpg)
	return must(exec.Command(gpg, "--export", "--armor").Output())
}

func (f *fixture) signedCommit(version string) string {
	GinkgoHelper()
	f.git("config", "commit.gpgSign", "true")
	defer f.git("config", "commit.gpgSign", "false")
	return f.commit(version)
}

var _ = DescribeTableSubtree("Signatures", func(newSigner signer) {
	var (
		f   *fixture
		key []byte
	)
	BeforeEach(func() {
		f = newFixture(gitserver.Options{})
		key = newSigner(f)
		f.request.Keys, f.request.VerifyMode = secret{"alice": key}, "HEAD"
	})
	expectRefusal := func(want string) {
		GinkgoHelper()
		Expect(f.failure()).To(failWith(v1alpha1.ReasonVerificationFailed, want))
	}

	It("admit only commits that a trusted key signed", func() {
		expectRefusal("commit " + f.first + " is not signed")
		Expect(f.failure()).To(HaveField("Refused.Hash", f.first))
		f.signedCommit("2")
		Expect(f.version()).To(Equal("2"))
		other := newSigner(f)
		f.signedCommit("3")
		expectRefusal("is not trusted")
		f.request.Keys = secret{"team": fromWindows(append(append(key, '\n'), other...))}
		Expect(f.version()).To(Equal("3"))
	})

	It("do not carry over to other content", func() {
		f.signedCommit("2")
		forged := strings.Replace(f.git("cat-file", "commit", "HEAD")+"\n", f.git("rev-parse", "HEAD^{tree}"), f.git("rev-parse", "HEAD~^{tree}"), 1)
		file := filepath.Join(GinkgoT().TempDir(), "commit")
		Expect(os.WriteFile(file, []byte(forged), 0o600)).To(Succeed())
		f.git("push", "--force", "origin", f.git("hash-object", "-t", "commit", "-w", file)+":refs/heads/main")
		expectRefusal("does not match its content")
	})

	It("are checked again when the keys change, and not at every poll", func(ctx SpecContext) {
		f.signedCommit("2")
		known := f.fetch().Revision
		before := f.server.Requests()
		Expect(f.client.FetchIfChanged(ctx, f.request, known)).To(BeNil())
		Expect(f.server.Requests()).To(Equal(before + 1))
		f.request.Keys = secret{"bob": newSigner(f)}
		for range 3 {
			Expect(f.client.FetchIfChanged(ctx, f.request, known)).Error().To(failWith(v1alpha1.ReasonVerificationFailed))
		}
		Expect(f.server.Requests()).To(Equal(before + 5))
		f.request.Keys["alice"] = key
		Expect(f.client.FetchIfChanged(ctx, f.request, known)).To(BeNil())
	})

	It("on a tag count only in the modes that ask for one", func() {
		f.request.VerifyMode = "Tag"
		expectRefusal("no tag is followed")
		f.request.Ref.SemVer = "1.x"
		f.tag("v1.0.0")
		expectRefusal("tag v1.0.0 is not signed")
		f.tag("--message", "Release", "v1.0.0")
		expectRefusal("tag v1.0.0 is not signed")
		f.tag("--sign", "--message", "Release", "v1.0.0")
		Expect(f.version()).To(Equal("1"))
		for _, f.request.VerifyMode = range []string{"HEAD", "TagAndHEAD"} {
			expectRefusal("commit " + f.first + " is not signed")
		}
		f.signedCommit("2")
		f.tag("v1.1.0")
		expectRefusal("tag v1.1.0 is not signed")
		f.tag("--sign", "--message", "Release", "v1.1.0")
		Expect(f.version()).To(Equal("2"))
	})

	It("on an old tag do not count under a new name", func() {
		f.request.VerifyMode, f.request.Ref.SemVer = "Tag", "*"
		f.tag("--sign", "--message", "Release", "v1.0.0")
		f.git("push", "origin", "refs/tags/v1.0.0:refs/tags/v9.0.0")
		expectRefusal(`tag v9.0.0 was made as "v1.0.0"`)
	})

	It("are never waived for a Secret without a usable key", func() {
		f.signedCommit("2")
		f.request.Keys = nil
		expectRefusal("holds no key")
		f.request.Keys = secret{"alice": key, "bob.asc": key[:60]}
		expectRefusal("bob.asc in the verify Secret is not a public key")
	})
},
	Entry("by SSH", signer(signWithSSH)),
	Entry("by OpenPGP", signer(signWithGPG)),
)

var _ = Describe("An OpenPGP key", func() {
	var (
		f   *fixture
		gpg string
	)
	BeforeEach(func() {
		f = newFixture(gitserver.Options{})
		signWithGPG(f)
		gpg = f.git("config", "gpg.program")
	})
	expectRefusal := func(want string) {
		GinkgoHelper()
		f.request.Keys = secret{"keys.asc": must(exec.Command(gpg, "--export", "--armor").Output())}
		Expect(f.failure()).To(failWith(v1alpha1.ReasonVerificationFailed, want))
	}

	It("no longer counts once it is revoked", func() {
		f.signedCommit("2")
		// GnuPG writes a revocation with each key, disarmed by a colon.
		file := must(filepath.Glob(filepath.Join(filepath.Dir(gpg), "openpgp-revocs.d", "*.rev")))[0]
		Expect(os.WriteFile(file, []byte(strings.Replace(string(must(os.ReadFile(file))), ":-----BEGIN", "-----BEGIN", 1)), 0o600)).To(Succeed())
		run(gpg, "--import", file)
		expectRefusal("was revoked")
	})

	It("no longer counts once it has expired", func() {
		Expect(os.WriteFile(filepath.Join(filepath.Dir(gpg), "gpg.conf"), []byte("faked-system-time 20200101T000000!\n"), 0o600)).To(Succeed())
		run(gpg, "--passphrase", "", "--quick-generate-key", "old@example.com", "ed25519", "sign", "1d")
		f.git("config", "user.signingKey", "old@example.com")
		f.signedCommit("2")
		expectRefusal("has expired")
	})
})

// Package git_test runs the Git client, the receiver and the notifier against
// real servers on loopback: git http-backend, OpenSSH and Gitea.
package git_test

import (
	"context"
	"errors"
	"math/rand/v2"
	"net"
	"os/exec"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"

	"github.com/calico-gitops/calico-gitops/internal/git/source"
	"github.com/calico-gitops/calico-gitops/test/gitserver"
)

func TestGit(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Git")
}

type secret = map[string][]byte

func must[T any](value T, err error) T {
	GinkgoHelper()
	Expect(err).NotTo(HaveOccurred())
	return value
}

// fixture is a served repository whose one commit sets the file "version" to "1".
type fixture struct {
	*gitserver.Repo
	server  *gitserver.Server
	client  *source.Client
	request source.Request
	first   string
}

func newFixture(options gitserver.Options) *fixture {
	GinkgoHelper()
	f := &fixture{server: must(gitserver.Start(options)), client: newClient(source.Options{})}
	DeferCleanup(f.server.Close)
	f.Repo = must(f.server.NewRepo("team/fleet"))
	f.request.URL = f.URL
	f.first = f.commit("1")
	return f
}

func newClient(options source.Options) *source.Client {
	if options.Dir == "" {
		options.Dir = GinkgoT().TempDir()
	}
	client := source.NewClient(options)
	DeferCleanup(client.Close)
	return client
}

func (f *fixture) commit(version string) string {
	GinkgoHelper()
	return must(f.Commit("Set version "+version, map[string]string{"version": version}))
}

func (f *fixture) git(args ...string) string {
	GinkgoHelper()
	return must(f.Git(args...))
}

func (f *fixture) tag(args ...string) {
	GinkgoHelper()
	f.git(append([]string{"tag", "--force"}, args...)...)
	f.git("push", "--force", "--tags", "origin")
}

func (f *fixture) fetch() *source.Snapshot {
	GinkgoHelper()
	snapshot := must(f.client.Fetch(context.Background(), f.request))
	DeferCleanup(snapshot.Close)
	return snapshot
}

// version fetches, and returns the content of the file "version".
func (f *fixture) version() string {
	GinkgoHelper()
	return string(must(f.fetch().Tree.ReadFile("version")))
}

func (f *fixture) failure() error {
	snapshot, err := f.client.Fetch(context.Background(), f.request)
	snapshot.Close()
	return err
}

// failWith matches a source.Error with one line of text that holds every part.
func failWith(reason string, parts ...string) types.GomegaMatcher {
	matchers := []types.GomegaMatcher{
		MatchError(Not(ContainSubstring("\n"))),
		WithTransform(func(err error) *source.Error {
			found, _ := errors.AsType[*source.Error](err)
			return found
		}, HaveField("Reason", reason)),
	}
	for _, part := range parts {
		matchers = append(matchers, MatchError(ContainSubstring(part)))
	}
	return And(matchers...)
}

// noise returns bytes that do not compress.
func noise(seed byte, size int) string {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(data)
	return string(data)
}

// program finds a program on PATH or at one of the other paths, or skips the spec.
func program(name string, others ...string) string {
	GinkgoHelper()
	for _, candidate := range append([]string{name}, others...) {
		if path, err := exec.LookPath(candidate); err == nil {
			return path
		}
	}
	Skip(name + " is not on PATH")
	return ""
}

func run(name string, args ...string) string {
	GinkgoHelper()
	out, err := exec.Command(program(name), args...).CombinedOutput()
	Expect(err).NotTo(HaveOccurred(), string(out))
	return string(out)
}

func listen() net.Listener {
	GinkgoHelper()
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	DeferCleanup(func() { _ = listener.Close() })
	return listener
}

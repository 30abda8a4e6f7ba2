package git_test

import (
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"golang.org/x/crypto/ssh"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/git/source"
	"github.com/calico-gitops/calico-gitops/test/gitserver"
)

// sshKey is the path of a private key.
type sshKey string

func newSSHKey(kind, passphrase string) sshKey {
	GinkgoHelper()
	file := filepath.Join(GinkgoT().TempDir(), "key")
	args := []string{"-q", "-t", kind, "-N", passphrase, "-a", "1", "-f", file}
	if kind == "rsa" {
		args = append(args, "-b", "2048")
	}
	run("ssh-keygen", args...)
	return sshKey(file)
}

func (k sshKey) private() []byte { return must(os.ReadFile(string(k))) }
func (k sshKey) public() string  { return string(must(os.ReadFile(string(k) + ".pub"))) }

// sshd runs OpenSSH once for each connection, as inetd would.
type sshd struct {
	address string
	// host is the server's name in known_hosts.
	host string

	mu    sync.Mutex
	conns []net.Conn
	sent  atomic.Int64
}

// Write counts what the server sends.
func (s *sshd) Write(p []byte) (int, error) {
	s.sent.Add(int64(len(p)))
	return len(p), nil
}

func startSSHD(config string) *sshd {
	GinkgoHelper()
	binary := program("sshd", "/usr/sbin/sshd")
	if os.Geteuid() == 0 {
		// Debian's sshd needs this empty directory under root, and leaves making it to the service.
		Expect(os.MkdirAll("/run/sshd", 0o755)).To(Succeed())
	}
	file := filepath.Join(GinkgoT().TempDir(), "sshd_config")
	config += "StrictModes no\nUsePAM no\nPasswordAuthentication no\nKbdInteractiveAuthentication no\nPermitUserRC no\nDisableForwarding yes\n"
	Expect(os.WriteFile(file, []byte(config), 0o600)).To(Succeed())
	listener := listen()
	s := &sshd{address: listener.Addr().String(), host: fmt.Sprintf("[127.0.0.1]:%d", listener.Addr().(*net.TCPAddr).Port)}
	DeferCleanup(s.hangUp)
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			s.mu.Lock()
			s.conns = append(s.conns, conn)
			s.mu.Unlock()
			cmd := exec.Command(binary, "-i", "-e", "-f", file)
			cmd.Stdin, cmd.Stdout, cmd.Stderr = conn, io.MultiWriter(s, conn), GinkgoWriter
			go func() { _ = cmd.Run() }()
		}
	}()
	return s
}

func (s *sshd) connections() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.conns)
}

func (s *sshd) hangUp() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, conn := range s.conns {
		_ = conn.Close()
	}
}

// startSOCKS serves one SOCKS5 connection to an IPv4 address, and then closes used.
func startSOCKS() (address string, used <-chan struct{}) {
	listener, done := listen(), make(chan struct{})
	go func() {
		defer GinkgoRecover()
		client := must(listener.Accept())
		request := make([]byte, 10)
		must(io.ReadFull(client, request[:3]))
		must(client.Write([]byte{5, 0}))
		must(io.ReadFull(client, request))
		server := must(net.DialTCP("tcp", nil, &net.TCPAddr{IP: request[4:8], Port: int(binary.BigEndian.Uint16(request[8:]))}))
		must(client.Write([]byte{5, 0, 0, 1, 0, 0, 0, 0, 0, 0}))
		close(done)
		splice(client, server)
	}()
	return "socks5://" + listener.Addr().String(), done
}

// serveOnlyExec serves one repository to one connection, and answers no request of a session but exec.
func serveOnlyExec(listener net.Listener, hostKey ssh.Signer, bare string) {
	config := &ssh.ServerConfig{NoClientAuth: true}
	config.AddHostKey(hostKey)
	conn, err := listener.Accept()
	if err != nil {
		return
	}
	_, channels, global, err := ssh.NewServerConn(conn, config)
	if err != nil {
		return
	}
	go ssh.DiscardRequests(global)
	for offered := range channels {
		channel, requests, _ := offered.Accept()
		for request := range requests {
			if request.Type == "exec" {
				_ = request.Reply(true, nil)
				cmd := exec.Command("git", "upload-pack", bare)
				cmd.Stdin, cmd.Stdout = channel, channel
				_ = cmd.Run()
			}
		}
	}
}

var _ = It("fetches from an SSH server that leaves the request for version 2 unanswered", func(ctx SpecContext) {
	f, key, listener := newFixture(gitserver.Options{}), newSSHKey("ed25519", ""), listen()
	go serveOnlyExec(listener, must(ssh.ParsePrivateKey(key.private())), f.Bare)
	f.request.URL = "ssh://" + listener.Addr().String() + f.Bare
	f.request.Auth = secret{"identity": key.private(), "known_hosts": []byte("* " + key.public())}
	snapshot := must(f.client.Fetch(ctx, f.request))
	defer snapshot.Close()
	Expect(snapshot.Tree.ReadFile("version")).To(BeEquivalentTo("1"))
}, SpecTimeout(30*time.Second))

var _ = Describe("OpenSSH", Ordered, ContinueOnFailure, func() {
	var (
		hostKeys                 map[string]sshKey
		identity, locked, hostCA sshKey
		config                   string
		f                        *fixture
		server                   *sshd
	)
	BeforeAll(func() {
		hostKeys, identity, locked, hostCA = map[string]sshKey{}, newSSHKey("ed25519", ""), newSSHKey("rsa", planted), newSSHKey("ed25519", "")
		authorized := filepath.Join(GinkgoT().TempDir(), "authorized_keys")
		Expect(os.WriteFile(authorized, []byte(identity.public()+locked.public()), 0o600)).To(Succeed())
		for _, kind := range []string{"rsa", "ecdsa", "ed25519"} {
			hostKeys[kind] = newSSHKey(kind, "")
			config += fmt.Sprintf("HostKey %s\n", hostKeys[kind])
		}
		run("ssh-keygen", "-q", "-s", string(hostCA), "-h", "-I", "host", "-n", "127.0.0.1", string(hostKeys["ecdsa"])+".pub")
		config += fmt.Sprintf("HostCertificate %s-cert.pub\nAuthorizedKeysFile %s\n", hostKeys["ecdsa"], authorized)
	})
	serve := func(extra string) {
		server = startSSHD(config + extra)
		f.request.URL = "ssh://" + must(user.Current()).Username + "@" + server.address + f.Bare
		f.request.Auth = secret{"identity": identity.private(), "known_hosts": []byte(server.host + " " + hostKeys["ed25519"].public())}
	}
	BeforeEach(func() {
		f = newFixture(gitserver.Options{})
		serve("")
	})
	// trust fills in HOST, and the public keys by their kind in capitals.
	trust := func(knownHosts string) {
		f.request.Auth["known_hosts"] = []byte(strings.NewReplacer("HOST", server.host, "AUTHORITY", hostCA.public(), "STRANGER", identity.public(),
			"RSA", hostKeys["rsa"].public(), "ECDSA", hostKeys["ecdsa"].public(), "ED25519", hostKeys["ed25519"].public()).Replace(knownHosts))
	}

	It("takes and serves reports, with either version of the protocol", func() {
		f.expectReportsToTravel()
		f = newFixture(gitserver.Options{})
		serve("AcceptEnv GIT_PROTOCOL\n")
		f.expectReportsToTravel()
	})

	It("costs what the change costs, where it takes the protocol's version", func() {
		serve("AcceptEnv GIT_PROTOCOL\n")
		f.expectCostToFollowTheChange(f.Bare, server.sent.Load)
		Expect(server.connections()).To(Equal(1))
	})

	It("is polled and fetched from over one connection, and over another when that is lost", func(ctx SpecContext) {
		known := f.fetch().Revision
		for range 15 {
			Expect(f.client.FetchIfChanged(ctx, f.request, known)).To(BeNil())
		}
		f.commit("2")
		Expect(f.version()).To(Equal("2"))
		Expect(server.connections()).To(Equal(1))
		server.hangUp()
		Expect(f.version()).To(Equal("2"))
	})

	DescribeTable("is trusted through whichever of its host keys is listed",
		func(knownHosts string) {
			trust(knownHosts)
			Expect(f.version()).To(Equal("1"))
		},
		Entry("ed25519", "HOST ED25519"),
		Entry("RSA", "HOST RSA"),
		Entry("ECDSA", "HOST ECDSA"),
		Entry("an authority", "@cert-authority HOST AUTHORITY"),
		Entry("among other lines", "# comment\n\n127.0.0.1 STRANGER\nold.example.com 1024 35 1234\nHOST STRANGER\nexample.com,[127.0.0.?]:* ED25519"),
	)

	It("is trusted through hashed names, and files saved on Windows", func() {
		_, port, _ := net.SplitHostPort(server.address)
		f.request.Auth = secret{
			"identity":    fromWindows(identity.private()),
			"known_hosts": fromWindows([]byte(run("ssh-keyscan", "-H", "-t", "ed25519", "-p", port, "127.0.0.1"))),
		}
		Expect(f.version()).To(Equal("1"))
	})

	DescribeTable("is never trusted otherwise, even with a connection open",
		func(knownHosts, want string) {
			Expect(f.version()).To(Equal("1"))
			trust(knownHosts)
			Expect(f.failure()).To(failWith(v1alpha1.ReasonAuthenticationFailed, want, "ssh-keyscan"))
		},
		Entry("no known_hosts", "", "has no key for [127.0.0.1]:"),
		Entry("another port", "127.0.0.1 ED25519", "has no key for"),
		Entry("an excluded host", "*,!HOST ED25519", "has no key for"),
		Entry("another key", "HOST STRANGER", "host key ssh-ed25519 SHA256:"),
		Entry("a revoked key", "HOST ED25519@revoked * ED25519", "does not vouch"),
		Entry("another authority", "@cert-authority HOST STRANGER", "does not vouch"),
		Entry("a revoked authority", "@cert-authority HOST AUTHORITY@revoked * AUTHORITY", "does not vouch"),
		Entry("a broken line", "\nHOST ssh-ed25519 AAAA", "line 2"),
	)

	It("opens an encrypted identity, and names one that does not work", func() {
		for want, key := range map[string][]byte{
			"needs a private key": nil, "not the .pub one": []byte(identity.public()), "is encrypted": locked.private(), "deploy key": hostCA.private(),
		} {
			f.request.Auth["identity"] = key
			Expect(f.failure()).To(failWith(v1alpha1.ReasonAuthenticationFailed, want))
		}
		f.request.Auth["identity"], f.request.Auth["password"] = locked.private(), []byte(planted+"\n")
		Expect(f.version()).To(Equal("1"))
	})

	It("passes on why there is no repository, and keeps the path out of the shell", func() {
		f.request.URL += "/it's $HOME"
		Expect(f.failure()).To(failWith(v1alpha1.ReasonGitUnavailable, "it's $HOME' does not appear to be a git repository"))
	})

	It("finds a commit that the server will not send by its hash", func() {
		for range 20 {
			f.git("commit", "--allow-empty", "--message", "Filler")
		}
		f.commit("2")
		f.request.Ref.Commit = f.first
		Expect(f.version()).To(Equal("1"))
		f.request.Ref.Commit = strings.Repeat("a", 40)
		Expect(f.failure()).To(failWith(v1alpha1.ReasonRefNotFound, "no branch or tag leads to"))
	})

	It("is left in mid-pack when the repository is too large", func() {
		f.client = newClient(source.Options{MaxBytes: 1 << 20})
		must(f.Commit("Add data", map[string]string{"data": noise(1, 8<<20)}))
		Expect(f.failure()).To(failWith(v1alpha1.ReasonRepositoryTooLarge))
		must(f.Commit("Remove it", nil, "data"))
		Expect(f.version()).To(Equal("1"))
	})

	It("is left when the context ends, in the handshake or after it", func() {
		serve("ForceCommand cat >/dev/null\n")
		f.expectTimeout()
		f.request.URL = "ssh://" + listen().Addr().String() + "/fleet.git"
		trust("* ED25519")
		f.expectTimeout()
	})

	It("is reached through an HTTP proxy", func() { expectToUseProxy(f) })

	It("is reached through a SOCKS proxy", func() {
		address, used := startSOCKS()
		f.request.Proxy = secret{"address": []byte(address)}
		Expect(f.version()).To(Equal("1"))
		Expect(used).To(BeClosed())
	})
})

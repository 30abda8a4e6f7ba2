package e2e_test

import (
	"encoding/json"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"sync"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/test/gitserver"
	"github.com/calico-gitops/calico-gitops/test/harness"
)

var _ = Describe("With a private Git host", func() {
	It("takes push events and rotated Secrets, refuses an unsigned commit, and tells the author", func() {
		if _, err := exec.LookPath("ssh-keygen"); err != nil {
			Skip("ssh-keygen is not on PATH")
		}
		e := harness.New(cluster, 1, gitserver.Options{Username: "me", Password: "planted-right"})
		key := filepath.Join(GinkgoT().TempDir(), "key")
		Expect(exec.Command("ssh-keygen", "-t", "ed25519", "-N", "", "-f", key).Run()).To(Succeed())
		publicKey, err := os.ReadFile(key + ".pub")
		Expect(err).NotTo(HaveOccurred())
		configureGit := func(name, value string) { Expect(e.Repo.Git("config", name, value)).To(BeEmpty()) }
		configureGit("gpg.format", "ssh")
		configureGit("user.signingKey", key)
		configureGit("commit.gpgSign", "true")

		// posted holds the last state of each commit, and under "alerts" the last alert's reason.
		var posted sync.Map
		e.Git.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			if strings.HasPrefix(r.URL.Path, "/fleet.git/") {
				next.ServeHTTP(w, r)
				return
			}
			var body struct{ State, Reason string }
			if json.NewDecoder(r.Body).Decode(&body) != nil || r.Header.Get("Authorization") == "token planted-wrong" {
				http.Error(w, "refused "+r.Header.Get("Authorization"), http.StatusUnauthorized)
				return
			}
			posted.Store(path.Base(r.URL.Path), body.State+body.Reason)
		})
		last := func(name string) any { value, _ := posted.Load(name); return value }
		setSecret := func(name string, data map[string]string) {
			text, err := json.Marshal(data)
			Expect(err).NotTo(HaveOccurred())
			e.KubectlApply(`{"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "`+name+`"}, "stringData": `+string(text)+"}", "-n", harness.Namespace)
		}
		setSecret("git", map[string]string{"username": "me", "password": "planted-wrong"})
		setSecret("signers", map[string]string{"me.sshpub": string(publicKey)})
		setSecret("statuses", map[string]string{"token": "planted-wrong"})
		setSecret("hooks", map[string]string{"token": "planted-push", "address": e.Git.URL + "/planted-hook/alerts"})

		listener, err := net.Listen("tcp", "127.0.0.1:0")
		Expect(err).NotTo(HaveOccurred())
		Expect(listener.Close()).To(Succeed())
		pushEvent := func() {
			request, err := http.NewRequest(http.MethodPost, "http://"+listener.Addr().String(), nil)
			Expect(err).NotTo(HaveOccurred())
			request.Header.Set("X-Gitlab-Token", "planted-push")
			response, err := http.DefaultClient.Do(request)
			Expect(err).NotTo(HaveOccurred())
			defer response.Body.Close()
			Expect(response).To(HaveHTTPStatus(http.StatusAccepted))
		}
		e.Commit(map[string]string{harness.File: harness.Config()})
		e.Start("--webhook-bind-address", listener.Addr().String())
		e.CreateSync("calico", func(spec *v1alpha1.NetworkSyncSpec) {
			spec.Source.SecretRef = &v1alpha1.SecretRef{Name: "git"}
			spec.Source.Verify = &v1alpha1.Verify{SecretRef: v1alpha1.SecretRef{Name: "signers"}}
			spec.Receiver = &v1alpha1.Receiver{SecretRef: v1alpha1.SecretRef{Name: "hooks"}}
			spec.Notify = &v1alpha1.Notify{
				CommitStatus: &v1alpha1.CommitStatus{Provider: "gitea", SecretRef: v1alpha1.SecretRef{Name: "statuses"}},
				Webhook:      &v1alpha1.NotifyWebhook{SecretRef: v1alpha1.SecretRef{Name: "hooks"}},
			}
		})

		By("mending the Secrets while it runs")
		e.Await(v1alpha1.ReasonAuthenticationFailed)
		setSecret("git", map[string]string{"username": "me", "password": "planted-right"})
		e.AwaitReady()
		Eventually(e.Log.Contents).Should(ContainSubstring("refused token [redacted]"))
		setSecret("statuses", map[string]string{"token": "planted-right"})
		Eventually(last).WithArguments(e.Head).Should(Equal("success"))

		By("pushing an unsigned commit")
		configureGit("commit.gpgSign", "false")
		e.Commit(map[string]string{harness.File: harness.Config(cpu("300m"))})
		pushEvent()
		Expect(e.Await(v1alpha1.ReasonVerificationFailed)).To(ContainSubstring("is not signed"))
		Eventually(last).WithArguments(e.Head).Should(Equal("failure"))
		Eventually(last).WithArguments("alerts").Should(Equal(v1alpha1.ReasonVerificationFailed))
		Expect(e.Field(harness.CalicoNode, nodeCPU)).NotTo(Equal("300m"))

		By("signing it")
		configureGit("commit.gpgSign", "true")
		e.Commit(nil)
		pushEvent()
		e.AwaitReady()
		Expect(e.Field(harness.CalicoNode, nodeCPU)).To(Equal("300m"))
		Eventually(last).WithArguments(e.Head).Should(Equal("success"))
		Expect(string(e.Log.Contents()) + e.Kubectl("get", "nsync,events", "-n", harness.Namespace, "-o", "yaml")).NotTo(ContainSubstring("planted"))
	})
})

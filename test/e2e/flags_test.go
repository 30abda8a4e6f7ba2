package e2e_test

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"crypto/tls"
	"encoding/hex"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/test/harness"
	"github.com/calico-gitops/calico-gitops/test/testbed"
)

func freeAddress() string {
	GinkgoHelper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	Expect(err).NotTo(HaveOccurred())
	defer listener.Close()
	return listener.Addr().String()
}

// send returns the answer's status and body, or 0 if there is none.
func send(method, url, body string, header http.Header) (int, string) {
	GinkgoHelper()
	request, err := http.NewRequestWithContext(context.Background(), method, url, strings.NewReader(body))
	Expect(err).NotTo(HaveOccurred())
	request.Header = header
	// The metrics server signs its own certificate.
	client := http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}, DisableKeepAlives: true}}
	response, err := client.Do(request)
	if err != nil {
		return 0, err.Error()
	}
	defer response.Body.Close()
	data, _ := io.ReadAll(response.Body)
	return response.StatusCode, string(data)
}

func get(url string) (int, string) { return send(http.MethodGet, url, "", http.Header{}) }

func codeOf(url string) int {
	code, _ := get(url)
	return code
}

func pushEvent(address, token string) int {
	const body = `{"ref":"refs/heads/main"}`
	mac := hmac.New(sha256.New, []byte(token))
	mac.Write([]byte(body))
	code, _ := send(http.MethodPost, "http://"+address+"/", body, http.Header{
		"X-Github-Event": {"push"}, "X-Hub-Signature-256": {"sha256=" + hex.EncodeToString(mac.Sum(nil))},
	})
	return code
}

var _ = Describe("The controller's flags", Ordered, ContinueOnFailure, func() {
	var e *harness.Env

	BeforeAll(func() {
		e = newEnv(1)
		e.Install()
	})
	BeforeEach(func() { e.Controller.Stop() })

	It("serve probes, and metrics only to those whom RBAC allows", func() {
		probes, metrics := freeAddress(), freeAddress()
		e.Start("--health-probe-bind-address="+probes, "--metrics-bind-address="+metrics)
		Eventually(codeOf).WithArguments("http://" + probes + "/readyz").Should(Equal(http.StatusOK))
		Expect(codeOf("http://" + probes + "/healthz")).To(Equal(http.StatusOK))
		Eventually(codeOf).WithArguments("https://" + metrics + "/metrics").Should(Equal(http.StatusUnauthorized))

		e.Configure(pool("disableBGPExport: true"))
		e.Patch(harness.Pool, "kubectl-edit", `{"spec":{"natOutgoing":false}}`)
		Eventually(e.Status).Should(HaveField("Drift", HaveLen(1)))
		e.Kubectl("create", "serviceaccount", "scraper", "-n", "default")
		e.Kubectl("create", "clusterrole", "scraper", "--verb=get", "--non-resource-url=/metrics")
		e.Kubectl("create", "clusterrolebinding", "scraper", "--clusterrole=scraper", "--serviceaccount=default:scraper")
		token, err := cluster.ServiceAccountToken(e.Ctx, "default", "scraper")
		Expect(err).NotTo(HaveOccurred())
		stranger, err := cluster.ServiceAccountToken(e.Ctx, "kube-system", "calico-node")
		Expect(err).NotTo(HaveOccurred())
		for bearer, want := range map[string]int{stranger: http.StatusForbidden, "made-up": http.StatusUnauthorized} {
			code, _ := send(http.MethodGet, "https://"+metrics+"/metrics", "", http.Header{"Authorization": {"Bearer " + bearer}})
			Expect(code).To(Equal(want))
		}
		_, served := send(http.MethodGet, "https://"+metrics+"/metrics", "", http.Header{"Authorization": {"Bearer " + token}})
		Expect(served).To(And(MatchRegexp(`drift\w*\{kind="IPPool",manager="kubectl-edit"\} 1`), MatchRegexp(`commit_to_applied\w*_count 1`), ContainSubstring(`pool="pods"`)))
	})

	It("limit the repository, keep it in the work directory, and quieten the log", func() {
		// Only a whole commit brings files that no render reads.
		Expect(e.Repo.Git("-C", e.Repo.Bare, "config", "uploadpack.allowFilter", "false")).To(BeEmpty())
		dir, log := filepath.Join(GinkgoT().TempDir(), "work"), gbytes.NewBuffer()
		process, err := testbed.StartController(e.Kubeconfig, log, "--max-repository-size=2Mi", "--work-dir="+dir, "--log-level=error")
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(process.Kill)
		e.Push(map[string]string{"large.txt": strings.Repeat("x", 3<<20)})
		e.Await(v1alpha1.ReasonRepositoryTooLarge)
		e.Push(map[string]string{"large.txt": strings.Repeat("x", 3<<19)})
		e.AwaitReady()
		Expect(os.Stat(dir)).To(Satisfy(os.FileInfo.IsDir))
		Expect(string(log.Contents())).NotTo(ContainSubstring(`"INFO"`))
	})

	It("pick the namespace", func() {
		e.Kubectl("create", "namespace", "elsewhere")
		e.KubectlApply(`{apiVersion: calico-gitops.io/v1alpha1, kind: NetworkSync, metadata: {name: calico, namespace: elsewhere},
  spec: {suspend: true, source: {url: "` + e.Repo.URL + `", path: ` + harness.Path + `}}}`)
		process, err := testbed.StartController(cluster.Kubeconfig, GinkgoWriter, "--namespace=elsewhere", "--work-dir="+GinkgoT().TempDir())
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(process.Kill)
		other := harness.Ref{APIVersion: "calico-gitops.io/v1alpha1", Kind: "NetworkSync", Namespace: "elsewhere", Name: "calico"}
		Eventually(e.Field).WithArguments(other, ".status.lastAttemptedRevision").Should(HaveSuffix(e.Head))
	})

	It("refuse a value that makes no sense", func() {
		for flag, want := range map[string]string{"--log-level=loud": "use debug, info or error", "--max-repository-size=0": "not above zero", "--context=none": `"none"`} {
			out, code := e.CLI("controller", flag)
			Expect(out).To(ContainSubstring(want))
			Expect(code).To(Equal(1))
		}
	})

	It("let one replica lead, take push events on either, and hand over on shutdown", func() {
		lease := harness.Ref{APIVersion: "coordination.k8s.io/v1", Kind: "Lease", Namespace: harness.Namespace, Name: "calico-gitops"}
		e.Kubectl("create", "secret", "generic", "hook", "-n", harness.Namespace, "--from-literal=token=shared")
		addresses := []string{freeAddress(), freeAddress()}
		leader := e.Start("--leader-elect", "--webhook-bind-address="+addresses[0])
		e.SetSpec(`{"receiver":{"secretRef":{"name":"hook"}}}`)
		holder := e.Field(lease, ".spec.holderIdentity")
		e.Start("--leader-elect", "--webhook-bind-address="+addresses[1])

		for i, address := range addresses {
			e.Commit(map[string]string{"README.md": address})
			Eventually(pushEvent).WithArguments(address, "wrong").Should(Equal(http.StatusUnauthorized), "replica %d", i)
			Expect(e.Status().LastAttemptedRevision).NotTo(HaveSuffix(e.Head))
			Expect(pushEvent(address, "shared")).To(BeNumerically("<", 300))
			e.AwaitReady()
		}

		leader.Stop()
		Expect(leader.ExitCode()).To(BeZero())
		Expect(e.Field(lease, ".spec.holderIdentity")).NotTo(Equal(holder), "the lease is given up, not left to expire")
		e.Configure()
		e.AwaitReady()
	})

	It("are not needed to tell the author, and a receiver that hangs delays nothing", func() {
		received := gbytes.NewBuffer()
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			_, _ = received.Write([]byte(r.URL.Path + " " + string(body) + "\n"))
			if r.URL.Path == "/chat" {
				<-r.Context().Done()
			}
			w.WriteHeader(http.StatusCreated)
		}))
		DeferCleanup(server.Close)
		DeferCleanup(func() { e.Controller.Kill() })
		e.Kubectl("create", "secret", "generic", "notify", "-n", harness.Namespace, "--from-literal=token=forge-token", "--from-literal=address="+server.URL+"/chat")
		e.Start()
		e.SetSpec(`{"notify":{"webhook":{"secretRef":{"name":"notify"}},"commitStatus":{"provider":"gitea","address":"` + server.URL + `","secretRef":{"name":"notify"}}}}`)
		heard := func() string { return string(received.Contents()) }

		e.Configure(pool("encapsulation: IPIP"))
		Eventually(heard).Should(And(MatchRegexp(`/chat .*ApprovalRequired`), MatchRegexp(`statuses/%s .*(?i:held)`, e.Head)))
		e.Configure(cpu("300m"))
		e.AwaitReady()
		Eventually(heard).Should(MatchRegexp(`statuses/%s .*"success"`, e.Head))
	})
})

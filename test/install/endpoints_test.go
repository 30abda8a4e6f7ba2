package install_test

import (
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"github.com/calico-gitops/calico-gitops/api/probe"
)

func freePort() string {
	GinkgoHelper()
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	defer listener.Close()
	return fmt.Sprint(listener.Addr().(*net.TCPAddr).Port)
}

// get returns the status line and the body.
func get(url, token string) (string, error) {
	request := must(http.NewRequestWithContext(ctx, http.MethodGet, url, nil))
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	// As in the scrape example: the controller signs its own certificate.
	client := http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}, DisableKeepAlives: true}}
	response, err := client.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return response.Status + "\n" + string(body), err
}

var _ = Describe("the controller, run with the Deployment's arguments", func() {
	It("answers its probes, and serves metrics only to a reader", func() {
		emptyCluster(twoNodes...)
		healthPort, metricsPort := freePort(), freePort()
		git := newFleet()
		exits(0, "install", "--url", git.URL, "--path", "prod", "--health-port", healthPort, "--metrics-port", metricsPort)
		DeferCleanup(must(cluster.SimulateProbes(ctx, func(_ string, check probe.Check) bool { return check.Kind == probe.APIServer })))
		container := deployment().Spec.Template.Spec.Containers[0]
		here := strings.NewReplacer("=/work", "="+GinkgoT().TempDir(), "=:", "=127.0.0.1:")
		Expect(container.Args[0]).To(Equal("controller"))
		startController(strings.Split(here.Replace(strings.Join(container.Args[1:], "\n")), "\n")...)

		for _, check := range []*corev1.Probe{container.LivenessProbe, container.ReadinessProbe} {
			Eventually(get).WithArguments("http://"+check.HTTPGet.Host+":"+healthPort+check.HTTPGet.Path, "").Should(HavePrefix("200"))
		}

		// The age of the commit that a new install finds is no latency, so push another.
		exits(0, "sync", "--wait")
		git.commit("Turn typha off", "  typha: {enabled: false}\n")
		exits(0, "sync", "--wait")

		kubectl("apply", "--server-side", "--validate=false", "-k", "../../config/monitoring")
		kubectl("create", "serviceaccount", "stranger")
		kubectl("create", "serviceaccount", "prometheus")
		kubectl("create", "clusterrolebinding", "reader", "--clusterrole=calico-gitops-metrics-reader", "--serviceaccount=default:prometheus")
		url := "https://127.0.0.1:" + metricsPort + "/metrics"
		Eventually(get).WithArguments(url, must(cluster.ServiceAccountToken(ctx, "default", "prometheus"))).Should(And(
			ContainSubstring(`calico_gitops_condition{reason="Succeeded",status="True",type="Ready"} 1`),
			ContainSubstring(`calico_gitops_pool_blocks{pool="pods",state="free"} 1024`),
			ContainSubstring(`calico_gitops_commit_to_applied_seconds_count 1`),
			ContainSubstring(`calico_gitops_syncs_total{outcome=`),
			ContainSubstring(`calico_gitops_probe_nodes{state="reporting"} 2`),
			MatchRegexp(`calico_gitops_probe_failure{check="APIServer",from=".+",lost="false",to="the API server"} 1`),
		))
		Expect(get(url, "")).To(HavePrefix("401"))

		// The second round is answered from memory, and must agree with the first.
		stranger, reader := must(cluster.ServiceAccountToken(ctx, "default", "stranger")), must(cluster.ServiceAccountToken(ctx, "default", "prometheus"))
		for range 2 {
			Expect(get(url, reader)).To(HavePrefix("200"))
			Expect(get(url, stranger)).To(HavePrefix("403"))
			Expect(get(url, "not-a-token")).To(HavePrefix("401"))
		}
	})
})

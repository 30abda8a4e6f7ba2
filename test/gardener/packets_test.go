//go:build linux

package gardener_test

import (
	"encoding/pem"
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gardener/gardener/pkg/resourcemanager/webhook/projectedtokenmount"
	"github.com/gardener/gardener/pkg/utils/managedresources"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/test/calico/lab"
)

func TestMain(m *testing.M) {
	code, err := lab.Main(m.Run)
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
	}
	os.Exit(code)
}

const (
	// nodeRange leaves the API server out, as a shoot's does, so that what pods send there is masqueraded.
	nodeRange = "10.250.0.8/29"
	// afterglow is how long the traffic goes on after the takeover, since Felix may yet restart in place.
	afterglow = 20 * time.Second
)

// commonValues are those that Gardener's extension gives its chart for every shoot here.
var commonValues = []string{
	"global.podCIDR=10.244.0.0/16", "global.nodeCIDR=" + nodeRange,
	"config.veth_mtu=0", "config.ipam.subnet=usePodCidr", "config.ipv4.autoDetectionMethod=cidr=" + nodeRange,
	"config.felix.bpf.enabled=false", "config.felix.bpfKubeProxyIPTablesCleanup.enabled=false",
	"images.calico-node=quay.io/calico/node:v3.31.7", "images.calico-cni=quay.io/calico/cni:v3.31.7",
	"images.calico-typha=quay.io/calico/typha:v3.31.7", "images.calico-kube-controllers=quay.io/calico/kube-controllers:v3.31.7",
	"images.calico-cpa=registry.k8s.io/cpa/cluster-proportional-autoscaler:v1.10.3", "images.calico-cpva=registry.k8s.io/cpa/cpvpa:v0.8.10",
}

// realShoot has real nodes.
type realShoot struct {
	*shoot
	*lab.Lab
}

func newRealShoot() realShoot {
	logs := must(os.MkdirTemp("", "calico-logs-"))
	DeferCleanup(func() {
		if CurrentSpecReport().Failed() {
			AddReportEntry("logs", logs)
		} else {
			Expect(os.RemoveAll(logs)).To(Succeed())
		}
	})
	s := realShoot{newShoot(), must(lab.Start(ctx, logs, lab.FirstSubnet, lab.FirstSubnet, lab.FirstSubnet))}
	DeferCleanup(s.Stop)
	s.Spec.Networking.Nodes = new(nodeRange)
	Expect(s.SetKubeProxy(ctx, v1alpha1.KubeProxyIptables)).To(Succeed())
	Expect(s.RoutePodCIDRs()).To(Succeed())
	s.startResourceManager(s.Cluster, time.Minute)
	s.startTokenWebhook()
	for _, priority := range []string{"600", "700", "800", "900"} {
		must(s.Kubectl(ctx, "create", "priorityclass", "gardener-shoot-system-"+priority, "--value=999999"+priority))
	}
	startExtension("--health-interval=1s", "--image", lab.ControllerImage, "--shoot-server", s.Config.Host)
	return s
}

// startTokenWebhook runs the part of the resource manager that gives the chart's pods their tokens.
func (s realShoot) startTokenWebhook() {
	handler := &projectedtokenmount.Handler{Logger: GinkgoLogr, TargetReader: s.Client, ExpirationSeconds: 3600}
	server := httptest.NewTLSServer(admission.WithCustomDefaulter(s.Client.Scheme(), &corev1.Pod{}, handler))
	DeferCleanup(server.Close)
	Expect(s.Client.Create(ctx, &admissionv1.MutatingWebhookConfiguration{
		ObjectMeta: metav1.ObjectMeta{Name: projectedtokenmount.HandlerName},
		Webhooks: []admissionv1.MutatingWebhook{{
			Name: "projected-token-mount.resources.gardener.cloud", AdmissionReviewVersions: []string{"v1"}, SideEffects: new(admissionv1.SideEffectClassNone),
			ClientConfig: admissionv1.WebhookClientConfig{
				URL: &server.URL, CABundle: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}),
			},
			// Only these pods, so that ours show that they need no webhook.
			ObjectSelector: &metav1.LabelSelector{MatchLabels: map[string]string{"resources.gardener.cloud/managed-by": "gardener"}},
			Rules: []admissionv1.RuleWithOperations{{
				Operations: []admissionv1.OperationType{admissionv1.Create},
				Rule:       admissionv1.Rule{APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{"pods"}},
			}},
		}},
	})).To(Succeed())
}

// installTheirs does what Gardener's extension does.
func (s realShoot) installTheirs(chart string, values []string) {
	args := []string{"template", chart, "--namespace=kube-system", "--kube-version", s.Spec.Kubernetes.Version}
	for _, value := range slices.Concat(commonValues, values) {
		// The chart compares its global values with text.
		if strings.HasPrefix(value, "global.") {
			args = append(args, "--set-string", value)
		} else {
			args = append(args, "--set", value)
		}
	}
	objects := map[string][]byte{"config.yaml": []byte(output("helm", args...))}
	Expect(managedresources.CreateForShoot(ctx, seed, s.namespace, v1alpha1.GardenerCalicoResource, "extension-networking-calico", false, objects)).To(Succeed())
	Eventually(s.Kubectl).WithArguments(ctx, "get", "--namespace=kube-system", "daemonset/calico-node", "deployment/calico-typha-deploy").ShouldNot(BeEmpty())
	// This pod may start before Felix is ready, and then restarts once.
	Eventually(s.Kubectl).WithArguments(ctx, "logs", "--namespace=kube-system", "deployment/calico-node-vertical-autoscaler").
		WithTimeout(4 * time.Minute).WithPolling(2 * time.Second).Should(ContainSubstring("Setting calico-node"))
	must(s.Kubectl(ctx, "rollout", "status", "--timeout=3m", "--namespace=kube-system", "daemonsets,deployments"))
}

// startPods starts one on each node.
func (s realShoot) startPods(app string) (endpoints []lab.Endpoint) {
	for _, node := range s.Nodes {
		pod := &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: app + "-" + node.Name},
			Spec:       corev1.PodSpec{NodeName: node.Name, Containers: []corev1.Container{{Name: "main", Image: lab.WorkloadImage}}},
		}
		Expect(s.Client.Create(ctx, pod)).To(Succeed())
		Eventually(func(g Gomega) {
			g.Expect(s.Client.Get(ctx, client.ObjectKeyFromObject(pod), pod)).To(Succeed())
			found, err := s.Endpoints(pod)
			g.Expect(err).NotTo(HaveOccurred())
			endpoints = append(endpoints, found...)
		}).WithTimeout(3 * time.Minute).Should(Succeed())
	}
	return endpoints
}

// flowingStreams waits until packets pass between all nodes, and returns streams that begin only then.
func flowingStreams(sources, targets []lab.Endpoint) []*lab.Stream {
	start := func() (all []*lab.Stream) {
		for from, to := range lab.Pairs(sources, targets) {
			all = append(all, must(lab.StartStream(from, to)))
		}
		DeferCleanup(func() { lab.Stop(all...) })
		return all
	}
	first := start()
	Eventually(first).Should(HaveEach(Satisfy((*lab.Stream).Flowing)))
	lab.Stop(first...)
	return start()
}

func (s realShoot) uids() []string {
	return strings.Fields(must(s.Kubectl(ctx, "get", "--namespace=kube-system", "--output=jsonpath={.items[*].metadata.uid}",
		"daemonsets,deployments,configmaps,services,serviceaccounts,poddisruptionbudgets,networkpolicies.networking.k8s.io,"+
			"roles,rolebindings,clusterroles,clusterrolebindings,ippools.crd.projectcalico.org,crds")))
}

var _ = DescribeTable("a shoot that runs the chart of Gardener's extension is taken over unnoticed", func(providerConfig string, values ...string) {
	if why := lab.Unavailable(); why != "" {
		Skip(why)
	}
	chart := filepath.Join(os.Getenv("CALICO_BIN_DIR"), "gardener-chart")
	if _, err := os.Stat(chart); err != nil {
		Skip("there is no chart: " + err.Error())
	}
	s := newRealShoot()
	s.configure(providerConfig)
	s.installTheirs(chart, values)
	pods, before, crashes := s.startPods("old"), s.uids(), s.Crashes()
	streams := flowingStreams(pods, pods)
	var connections []*lab.Connection
	for from, to := range lab.Pairs(pods, pods) {
		connections = append(connections, must(lab.Connect(ctx, from, to)))
	}

	s.reconcile()
	s.approveAsTold()
	AddReportEntry("approvals", s.Annotations[approvals])
	var started []lab.Endpoint
	Eventually(func() string {
		started = append(started, s.startPods(fmt.Sprint("during-", len(started)))...)
		s.Log.Print("seed: ", s.health().Message)
		return s.health().Reason + ": " + s.health().Message
	}).WithTimeout(8 * time.Minute).WithPolling(15 * time.Second).Should(HavePrefix(v1alpha1.ReasonSucceeded))
	time.Sleep(afterglow)

	var longest time.Duration
	for _, connection := range connections {
		delay := connection.Close()
		Expect(delay.Err).To(Succeed())
		longest = max(longest, delay.Longest)
	}
	losses := lab.Stop(streams...)
	AddReportEntry("traffic", fmt.Sprintf("%d packets in each stream, longest TCP delay %s, %d pods started", losses[0].Sent, longest, len(started)))
	Expect(losses).To(HaveEach(HaveField("Lost", BeZero())))
	flowingStreams(pods[:1], started)
	Expect(s.uids()).To(ContainElements(before))
	Expect(s.managedResources()).To(ConsistOf(extensionName))
	Expect(s.Crashes()).To(ConsistOf(crashes))
},
	Entry("over the cloud's routes", `"overlay": {"enabled": false}`,
		"global.overlayEnabled=false", "global.snatToUpstreamDNSEnabled=true", "config.backend=none", "config.ipv4.mode=Never",
		"config.felix.ipinip.enabled=false", "config.kubeControllers.enabled=false"),
	Entry("over BGP", `"overlay": {"enabled": false, "createPodRoutes": true}`,
		"global.overlayEnabled=false", "global.snatToUpstreamDNSEnabled=true", "config.backend=bird", "config.ipv4.mode=Never",
		"config.felix.ipinip.enabled=false"),
	Entry("over VXLAN", `"overlay": {"enabled": true}, "vxlan": {"enabled": true}`,
		"global.overlayEnabled=true", "global.vxlanEnabled=true", "config.backend=vxlan", "config.ipv4.pool=vxlan", "config.ipam.type=calico-ipam"),
)

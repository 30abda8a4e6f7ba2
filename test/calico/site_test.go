//go:build linux

package calico_test

import (
	"context"
	"net/http"
	"os"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/test/calico/lab"
	"github.com/calico-gitops/calico-gitops/test/testbed"
)

// site is one spec's lab.
type site struct {
	*lab.Lab
	ctx context.Context
	// reflector names the node that is set up to reflect routes, if any.
	reflector string
	// kubeProxy is the mode in which the site started.
	kubeProxy v1alpha1.KubeProxy
}

// sharedContext outlives the node that makes it, for a site that the specs of an ordered container share.
func sharedContext() context.Context {
	ctx, cancel := context.WithCancel(context.Background())
	DeferCleanup(cancel)
	return ctx
}

// newSite prepares the nodes and the router for each of the configurations that the spec will deploy. The first decides on kube-proxy.
func newSite(ctx context.Context, configs ...settings) *site {
	GinkgoHelper()
	return newSiteIn(ctx, []lab.Subnet{lab.FirstSubnet, lab.FirstSubnet, lab.FirstSubnet}, configs...)
}

// newSiteIn has a node in each of the subnets.
func newSiteIn(ctx context.Context, subnets []lab.Subnet, configs ...settings) *site {
	GinkgoHelper()
	for _, config := range configs {
		config.skipUnlessPossible()
	}
	logs, err := os.MkdirTemp("", "calico-logs-")
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(func() {
		if CurrentSpecReport().Failed() || os.Getenv("CALICO_KEEP_LOGS") != "" {
			AddReportEntry("logs", logs)
		} else {
			Expect(os.RemoveAll(logs)).To(Succeed())
		}
	})
	l, err := lab.Start(ctx, logs, subnets...)
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(l.Stop)
	s := &site{Lab: l, ctx: ctx}
	DeferCleanup(s.logState)
	if len(configs) > 0 {
		s.kubeProxy = configs[0].kubeProxy()
		Expect(l.SetKubeProxy(ctx, s.kubeProxy)).To(Succeed())
	}

	if slices.ContainsFunc(configs, func(c settings) bool { return c["backend"] == "none" }) {
		Expect(l.RoutePodCIDRs()).To(Succeed())
	}
	if slices.ContainsFunc(configs, func(c settings) bool { return c["bgp"] == reflected["bgp"] }) {
		s.reflector = l.Nodes[0].Name
		s.kubectl("label", "node", s.reflector, "reflector=true")
		s.kubectl("annotate", "node", s.reflector, "projectcalico.org/RouteReflectorClusterID=244.0.0.1")
	}
	if slices.ContainsFunc(configs, func(c settings) bool { return strings.Contains(c["typha"], "tls") }) {
		s.createTyphaSecrets()
	}
	if slices.ContainsFunc(configs, func(c settings) bool { return strings.Contains(c["datastore"], etcdTLSAddress) }) {
		s.serveEtcdOverTLS()
	}
	return s
}

func (s *site) kubectl(args ...string) string {
	GinkgoHelper()
	out, err := s.Kubectl(s.ctx, args...)
	Expect(err).NotTo(HaveOccurred())
	return out
}

// createAll creates the objects of some YAML documents.
func (s *site) createAll(documents string) {
	GinkgoHelper()
	for _, object := range objects(documents) {
		Expect(s.Client.Create(s.ctx, object.Unstructured())).To(Succeed())
	}
}

// field reads from kube-system.
func (s *site) field(path string, object ...string) (string, error) {
	return s.Kubectl(s.ctx, append([]string{"get", "--namespace=kube-system", "--output=jsonpath={" + path + "}"}, object...)...)
}

// awaitRollouts waits for the workloads in kube-system, whoever has changed them.
func (s *site) awaitRollouts() {
	GinkgoHelper()
	s.kubectl("rollout", "status", "--timeout=5m", "--namespace=kube-system", "daemonsets,deployments")
}

// withAddresses fills in what settings cannot know.
func (s *site) withAddresses(config settings) settings {
	port := s.Config.Host[strings.LastIndex(s.Config.Host, ":")+1:]
	filled := settings{}
	for field, value := range config {
		filled[field] = strings.NewReplacer(etcdURL, s.EtcdURL, apiPort, port).Replace(value)
	}
	return filled
}

func (s *site) logState(ctx context.Context) {
	events, err := s.Kubectl(ctx, "events", "--all-namespaces", "--types=Warning")
	Expect(err).NotTo(HaveOccurred())
	s.Log.Printf("the cluster ends with these warnings:\n%s", events)
	for _, node := range s.Nodes {
		routes, err := node.Run("ip", "route")
		Expect(err).NotTo(HaveOccurred())
		s.Log.Printf("%s ends with these routes:\n%s", node.Name, routes)
	}
}

// startPods starts a pod on each node and returns their addresses. The arguments are for lab.WorkloadProgram.
func (s *site) startPods(app string, args ...string) (endpoints []lab.Endpoint) {
	GinkgoHelper()
	var pods []*corev1.Pod
	for _, node := range s.Nodes {
		pod := &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: app + "-" + node.Name, Labels: map[string]string{"app": app, "node": node.Name}},
			Spec:       corev1.PodSpec{NodeName: node.Name, Containers: []corev1.Container{{Name: "main", Image: lab.WorkloadImage, Args: args}}},
		}
		Expect(s.Client.Create(s.ctx, pod)).To(Succeed())
		pods = append(pods, pod)
	}
	for _, pod := range pods {
		Eventually(s.ctx, func(g Gomega) {
			g.Expect(s.Client.Get(s.ctx, client.ObjectKeyFromObject(pod), pod)).To(Succeed())
			found, err := s.Endpoints(pod)
			g.Expect(err).NotTo(HaveOccurred())
			endpoints = append(endpoints, found...)
		}).WithTimeout(installTimeout).Should(Succeed())
	}
	return endpoints
}

// startWorkloads leaves the reflector out, which takes no part in a mesh and so has no routes while there is one.
func (s *site) startWorkloads(app string) []lab.Endpoint {
	GinkgoHelper()
	return slices.DeleteFunc(s.startPods(app), func(e lab.Endpoint) bool { return e.Node == s.reflector })
}

// streams starts a UDP stream for each of the pairs.
func streams(sources, targets []lab.Endpoint) (all []*lab.Stream) {
	GinkgoHelper()
	for from, to := range lab.Pairs(sources, targets) {
		stream, err := lab.StartStream(from, to)
		Expect(err).NotTo(HaveOccurred())
		all = append(all, stream)
	}
	Expect(all).NotTo(BeEmpty())
	DeferCleanup(func() { lab.Stop(all...) })
	return all
}

// These match a list of streams.
var allFlowing, allCut = HaveEach(Satisfy((*lab.Stream).Flowing)), HaveEach(Satisfy((*lab.Stream).Cut))

// broken names the streams whose packets are not arriving.
func broken(all []*lab.Stream) (names []string) {
	for _, stream := range all {
		if !stream.Flowing() {
			names = append(names, stream.String())
		}
	}
	return names
}

func (s *site) expectTraffic(sources, targets []lab.Endpoint) {
	GinkgoHelper()
	all := streams(sources, targets)
	Eventually(s.ctx, broken).WithArguments(all).Should(BeEmpty())
	lab.Stop(all...)
}

// expectNoDenials fails if the API server has refused anything to Calico or to the controller.
func (s *site) expectNoDenials() {
	GinkgoHelper()
	const account = "system:serviceaccount:kube-system:"
	users := []string{testbed.ControllerUser, testbed.ProbeUser, "system:serviceaccount:calico-apiserver:calico-apiserver"}
	for _, name := range []string{"calico-node", "canal", "calico-cni-plugin", "calico-kube-controllers", "multus", "typha-cpha", "typha-cpva", "calico-node-cpva"} {
		users = append(users, account+name)
	}
	Expect(slices.Concat(must(s.Requests(account+"calico-node")), must(s.Requests(account+"canal")), must(s.Requests(account+"calico-kube-controllers")))).
		NotTo(BeEmpty(), "the audit log lacks Calico's requests")
	for _, user := range users {
		requests, err := s.Requests(user)
		Expect(err).NotTo(HaveOccurred())
		denied := slices.DeleteFunc(requests, func(r testbed.Request) bool { return r.Code != http.StatusForbidden })
		Expect(denied).To(BeEmpty(), user)
	}
}

//go:build linux

package calico_test

import (
	"fmt"
	"slices"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/test/calico/lab"
)

// defaultDeny spares the system's pods and the test's own, but not the probes.
func defaultDeny(egress string) string {
	return `{apiVersion: crd.projectcalico.org/v1, kind: GlobalNetworkPolicy, metadata: {name: default.deny}, spec: {types: [Ingress, Egress],
  selector: "has(projectcalico.org/namespace) && projectcalico.org/namespace not in {'kube-system', 'default'}", egress: [` + egress + `]}}`
}

const allowDNS = `{action: Allow, destination: {selector: "k8s-app == 'kube-dns'"}}`

// loseOnePercent drops that much of all that arrives at a node, and returns what ends it.
func loseOnePercent(node *lab.Node) (end func()) {
	GinkgoHelper()
	const rule = `table inet lossy { chain in { type filter hook prerouting priority -400; iifname "eth0" numgen random mod 100 < 1 drop; }; }`
	must(node.Run("nft", rule))
	return func() { must(node.Run("nft", "delete table inet lossy")) }
}

// hardship is a cluster with probes, a default deny, a node that has just died, and a lossy network.
type hardship struct {
	*gitOps
	configs []settings
	dead    string
	// pods are those of the live nodes.
	pods      []lab.Endpoint
	endLosses []func()
}

// startHardship deploys the first of the configurations.
func startHardship(ctx SpecContext, configs ...settings) *hardship {
	GinkgoHelper()
	s := newSite(ctx, configs...)
	doomed := s.Nodes[2]
	s.kubectl("cordon", doomed.Name)
	if s.reflector != "" {
		// It has no routes while there is a mesh, so it gets neither DNS nor probes, and another node takes its place.
		s.kubectl("cordon", s.reflector)
		s.addNode(lab.FirstSubnet)
	}
	g, pods := s.startProbed(configs[0], true)
	if s.reflector != "" {
		g.kubectl("label", "nodes", "--selector=!reflector", "probed=true")
		g.setSpec(`{"probes":{"nodeSelector":{"probed":"true"}}}`)
	}
	g.createAll(defaultDeny(allowDNS))
	g.Kill(doomed)
	h := &hardship{gitOps: g, configs: configs, dead: doomed.Name}
	h.pods = slices.DeleteFunc(pods, func(pod lab.Endpoint) bool { return pod.Node == doomed.Name })
	for _, node := range g.Nodes {
		h.endLosses = append(h.endLosses, loseOnePercent(node))
	}
	return h
}

// joinDuring adds a node once the commit has begun to roll out.
func (h *hardship) joinDuring(hash string) {
	GinkgoHelper()
	Eventually(h.ctx, h.status).WithTimeout(installTimeout).Should(Or(HaveField("LastAppliedRevision", HaveSuffix(hash)), Satisfy(isRollingOut)))
	h.endLosses = append(h.endLosses, loseOnePercent(h.addNode(lab.FirstSubnet)))
	if slices.ContainsFunc(h.configs, func(c settings) bool { return c["backend"] == "none" }) {
		Expect(h.RoutePodCIDRs()).To(Succeed())
	}
}

// hardshipTimeout allows for a new BIRD, which waits four minutes for the dead node.
const hardshipTimeout = 20 * time.Minute

func (h *hardship) expectApplied(hash string) {
	GinkgoHelper()
	Expect(ready(h.awaitCommitFor(hash, hardshipTimeout))).To(goesUnnoticed)
}

func (h *hardship) end() {
	GinkgoHelper()
	// Until then, BIRD on the node that has joined waits for it.
	h.kubectl("delete", "node", h.dead)
	Eventually(h.ctx, h.connected).Should(Or(HaveField("Status", metav1.ConditionTrue), HaveField("Reason", v1alpha1.ReasonNotProbing)))
	for _, end := range h.endLosses {
		end()
	}
	h.expectTraffic(h.pods, h.startWorkloads("new"))
	Expect(h.status().Drift).To(BeEmpty())
	h.expectNoDenials()
}

// migrateUnderHardship goes through the configurations, while a node joins.
func migrateUnderHardship(ctx SpecContext, configs ...settings) {
	h := startHardship(ctx, configs...)
	for i, config := range configs[1:] {
		hash := h.pushApproved(config)
		if i == 0 {
			h.joinDuring(hash)
		}
		h.expectApplied(hash)
		AddReportEntry(fmt.Sprintf("change %d of %d is applied", i+1, len(configs)-1))
	}
	h.end()
}

func isRollingOut(status v1alpha1.NetworkSyncStatus) bool {
	return status.Plan != nil && status.Plan.Stage > 0
}

var _ = It("probes pass under a default deny, open nothing in it, and leave when they are turned off", Label("probes", "with"), SpecTimeout(15*time.Minute), func(ctx SpecContext) {
	config := vxlan.pools(firstPool, ipv6Pool)
	g, pods := newSite(ctx, config).startProbed(config, false)
	g.createAll(defaultDeny(""))
	g.setSpec(`{"probes":{"enabled":true,"always":true,"addresses":["` + strings.TrimPrefix(g.Config.Host, "https://") + `"]}}`)
	Eventually(ctx, g.connected).Should(And(HaveField("Status", metav1.ConditionTrue), HaveField("Message", ContainSubstring("DNS has never answered"))))
	Expect(g.kubectl("get", "nodeprobe", "node-1", "--namespace", syncKey.Namespace, "--output=jsonpath={.spec.tasks[?(@.ipv6)].kind}")).To(ContainSubstring("PodUDP"))
	Expect(g.status().Unmanaged).To(HaveExactElements("GlobalNetworkPolicy/default.deny"))

	By("letting no other packet in or out")
	var running corev1.PodList
	Expect(g.Client.List(ctx, &running, client.MatchingLabels{"app.kubernetes.io/component": "pod"})).To(Succeed())
	probe := must(g.Endpoints(&running.Items[0]))[:1]
	Eventually(ctx, slices.Concat(streams(pods, probe), streams(probe, pods))).Should(allCut)
	for from, to := range lab.Pairs(pods, probe) {
		for _, port := range []string{"9442", "9443"} {
			Expect(g.inPod("old-"+from.Node, "get", "http://"+to.IP.String()+":"+port)).Error().To(MatchError(MatchRegexp("(?i)timeout|deadline")))
		}
	}

	By("naming a cut between two nodes")
	must(g.Nodes[1].Run("nft", "table inet cut { chain in { type filter hook input priority -10; ip saddr "+g.Nodes[0].IP+" udp dport 4789 drop; }; }"))
	Eventually(ctx, g.status).Should(WithTransform(ready, And(
		HaveField("Reason", v1alpha1.ReasonConnectionLost), HaveField("Message", ContainSubstring("node-1 to node-2 (PodTCP")))))
	Expect(g.cli("status")).To(ContainSubstring("node-1 to node-2: PodTCP has been lost"))
	must(g.Nodes[1].Run("nft", "delete table inet cut"))
	Eventually(ctx, g.status).Should(WithTransform(ready, goesUnnoticed))

	g.cli("install", "--probes=false")
	Eventually(ctx, g.kubectl).WithArguments("get", "pods,nodeprobes,services,tiers", "--namespace", syncKey.Namespace, "--output=name").ShouldNot(ContainSubstring("probe"))
	g.expectUntroubled()
})

//go:build linux

package calico_test

import (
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

// migrateUnderHardship goes through the configurations under a default deny, with a node that has just died, one that joins, and a lossy network.
func migrateUnderHardship(ctx SpecContext, configs []settings) {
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
	pods = slices.DeleteFunc(pods, func(pod lab.Endpoint) bool { return pod.Node == doomed.Name })
	var ends []func()
	for _, node := range g.Nodes {
		ends = append(ends, loseOnePercent(node))
	}

	for i, config := range configs[1:] {
		hash := g.pushApproved(config)
		if i == 0 {
			Eventually(ctx, g.status).WithTimeout(installTimeout).Should(Or(HaveField("LastAppliedRevision", HaveSuffix(hash)), Satisfy(isRollingOut)))
			ends = append(ends, loseOnePercent(g.addNode(lab.FirstSubnet)))
			if slices.ContainsFunc(configs, func(c settings) bool { return c["backend"] == "none" }) {
				Expect(g.RoutePodCIDRs()).To(Succeed())
			}
		}
		Expect(ready(g.awaitCommitFor(hash, 20*time.Minute))).To(goesUnnoticed)
	}

	// Until then, BIRD on the node that has joined waits for it.
	g.kubectl("delete", "node", doomed.Name)
	Eventually(ctx, g.connected).Should(Or(HaveField("Status", metav1.ConditionTrue), HaveField("Reason", v1alpha1.ReasonNotProbing)))
	for _, end := range ends {
		end()
	}
	g.expectTraffic(pods, g.startWorkloads("new"))
	Expect(g.status().Drift).To(BeEmpty())
	g.expectNoDenials()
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
	for from, to := range pairs(pods, probe) {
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

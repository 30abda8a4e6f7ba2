//go:build linux

package calico_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/test/calico/lab"
)

// acrossRouter has the last node behind the router.
var acrossRouter = []lab.Subnet{lab.FirstSubnet, lab.FirstSubnet, lab.SecondSubnet}

func (g *gitOps) setSpec(spec string) {
	GinkgoHelper()
	g.kubectl("patch", "--namespace", syncKey.Namespace, "networksync", syncKey.Name, "--type=merge", `--patch={"spec":`+spec+`}`)
}

func (g *gitOps) connected() metav1.Condition {
	if condition := apimeta.FindStatusCondition(g.status().Conditions, v1alpha1.ConditionConnected); condition != nil {
		return *condition
	}
	return metav1.Condition{}
}

// startProbed deploys the settings, with cluster DNS, and starts a pod on each node.
func (s *site) startProbed(config settings, probes bool) (*gitOps, []lab.Endpoint) {
	GinkgoHelper()
	skipWithoutImage(lab.DNSImage)
	Expect(s.StartDNS(s.ctx)).To(Succeed())
	g := s.startGit()
	g.installController(fmt.Sprint("--probes=", probes))
	g.deploy(config)
	g.awaitRollouts()
	return g, g.startWorkloads("old")
}

// pushApproved commits the settings with their approvals, and does not wait.
func (g *gitOps) pushApproved(config settings) (hash string) {
	GinkgoHelper()
	hash = g.push(config)
	Eventually(g.ctx, g.status).Should(HaveField("LastHandledReconcileAt", hash))
	if status := g.status(); ready(status).Reason == v1alpha1.ReasonApprovalRequired {
		config, _ = approved(config, status)
		hash = g.push(config)
	}
	return hash
}

// outage is what a bad commit does to the streams between pods.
type outage struct {
	ready metav1.Condition
	disruption
}

func (g *gitOps) suffer(name string, pods []lab.Endpoint, commit func() (hash string)) (result outage) {
	GinkgoHelper()
	result.disruption = g.measure(name, pods, func() string {
		result.ready = ready(g.awaitCommit(commit()))
		return result.ready.Reason + ": " + result.ready.Message
	})
	return result
}

var goesUnnoticed = And(HaveField("Status", metav1.ConditionTrue), HaveField("Message", ContainSubstring("applied and healthy")))

var rackedVXLAN = racked.encapsulation("VXLAN").with("backend", "bird")

// obstacle changes the network between the subnets, and returns what undoes that.
type obstacle func(*site) (remove func() error)

func firewall(rule string) obstacle {
	return func(s *site) func() error {
		Expect(s.Router.Filter(rule)).To(Succeed())
		return func() error { return s.Router.Filter() }
	}
}

// narrowPath carries 1450 bytes and, as many firewalls do, no fragments.
func narrowPath(s *site) func() error {
	Expect(s.Router.LimitMTU(1450)).To(Succeed())
	for _, node := range s.Nodes {
		must(node.Run("nft", "table ip whole { chain in { type filter hook prerouting priority -450; ip frag-off & 0x3fff != 0 drop; }; }"))
	}
	return func() error {
		err := s.Router.LimitMTU(1500)
		for _, node := range s.Nodes {
			// A node would remember the narrow path for ten minutes.
			must(node.Run("ip", "route", "flush", "cache"))
		}
		return err
	}
}

var _ = DescribeTableSubtree("a commit that needs what the network blocks", Label("probes"), func(from, to settings, block obstacle, named string) {
	start := func(ctx SpecContext, probes bool) (*gitOps, []lab.Endpoint) {
		return newSiteIn(ctx, acrossRouter, from, to).withRackRouter().startProbed(from, probes)
	}

	It("is held by probes, and goes ahead once the network is ready", Label("with"), SpecTimeout(15*time.Minute), func(ctx SpecContext) {
		g, pods := start(ctx, true)
		unblock := block(g.site)
		result := g.suffer("with probes", pods, func() string { return g.pushApproved(to) })
		Expect(result.ready).To(And(HaveField("Reason", v1alpha1.ReasonPreflightFailed), HaveField("Message", MatchRegexp(named+" .*node-3"))))
		Expect(result.ready.Message).NotTo(ContainSubstring("from node-1 to node-2"), "they share a subnet")
		Expect(result.Lost).To(BeZero())
		g.reportProbeMemory()

		Expect(unblock()).To(Succeed())
		Eventually(ctx, g.status).WithTimeout(installTimeout).Should(WithTransform(ready, goesUnnoticed))
		g.expectTraffic(pods, g.startWorkloads("new"))
		g.expectUntroubled()
	})

	It("cuts streams without probes", Label("without"), SpecTimeout(15*time.Minute), func(ctx SpecContext) {
		g, pods := start(ctx, false)
		block(g.site)
		result := g.suffer("without probes", pods, func() string { return g.pushApproved(to) })
		Expect(result.ready).To(goesUnnoticed)
		// Only a new pod has the new MTU.
		fresh := g.startWorkloads("new")
		Eventually(ctx, streams(fresh[:2], fresh[2:])).Should(allCut)
	})
},
	Entry("a VXLAN port", vxlan, vxlan.with("felix", "{usageReportingEnabled: false, vxlanPort: 4790}"), firewall("udp dport 4790 drop"), `UDP 4790 \(VXLAN\)`),
	Entry("a move to a tunnel", racked, rackedVXLAN, firewall("udp dport 4789 drop"), `UDP 4789 \(VXLAN\)`),
	Entry("an MTU", vxlan.with("mtu", "1400"), vxlan.with("mtu", "1450"), obstacle(narrowPath), "in packets of 1500 bytes"),
)

var _ = It("probes try BGP's port, IPIP and the routes for pod addresses before traffic needs them", Label("probes", "with"), SpecTimeout(15*time.Minute), func(ctx SpecContext) {
	g, pods := newSiteIn(ctx, acrossRouter, vxlan).startProbed(vxlan, true)
	expectHeld := func(to settings, reason string, paths ...string) {
		GinkgoHelper()
		g.pushApproved(to)
		for _, path := range paths {
			Eventually(ctx, g.status).WithTimeout(installTimeout).Should(WithTransform(ready, And(
				HaveField("Reason", reason), HaveField("Message", MatchRegexp(path+" from (node-3|node-. to node-3)")))))
		}
		Expect(ready(g.status()).Message).NotTo(ContainSubstring("from node-1 to node-2"), "they share a subnet")
	}
	loss := g.measure("two commits that are held", pods, func() string {
		Expect(g.Router.Filter("tcp dport 179 drop", "ip protocol 4 drop")).To(Succeed())
		expectHeld(bgp.encapsulation("IPIP"), v1alpha1.ReasonPreflightFailed, `TCP 179 \(BGP\)`, `IP protocol 4 \(IPIP\)`)
		// So that the first does not go ahead once the router lets it.
		g.commit(vxlan)
		Expect(g.Router.Filter()).To(Succeed())
		expectHeld(bgp, v1alpha1.ReasonWaitingForCondition, "without a tunnel")
		return ready(g.status()).Message
	})
	Expect(loss.Lost).To(BeZero())
})

// reportProbeMemory finds the probes among the processes of every node.
func (g *gitOps) reportProbeMemory() {
	GinkgoHelper()
	peak := regexp.MustCompile(`VmHWM:\s+(\d+) kB`)
	var sizes []string
	for _, file := range must(filepath.Glob("/proc/[0-9]*/cmdline")) {
		// A process that has just ended has neither.
		command, _ := os.ReadFile(file)
		status, _ := os.ReadFile(filepath.Join(filepath.Dir(file), "status"))
		if role, isProbe := strings.CutPrefix(string(command), "/calico-gitops-probe\x00"); isProbe && peak.Match(status) {
			kibibytes := must(strconv.Atoi(string(peak.FindSubmatch(status)[1])))
			Expect(kibibytes).To(BeNumerically("<", 20<<10))
			sizes = append(sizes, fmt.Sprintf("%s %.1f", strings.Trim(role, "\x00"), float64(kibibytes)/1024))
		}
	}
	Expect(sizes).NotTo(BeEmpty())
	slices.Sort(sizes)
	AddReportEntry("the probes' peak resident MiB", strings.Join(sizes, ", "))
}

var _ = Describe("a calico-node that turns ready and forwards nothing", Label("probes"), func() {
	// Felix takes its own tunnel for an unknown pod's interface.
	broken := vxlan.with("node", "{env: {FELIX_INTERFACEPREFIX: 'cali,vxlan'}}")

	It("reaches one node with probes, and is taken back", Label("with"), SpecTimeout(15*time.Minute), func(ctx SpecContext) {
		g, pods := newSite(ctx, vxlan).startProbed(vxlan, true)
		others := streams(pods[1:], pods[1:])
		result := g.suffer("with probes", pods, func() string { return g.pushApproved(broken) })
		Expect(result.ready).To(And(HaveField("Reason", v1alpha1.ReasonRolledBack), HaveField("Message", MatchRegexp(`to node-1 \(Pod`))))
		Expect(result.cutStreams).To(BeEmpty())
		Expect(g.stopStreams(others).Lost).To(BeZero())
		Expect(g.connected()).To(HaveField("Status", metav1.ConditionTrue))
		g.expectUntroubled()
	})

	It("reaches every node without", Label("without"), SpecTimeout(15*time.Minute), func(ctx SpecContext) {
		g, pods := newSite(ctx, vxlan).startProbed(vxlan, false)
		result := g.suffer("without probes", pods, func() string { return g.pushApproved(broken) })
		Expect(result.ready).To(goesUnnoticed)
		Expect(result.cutStreams).To(HaveLen(6))
	})
})

// setPolicies has the next commits hold the documents.
func (g *gitOps) setPolicies(documents string) {
	g.kustomization, g.policies = "resources: [policies.yaml]\n", documents
}

func (s *site) nameServer() []lab.Endpoint {
	GinkgoHelper()
	var pods corev1.PodList
	Expect(s.Client.List(s.ctx, &pods, client.MatchingLabels{"k8s-app": "kube-dns"})).To(Succeed())
	return must(s.Endpoints(&pods.Items[0]))
}

const denyDNS = `{apiVersion: projectcalico.org/v3, kind: GlobalNetworkPolicy, metadata: {name: no-dns}, spec: {selector: all(), types: [Egress],
  egress: [{action: Deny, protocol: UDP, destination: {selector: "k8s-app == 'kube-dns'"}}, {action: Allow}]}}`

var _ = Describe("an approved policy that cuts DNS", Label("probes"), func() {
	// cut returns how it has ended, and what became of a stream to the name server.
	cut := func(g *gitOps, pods []lab.Endpoint, name string, config settings) (metav1.Condition, *lab.Stream) {
		queries := streams(pods, g.nameServer())[0]
		Eventually(g.ctx, queries.Flowing).Should(BeTrue())
		g.setPolicies(denyDNS)
		outcome := ready(g.awaitCommit(g.pushApproved(config)))
		time.Sleep(3 * time.Second)
		AddReportEntry(name, fmt.Sprintf("longest gap %s; %s: %s", lab.Stop(queries)[0].Gap.Round(lab.Interval), outcome.Reason, outcome.Message))
		return outcome, queries
	}

	It("is undone with probes, unless an expectation means it", Label("with"), SpecTimeout(15*time.Minute), func(ctx SpecContext) {
		g, pods := newSite(ctx, vxlan).startProbed(vxlan, true)
		outcome, queries := cut(g, pods, "with probes", vxlan)
		Expect(outcome).To(And(HaveField("Reason", v1alpha1.ReasonRolledBack), HaveField("Message", ContainSubstring("to cluster DNS"))))
		Expect(queries.Flowing()).To(BeTrue())

		meant := vxlan.with("traffic", "{expect: [{name: no-dns, from: calico-gitops/*, to: kube-system/k8s-app=kube-dns, port: 53/UDP, verdict: Deny}]}")
		outcome, queries = cut(g, pods, "when it is meant", meant)
		Expect(outcome).To(goesUnnoticed)
		Expect(queries.Cut()).To(BeTrue())
		g.expectUntroubled()
	})

	It("stays without", Label("without"), SpecTimeout(15*time.Minute), func(ctx SpecContext) {
		g, pods := newSite(ctx, vxlan).startProbed(vxlan, false)
		outcome, queries := cut(g, pods, "without probes", vxlan)
		Expect(outcome).To(goesUnnoticed)
		Expect(queries.Cut()).To(BeTrue())
	})
})

var _ = DescribeTableSubtree("a firewall that closes in mid-migration", Label("probes"), func(stage string) {
	closeFirewall := func(ctx SpecContext, name string, probes bool) outage {
		g, pods := newSiteIn(ctx, acrossRouter, racked, rackedVXLAN).withRackRouter().startProbed(racked, probes)
		return g.suffer(name, pods, func() string {
			hash := g.pushApproved(rackedVXLAN)
			Eventually(ctx, g.status).WithTimeout(installTimeout).WithPolling(100 * time.Millisecond).Should(HaveField("Plan.StageName", stage))
			Expect(g.Router.Filter("udp dport 4789 drop")).To(Succeed())
			if closed := time.Now(); probes {
				Eventually(ctx, g.status).WithPolling(100 * time.Millisecond).Should(WithTransform(ready, HaveField("Reason", v1alpha1.ReasonRollingBack)))
				AddReportEntry("turned back after", time.Since(closed).Round(100*time.Millisecond))
			}
			return hash
		})
	}

	It("has it rolled back with probes", Label("with"), SpecTimeout(15*time.Minute), func(ctx SpecContext) {
		result := closeFirewall(ctx, "with probes", true)
		Expect(result.ready).To(And(HaveField("Reason", v1alpha1.ReasonRolledBack), HaveField("Message", ContainSubstring("node-3"))))
		Expect(result.cutStreams).To(BeEmpty())
	})

	It("cuts streams without", Label("without"), SpecTimeout(15*time.Minute), func(ctx SpecContext) {
		result := closeFirewall(ctx, "without probes", false)
		Expect(result.ready).To(goesUnnoticed)
		Expect(result.cutStreams).To(HaveLen(4))
	})
},
	Entry("before the switch", "assign-tunnels"),
	Entry("after the switch", "switch-traffic"),
)

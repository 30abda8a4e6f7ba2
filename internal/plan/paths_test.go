package plan_test

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/plan"
)

const podRoutes = "pod addresses of 10.244.0.0/16 without a tunnel"

var _ = DescribeTable("A stage names what the network must newly carry", func(before, after string, want ...string) {
	var paths []string
	for _, stage := range between(before, after).Stages {
		for _, path := range stage.Paths {
			paths = append(paths, strings.TrimSpace(stage.Name+": "+path.String()+" "+string(path.Scope)))
		}
	}
	Expect(paths).To(ConsistOf(want))
},
	Entry("nothing, for a restart", "", nodeEnv),
	Entry("nothing, for a lower MTU", "mtu: 1450", "mtu: 1400"),
	Entry("a higher MTU, with the tunnel's header", "mtu: 1400", "mtu: 8950", "apply: UDP 4789 (VXLAN) in packets of 9000 bytes"),
	Entry("one that the nodes detect", "mtu: 1400", "", "apply: UDP 4789 (VXLAN) at the nodes' own MTU"),
	Entry("one without a tunnel", plain+", mtu: 1400", plain+", mtu: 1500", "apply: "+podRoutes+" in packets of 1500 bytes"),
	Entry("another port", "", "felix: {vxlanPort: 4790}", "apply: UDP 4790 (VXLAN)"),
	Entry("a tunnel with a larger header", ipip+", mtu: 1480", "mtu: 1480",
		"switch-traffic: UDP 4789 (VXLAN)", "switch-traffic: UDP 4789 (VXLAN) in packets of 1530 bytes"),
	Entry("BGP before its tunnel", "", ipip, "prepare-nodes: TCP 179 (BGP)", "switch-traffic: IP protocol 4 (IPIP)"),
	Entry("routes, before the overlay goes", ipip, plain, "switch-traffic: "+podRoutes),
	Entry("routes within a subnet", "", "ipPools: [{name: pods, encapsulation: VXLANCrossSubnet}]", "apply: "+podRoutes+" WithinSubnets"),
	Entry("the network's own routes", plain+", ipam: host-local", routed, "roll-nodes: "+podRoutes),
	Entry("a new pool's new tunnel", plain, "ipPools: [{name: pods, encapsulation: None}, {name: next, cidr: 10.245.0.0/16}]", "apply: UDP 4789 (VXLAN)"),
	Entry("a new family", "", dualStack, "apply: UDP 4789 (VXLAN) over IPv6", "apply: UDP 4789 (VXLAN) over IPv6 at the nodes' own MTU"),
	Entry("WireGuard", "", wireGuard, "apply: UDP 51820 (WireGuard)"),
	Entry("flannel's packets", canal+", "+plain+", mtu: 1400", canal+", "+plain+", mtu: 1450", "apply: UDP 8472 (flannel's VXLAN) in packets of 1500 bytes"),
)

var _ = DescribeTable("A stage says what can go to canary nodes first, and what cannot", func(before, after string, want ...string) {
	var reach []string
	for _, stage := range between(before, after).Stages {
		for _, kind := range stage.CanaryStages {
			reach = append(reach, stage.Name+": "+string(kind))
		}
		for _, name := range stage.AllNodes {
			reach = append(reach, stage.Name+": all get "+name)
		}
	}
	Expect(reach).To(ConsistOf(want))
},
	Entry("a restart", "", nodeEnv, "apply: canary-nodes"),
	Entry("a Felix setting, and a restart", "", nodeEnv+", felix: {logSeverityScreen: Debug}", "apply: canary-felix", "apply: canary-nodes"),
	Entry("a setting that all nodes must share", "", "felix: {vxlanPort: 4790, logSeverityScreen: Debug}", "apply: all get Felix's logSeverityScreen, vxlanPort"),
	Entry("the removal of one whose default is not known", "felix: {extra: {goMaxProcs: 2}}", "", "apply: all get Felix's goMaxProcs"),
	Entry("a pool", "", "ipPools: [{name: pods, natOutgoing: false}]", "apply: all get IPPool/pods"),
	Entry("not what only the stages add", ipip+", backend: bird", "backend: bird", "switch-traffic: all get IPPool/pods"),
	Entry("pods that the user replaces", "", nodeEnv+patch("DaemonSet", "calico-node", "replace", "/spec/updateStrategy", "{type: OnDelete}")),
)

var _ = It("What a canary stage adds to a set can be taken out again exactly", func() {
	before, after := objects(""), objects("felix: {logSeverityScreen: Debug}")
	agent, _ := before.NodeAgent()
	marked := plan.WithPausedRoll(plan.WithFelixOn([]string{"a", "b"}, before, after), agent)
	Expect(manifest.Changed(before, marked)).To(ConsistOf(agent.ID, plan.NodeFelixID("a"), plan.NodeFelixID("b")))
	Expect(manifest.Changed(before, plan.WithoutCanaries(marked))).To(BeEmpty())
})

var _ = DescribeTable("BGP sessions are awaited", func(settings, missing string) {
	node := func(name, address string) plan.Node {
		return plan.Node{Name: name, Labels: map[string]string{name: "true"}, Networks: []netip.Prefix{netip.MustParsePrefix(address + "/24")}}
	}
	nodes := []plan.Node{node("a", "10.0.0.1"), node("b", "10.0.0.2"), node("reflector", "10.0.0.3"), node("dead", "10.0.0.4")}
	nodes[2].RouteReflector, nodes[3].Dead = true, true
	established := map[string][]netip.Addr{"a": {netip.MustParseAddr("10.0.0.2"), netip.MustParseAddr("192.0.2.1")}}
	Expect(plan.MissingSessions(objects(settings), nodes, established)).To(Equal("waiting for the BGP sessions of " + missing))
},
	Entry("in a mesh, of all but reflectors and dead nodes", ipip, "b with 10.0.0.1"),
	Entry("with a router", meshOff, "b with 192.0.2.1, reflector with 192.0.2.1"),
	Entry("with reflectors", ipip+", bgp: {nodeToNodeMeshEnabled: false, routeReflectors: {nodeSelector: has(reflector)}}", "a with 10.0.0.3, b with 10.0.0.3"),
)

// birdStart returns the stage that starts BIRD on five nodes.
func birdStart(after string, dead int) plan.Stage {
	facts := &plan.Facts{}
	for i := range 5 {
		facts.Nodes = append(facts.Nodes, plan.Node{Name: fmt.Sprint(i), Labels: map[string]string{"kubernetes.io/os": "linux"}, Dead: i < dead})
	}
	stages := plan.Make(plan.Input{Old: objects(""), New: objects(after), Facts: facts}).Stages
	return stages[slices.IndexFunc(stages, func(s plan.Stage) bool { return s.Name == "prepare-nodes" || s.Name == "start-bird" })]
}

var _ = DescribeTable("BIRD starts on two live nodes at once", func(settings string, dead, limit int) {
	agent, _ := birdStart(plain+settings, dead).Objects.NodeAgent()
	Expect(string(agent.JSON)).To(ContainSubstring(fmt.Sprintf(`"maxUnavailable":%d}`, limit)))
},
	Entry("with none dead", "", 0, 2),
	Entry("with one dead", "", 1, 3),
	Entry("with so many dead that the controller replaces the pods", "", 2, 2),
	Entry("with a higher limit that leaves room for one", ", node: {maxUnavailable: 3}", 2, 4),
)

var _ = DescribeTable("Traffic moves to a new BIRD's routes only once it writes them", func(after string, dead int, awaitsSessions bool, settle time.Duration) {
	Expect(birdStart(after, dead)).To(And(HaveField("AwaitsSessions", awaitsSessions), HaveField("Settle", settle)))
},
	Entry("which is when its sessions are up", plain, 0, true, time.Duration(0)),
	Entry("or when it has given up on a dead node", ipip, 1, false, 4*time.Minute),
	Entry("but nothing waits for one that carries none", "backend: bird", 1, false, time.Duration(0)),
)

var _ = DescribeTable("An expectation means a cut of the probes' DNS", func(from, to, port string, verdict v1alpha1.Verdict, means bool) {
	Expect(plan.MeansToCutDNS([]v1alpha1.Expectation{{From: from, To: to, Port: port, Verdict: verdict}}, "ours")).To(Equal(means))
},
	Entry("for all pods", "*/*", "kube-system/k8s-app=kube-dns", "53/UDP", v1alpha1.VerdictDeny, true),
	Entry("for their namespace, on every port", "ours/*", "kube-system/*", "", v1alpha1.VerdictDeny, true),
	Entry("not for another namespace", "shop/*", "kube-system/*", "", v1alpha1.VerdictDeny, false),
	Entry("not for some pods", "*/app=web", "kube-system/*", "", v1alpha1.VerdictDeny, false),
	Entry("not to another name server", "*/*", "192.0.2.53", "53/UDP", v1alpha1.VerdictDeny, false),
	Entry("not on another port", "*/*", "kube-system/*", "53/TCP", v1alpha1.VerdictDeny, false),
	Entry("not if it allows", "*/*", "kube-system/*", "", v1alpha1.VerdictAllow, false),
)

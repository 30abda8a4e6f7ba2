package plan_test

import (
	"fmt"
	"net/netip"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/calico-gitops/calico-gitops/internal/plan"
)

func nodeWithOS(name, os string) plan.Node {
	return plan.Node{Name: name, Labels: map[string]string{corev1.LabelOSStable: os}}
}

func withVXLANAddress(n plan.Node, address string) plan.Node {
	n.VXLANTunnel, n.VXLANAddresses = true, []netip.Addr{netip.MustParseAddr(address)}
	return n
}

var _ = Describe("a node that calico-node is not meant for", func() {
	agentWith := func(field, value string) string {
		return patch("DaemonSet", "calico-node", "add", "/spec/template/spec/"+field, value)
	}
	affinity := func(term string) string {
		return agentWith("affinity", "{nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: ["+term+"]}}}")
	}
	tainted := func(key string, effect corev1.TaintEffect) plan.Node {
		n := nodeWithOS("b", "linux")
		n.Taints = []corev1.Taint{{Key: key, Effect: effect}}
		return n
	}
	intolerant := agentWith("tolerations", "[]")

	DescribeTable("is told from one that it is meant for",
		func(settings string, b plan.Node, waits bool) {
			a := withVXLANAddress(nodeWithOS("a", "linux"), "10.244.0.1")
			a.NetworkReason = "RouteCreated"
			facts := &plan.Facts{Nodes: []plan.Node{a, b}}
			for _, r := range []plan.Requirement{plan.VXLANTunnels, plan.NodeRoutes} {
				if message := r.Check(facts, objects(settings)); waits {
					Expect(message).To(HaveSuffix(" b"))
				} else {
					Expect(message).To(BeEmpty())
				}
			}
		},
		Entry("Linux", "", nodeWithOS("b", "linux"), true),
		Entry("Windows", "", nodeWithOS("b", "windows"), false),
		Entry("labels unknown", "", plan.Node{Name: "b"}, true),
		Entry("outside the affinity", affinity("{matchExpressions: [{key: edge, operator: Exists}]}"), nodeWithOS("b", "linux"), false),
		Entry("left out by name", affinity("{matchFields: [{key: metadata.name, operator: NotIn, values: [b]}]}"), nodeWithOS("b", "linux"), false),
		Entry("an affinity that cannot be read", affinity("{matchExpressions: [{key: edge, operator: Near}]}"), nodeWithOS("b", "linux"), true),
		Entry("a taint that it tolerates", "", tainted("gpu", corev1.TaintEffectNoSchedule), true),
		Entry("a taint that it does not", intolerant, tainted("gpu", corev1.TaintEffectNoSchedule), false),
		Entry("a mere preference", intolerant, tainted("gpu", corev1.TaintEffectPreferNoSchedule), true),
		Entry("a cordon", intolerant, tainted(corev1.TaintNodeUnschedulable, corev1.TaintEffectNoSchedule), true),
		Entry("no network yet", intolerant, tainted(corev1.TaintNodeNetworkUnavailable, corev1.TaintEffectNoSchedule), true),
	)

	It("excuses only the address that it holds from the temporary pool", func() {
		check := func(allocations int, nodes ...plan.Node) string {
			pool := livePool(temporaryPoolID.Name, "198.19.224.0/19", func(p *plan.Pool) { p.Allocations = allocations })
			return plan.TunnelsReturned.Check(&plan.Facts{Nodes: nodes, Pools: []plan.Pool{pool}}, objects(""))
		}
		linux, windows := nodeWithOS("a", "linux"), nodeWithOS("b", "windows")
		dead := withVXLANAddress(nodeWithOS("c", "linux"), "10.244.0.1")
		dead.Dead = true
		Expect(check(1, linux, withVXLANAddress(windows, "198.19.224.1"))).To(BeEmpty())
		Expect(check(1, withVXLANAddress(linux, "198.19.224.1"), windows)).To(HaveSuffix("tunnel address of a"))
		Expect(check(1, linux, windows, dead)).To(ContainSubstring("1 of the nodes"))
	})

	It("needs no podCIDR in a pool and no block, but must lie outside the pools", func() {
		windows := node("10.250.0.1", "10.12.0.0/24")
		windows.Labels = nodeWithOS("", "windows").Labels
		for _, settings := range []string{routed, "ipPools: [{name: pods, cidr: 10.244.0.0/26}]"} {
			problems, warnings := plan.Preflight(objects(settings), &plan.Facts{Nodes: []plan.Node{windows, windows}})
			Expect(append(problems, warnings...)).To(BeEmpty())
		}
		windows.Addresses = []netip.Addr{netip.MustParseAddr("10.244.0.9")}
		problems, _ := plan.Preflight(objects(""), &plan.Facts{Nodes: []plan.Node{windows}})
		Expect(problems.Error()).To(ContainSubstring("holds the address of node"))
	})

	It("does not count towards the nodes that restart together while BIRD starts", func() {
		facts := &plan.Facts{Nodes: []plan.Node{nodeWithOS("a", "linux"), nodeWithOS("b", "linux")}}
		for i := range 20 {
			facts.Nodes = append(facts.Nodes, nodeWithOS(fmt.Sprint("w", i), "windows"))
		}
		tenth := patch("DaemonSet", "calico-node", "add", "/spec/updateStrategy/rollingUpdate/maxUnavailable", "10%")
		stages := plan.Make(plan.Input{Old: objects(""), New: objects("backend: bird" + tenth), Facts: facts}).Stages
		Expect(find(stages[0].Objects, "DaemonSet", "calico-node")).To(ContainSubstring(`"maxUnavailable":2`))
	})

	It("is known by its lasting taints alone", func() {
		Expect(plan.DaemonSetTaints([]corev1.Taint{
			{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule},
			{Key: "scale-down", Effect: corev1.TaintEffectPreferNoSchedule},
			{Key: "gpu", Effect: corev1.TaintEffectNoExecute, TimeAdded: &metav1.Time{}},
		})).To(Equal([]corev1.Taint{{Key: "gpu", Effect: corev1.TaintEffectNoExecute}}))
	})
})

var _ = It("never passes a requirement that is unknown, or without facts", func() {
	Expect(plan.Requirement("Probes").Check(&plan.Facts{}, nil)).To(ContainSubstring("Probes"))
	for _, r := range []plan.Requirement{plan.NodeRoutes, plan.VXLANTunnels, plan.TunnelsReturned, plan.NoAdminPolicies, "PoolVacated/x"} {
		Expect(r.Known()).To(BeTrue())
		Expect(r.Check(nil, nil)).NotTo(BeEmpty())
		Expect(r.Check(&plan.Facts{}, nil)).To(BeEmpty())
	}
})

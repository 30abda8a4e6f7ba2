package plan_test

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/plan"
)

// sayOnlyIf matches a message that holds want, or no message if want is empty.
func sayOnlyIf(want string) OmegaMatcher {
	if want == "" {
		return BeEmpty()
	}
	return ContainSubstring(want)
}

func node(address, podCIDR string) plan.Node {
	n := plan.Node{Name: "n-" + address, Addresses: []netip.Addr{netip.MustParseAddr(address)}}
	if podCIDR != "" {
		n.PodCIDRs = []netip.Prefix{netip.MustParsePrefix(podCIDR)}
	}
	return n
}

// served returns the objects as an API server would give them back.
func served(set manifest.Set) manifest.Set {
	var live manifest.Set
	for _, o := range set {
		edited, err := o.Edit(func(u *unstructured.Unstructured) error {
			u.SetUID("1234")
			u.SetResourceVersion("7")
			switch {
			case o.ID.IsWorkload():
				return unstructured.SetNestedField(u.Object, "default-scheduler", "spec", "template", "spec", "schedulerName")
			case o.ID.Kind == "FelixConfiguration":
				return unstructured.SetNestedField(u.Object, "Enabled", "spec", "floatingIPs")
			}
			return nil
		})
		Expect(err).NotTo(HaveOccurred())
		live = append(live, edited)
	}
	return live
}

// foreign is an install that keeps its settings in variables, as most installers do.
func foreign(backend string, env ...string) manifest.Set {
	var variables []string
	for _, pair := range append([]string{"DATASTORE_TYPE=kubernetes", "IP=autodetect", "CALICO_NETWORKING_BACKEND=" + backend, "FELIX_IPV6SUPPORT=false",
		"FELIX_HEALTHENABLED=true", "FELIX_DEFAULTENDPOINTTOHOSTACTION=ACCEPT", "FELIX_LOGSEVERITYSCREEN=info", "FELIX_VXLANPORT=4789", "CALICO_MANAGE_CNI=true",
		"CALICO_IPV4POOL_CIDR=10.244.0.0/16", "CALICO_IPV4POOL_IPIP=Always"}, env...) {
		name, value, _ := strings.Cut(pair, "=")
		variables = append(variables, fmt.Sprintf("{name: %s, value: %q}", name, value))
	}
	return served(manifest.NewSet(
		object(`{apiVersion: v1, kind: ConfigMap, metadata: {name: calico-config, namespace: kube-system}, data: {
  conf: '{"name": "k8s-pod-network", "plugins": [{"type": "calico", "log_level": "error", "mtu": 0, "ipam": {"type": "calico-ipam"}}]}'}}`),
		object(`{apiVersion: apps/v1, kind: DaemonSet, metadata: {name: calico-node, namespace: kube-system}, spec: {template: {spec: {
  initContainers: [{name: install-cni, image: "docker.io/calico/cni:v3.31.5", env: [{name: CNI_NETWORK_CONFIG, valueFrom: {configMapKeyRef: {name: calico-config, key: conf}}}]}],
  containers: [{name: calico-node, image: "docker.io/calico/node:v3.31.5", env: [`+strings.Join(variables, ", ")+`]}]}}}}`)))
}

var _ = Describe("with a cluster", func() {
	withFacts := func(before, after string, facts plan.Facts) plan.Plan {
		return plan.Make(plan.Input{Old: objects(before), New: objects(after), Facts: &facts})
	}
	pools := func(change func(*plan.Pool)) []plan.Pool {
		return []plan.Pool{livePool("pods", "10.244.0.0/16", change)}
	}
	isIPIP := func(p *plan.Pool) { p.Encapsulation = "IPIP" }

	It("removes a disabled pool only once it is empty", func() {
		Expect(withFacts(draining, drained, plan.Facts{Pools: pools(func(p *plan.Pool) { p.Allocations = 1 })}).Risk()).To(Equal(plan.Forbidden))
		Expect(withFacts(draining, drained, plan.Facts{Pools: pools(func(p *plan.Pool) { p.Pods = 1 })}).Risk()).To(Equal(plan.Forbidden))
		Expect(withFacts(draining, drained, plan.Facts{Pools: pools(func(p *plan.Pool) { p.Blocks = 2 })}).Risk()).To(Equal(plan.Safe))
		nodes := []plan.Node{node("10.250.0.1", "10.244.1.0/24")}
		Expect([]bool{pools(nil)[0].InUse(nodes, true), pools(nil)[0].InUse(nodes, false)}).To(Equal([]bool{true, false}))
	})

	It("compares a first install with the pools that exist", func() {
		install := func(change func(*plan.Pool)) []string {
			return held(plan.Make(plan.Input{New: objects(""), Facts: &plan.Facts{Pools: pools(change)}}))
		}
		Expect(install(nil)).To(BeEmpty())
		Expect(install(isIPIP)).To(ConsistOf("encapsulation/pods:IPIP->VXLAN"))
		Expect(install(func(p *plan.Pool) { p.BlockSize = 24 })).To(ConsistOf("blockSize/pods:24->26"))
	})

	DescribeTable("heeds the version that the cluster reports",
		func(before, reported, after string, want plan.Risk) {
			Expect(withFacts(before, after, plan.Facts{CalicoVersion: reported}).Risk()).To(Equal(want))
		},
		Entry("someone upgraded by hand", "", "v3.32.1", noTypha, plan.Forbidden),
		Entry("an earlier upgrade never took", "", "v3.30.2", v333, plan.Forbidden),
		Entry("the report leads", "", "v3.32.1", v332, plan.Disruptive),
		Entry("the report lags", v332, "v3.31.7", v332+", "+noTypha, plan.Rolling),
	)

	Context("whose objects are ours already", func() {
		It("takes the server's defaults and others' fields for no change", func() {
			p := plan.Make(plan.Input{Old: served(objects("")), New: objects(""), Live: true})
			Expect(p.Changes).To(BeEmpty())
			Expect(p.Restarts).To(BeEmpty())
			Expect(p.Stages).To(HaveLen(1))
		})

		It("still sees a field that leaves a stored object", func() {
			Expect(held(plan.Make(plan.Input{Old: objects("felix: {vxlanPort: 8472}"), New: objects(""), Live: true}))).To(ConsistOf("felix/vxlanPort:8472->4789"))
		})
	})

	Context("that another installer set up", func() {
		adopt := func(old manifest.Set, settings string, approvals ...string) plan.Input {
			return plan.Input{Old: old, New: objects(settings), Live: true, Adopting: true, Facts: &plan.Facts{Pools: pools(isIPIP)}, Approvals: approvals}
		}

		It("asks for one approval, and says what restarts", func() {
			p := plan.Make(adopt(foreign("bird"), ipip+", "+noTypha))
			Expect(held(p)).To(ConsistOf(plan.AdoptionID))
			Expect(p.Changes).To(HaveLen(2), "the adoption and the patch release")
			Expect(said(p)).To(ContainSubstring("It restarts calico-node."))
			Expect(said(plan.Make(adopt(served(objects(ipip)), ipip)))).To(ContainSubstring("Nothing restarts."))
		})

		It("adds what changes in meaning, wherever the installer kept it", func() {
			p := plan.Make(adopt(foreign("bird", "FELIX_WIREGUARDENABLED=true", "FELIX_NATPORTRANGE=32768:65535"), "mtu: 1400"))
			Expect(held(p)).To(ConsistOf(plan.AdoptionID, "encapsulation/pods:IPIP->VXLAN", "backend:bird->vxlan", "mtu:auto->1400",
				"wireguard:on->off", "felix/natPortRange:32768:65535->none"))
		})

		It("stages a migration from objects that can be applied, and goes on from each under the same approvals", func() {
			in := adopt(foreign("bird"), "")
			in.Approvals = held(plan.Make(in))
			stages := plan.Make(in).Stages
			Expect(len(stages)).To(BeNumerically(">", 2))
			for _, stage := range stages {
				Expect(slices.ContainsFunc(stage.Objects, func(o manifest.Object) bool { return o.Unstructured().GetResourceVersion() != "" })).To(BeFalse())
				Expect(held(plan.Make(plan.Input{Old: stage.Objects, New: in.New, Origin: in.Old, Approvals: in.Approvals}))).To(BeEmpty(), stage.Name)
			}
		})
	})

	manyNodes := func(n int) (nodes []plan.Node) {
		for i := range n {
			nodes = append(nodes, node(fmt.Sprintf("10.250.0.%d", i), ""))
		}
		return nodes
	}
	stray := func(allocations int, cidrs ...string) (facts plan.Facts) {
		for _, cidr := range cidrs {
			facts.StrayBlocks = append(facts.StrayBlocks, plan.Block{CIDR: netip.MustParsePrefix(cidr), Allocations: allocations})
		}
		return facts
	}
	DescribeTable("preflight",
		func(settings string, facts plan.Facts, problem, warning string) {
			problems, warnings := plan.Preflight(objects(settings), &facts)
			Expect(problems.Error()).To(sayOnlyIf(problem))
			Expect(warnings.Error()).To(sayOnlyIf(warning))
		},
		Entry("passes a cluster that suits", "", plan.Facts{KubernetesVersion: "v1.34.3", Nodes: []plan.Node{node("10.250.0.1", "10.244.1.0/24")}, Pools: pools(nil)}, "", ""),
		Entry("refuses a pool over a node's address", "", plan.Facts{Nodes: []plan.Node{node("10.244.50.10", "")}}, "holds the address of node", ""),
		Entry("refuses a live pool of another name", "", plan.Facts{Pools: []plan.Pool{livePool("default-pool", "10.244.0.0/17", nil)}}, "overlaps the cluster's pool default-pool", ""),
		Entry("refuses a new pool whose tunnel is off in Felix", twoPools, plan.Facts{TunnelsOff: []string{"vxlanEnabled"}, Pools: pools(nil)}, "vxlanEnabled: false", ""),
		Entry("leaves that to the stages where a pool migrates", ipip, plan.Facts{TunnelsOff: []string{"ipipEnabled"}, Pools: pools(nil)}, "", ""),
		Entry("refuses another block size", "", plan.Facts{Pools: pools(func(p *plan.Pool) { p.BlockSize = 24 })}, "set blockSize: 24", ""),
		Entry("refuses a range with blocks of another size", "", stray(0, "10.244.1.0/24"), "10.244.1.0/24; set blockSize: 24, or choose another range, or delete", ""),
		Entry("does not advise deleting blocks in use", "", stray(1, "10.244.1.0/24"), "since those blocks still hold addresses", ""),
		Entry("names no size where blocks differ", "", stray(0, "10.244.0.0/26", "10.244.1.0/24"), ": 10.244.1.0/24; choose another range", ""),
		Entry("refuses a range inside such a block", "ipPools: [{name: pods, cidr: 10.244.0.0/24}]", stray(0, "10.244.0.0/22"), "blocks of another size", ""),
		Entry("passes blocks of its own size, and those elsewhere", "", stray(1, "10.244.0.0/26", "10.245.0.0/24"), "", ""),
		Entry("refuses podCIDRs outside the pools under host-local", routed, plan.Facts{Nodes: []plan.Node{node("10.250.0.1", "10.12.0.0/24")}}, "10.12.0.0/24", ""),
		Entry("refuses host-local without podCIDRs", routed, plan.Facts{Nodes: manyNodes(1)}, "--allocate-node-cidrs", ""),
		Entry("names kube-proxy for them otherwise", "", plan.Facts{Nodes: []plan.Node{node("10.250.0.1", "10.12.0.0/24")}}, "", "kube-proxy"),
		Entry("warns of more nodes than blocks", "ipPools: [{name: pods, cidr: 10.244.0.0/20}]", plan.Facts{Nodes: manyNodes(65)}, "", "64 blocks for 65 nodes"),
		Entry("warns before blocks run out", "", plan.Facts{Pools: pools(func(p *plan.Pool) { p.Blocks = 1000 })}, "", "24 of 1024 blocks free"),
		Entry("warns of an untested Kubernetes", "", plan.Facts{KubernetesVersion: "v1.29.0"}, "", "v1.29.0"),
	)

	DescribeTable("a stage waits",
		func(r plan.Requirement, waitsFor string, nodes ...plan.Node) {
			Expect(r.Check(&plan.Facts{Nodes: nodes}, nil)).To(And(sayOnlyIf(waitsFor), HaveSuffix(waitsFor)))
		},
		Entry("for a missing cloud route", plan.NodeRoutes, " b", plan.Node{Name: "a", NetworkReason: "RouteCreated"}, plan.Node{Name: "b", NetworkReason: "NoRouteCreated", NetworkUnavailable: true}),
		Entry("not for routes of which the cluster says nothing", plan.NodeRoutes, "", plan.Node{Name: "a", NetworkReason: "CalicoIsUp"}, plan.Node{Name: "b"}),
		Entry("for a missing tunnel address", plan.VXLANTunnels, " b", plan.Node{Name: "a", VXLANTunnel: true}, plan.Node{Name: "b"}),
		Entry("not for a dead node", plan.VXLANTunnels, "", plan.Node{Name: "a", VXLANTunnel: true}, plan.Node{Name: "b", Dead: true}),
	)

	It("waits for a tunnel address of the family that moves, though the other has one", func() {
		facts := &plan.Facts{
			Pools: []plan.Pool{{Name: "calico-gitops-tunnels-ipv4", NodeSelector: "all()"}},
			Nodes: []plan.Node{{Name: "a", VXLANTunnel: true}, {Name: "b", VXLANTunnelV6: true}},
		}
		Expect(plan.VXLANTunnels.Check(facts, nil)).To(HaveSuffix("address to b"))
		facts.Pools[0].Name = "calico-gitops-tunnels-ipv6"
		Expect(plan.VXLANTunnels.Check(facts, nil)).To(HaveSuffix("address to a"))
	})

	It("waits for admin policies to go", func() {
		Expect(plan.NoAdminPolicies.Check(&plan.Facts{AdminPolicies: 2}, nil)).To(ContainSubstring("2 AdminNetworkPolicy"))
		Expect(plan.NoAdminPolicies.Check(&plan.Facts{}, nil)).To(BeEmpty())
	})
})

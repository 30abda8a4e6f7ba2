package plan_test

import (
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/plan"
)

func stageNamed(stages []plan.Stage, name string) manifest.Set {
	GinkgoHelper()
	i := slices.IndexFunc(stages, func(s plan.Stage) bool { return s.Name == name })
	Expect(i).NotTo(Equal(-1), "no stage %s", name)
	return stages[i].Objects
}

var _ = Describe("the order of stages", func() {
	const restart = "autoScaling: {resources: {node: {cpu: 300m}}}"
	serving := func(set manifest.Set) (names []string) {
		for _, pool := range plan.Observe(set).Pools {
			if pool.ServesPods() {
				names = append(names, pool.Name)
			}
		}
		return names
	}

	DescribeTable("gives pods only the pools that every node carries, and never none, until BIRD runs",
		func(before, after string, want ...string) {
			Expect(serving(between(before, after).Stages[0].Objects)).To(ConsistOf(want))
		},
		Entry("beside a new address family", "", "ipPools: [{name: x, cidr: 10.245.0.0/16, encapsulation: IPIP}, {name: six, cidr: 'fd00:10::/56'}]", "pods", "six"),
		Entry("for a pool that is enabled", "backend: vxlan, ipPools: [{name: x, cidr: 10.245.0.0/16, encapsulation: None, disabled: true}]", added("None"), "pods"),
		Entry("for a pool that drains by its uses", "", "ipPools: [{name: pods, allowedUses: [Tunnel]}, {name: x, cidr: 10.245.0.0/16, encapsulation: IPIP}]", "pods"),
		Entry("for a pool that is disabled", "", "ipPools: [{name: pods, disabled: true}, {name: x, cidr: 10.245.0.0/16, encapsulation: IPIP}]", "pods"),
	)

	It("starts the new BGP sessions beside the old, even while the nodes restart", func() {
		old := objects(ipip + ", " + restart)
		stages := plan.Make(plan.Input{Old: old, New: objects(meshOff), Origin: objects(ipip)}).Stages
		Expect(story(old, stages)).To(Equal([]string{"prepare-nodes: peers=1 (rolls)", "switch-traffic: mesh=false"}))
		Expect(stages[0].Settle).To(Equal(between(ipip, meshOff).Stages[0].Settle))
	})

	DescribeTable("still lets the first stage settle after an unrelated commit",
		func(before, after string) {
			first := between(before, after).Stages[0]
			again := plan.Make(plan.Input{Old: first.Objects, New: objects(after + ", felix: {logSeverityScreen: Debug}"), Origin: objects(before)}).Stages
			Expect(story(first.Objects, again)[0]).To(Equal("prepare:"))
			Expect(again[0].Settle).To(Equal(first.Settle))
		},
		Entry("mesh off", ipip, meshOff),
		Entry("mesh on", meshOff, ipip),
		Entry("eBPF off", ebpf, "dataplane: iptables"),
	)

	It("turns eBPF off before the nodes lose its mounts, in a rollback too", func() {
		current := objects(ebpf + imageTag("node", "v3.31.99"))
		stages := plan.Back(current, objects(""), nil)
		Expect(story(current, stages)).To(Equal([]string{"prepare-nodes: node=v3.31.7 dataplane=iptables (rolls)", "roll-nodes: (rolls)"}))
		Expect(find(stages[0].Objects, "DaemonSet", "calico-node")).To(And(
			ContainSubstring(`"ebpf-bootstrap"`), ContainSubstring(`"mountPath":"/sys/fs/bpf"`), ContainSubstring(`"path":"/sys/fs/bpf"`), Not(ContainSubstring("v3.31.99"))))
	})

	DescribeTable("undoes a switch that has failed without waiting for it to be healthy",
		func(before, after string) {
			current := stageNamed(between(before, after).Stages, "switch-traffic")
			revert := plan.Make(plan.Input{Old: current, New: objects(before), Origin: objects(before)})
			Expect(revert.Stages[0].Name).To(Equal("switch-traffic"))
			Expect(plan.Back(current, objects(before), nil)[0].Name).To(Equal("switch-traffic"))
		},
		Entry("to VXLAN", ipip, ""),
		Entry("to VXLAN, with a lower MTU", ipip+", mtu: 1480", "mtu: 1450"),
		Entry("to IPIP", plain, ipip),
		Entry("to IPIP, beside a harmless change", plain, ipip+", felix: {logSeverityScreen: Debug}"),
		Entry("to WireGuard", "mtu: 1450", "mtu: 1440, wireguard: {enabled: true}"),
	)

	It("does wait, in an undo, for nodes that may still lack BIRD", func() {
		current := plan.Back(objects(""), objects(ipip), nil)[0].Objects
		Expect(plan.Observe(plan.Back(current, objects(ipip), nil)[0].Objects).Pools).To(HaveEach(HaveField("Encapsulation", BeEquivalentTo("VXLAN"))))
	})

	Context("in an upgrade that ends admin policies", func() {
		const group = "policy.networking.k8s.io/"
		upgrade := func(next ...manifest.Object) []plan.Stage {
			admin := own(group+"v1alpha1", "AdminNetworkPolicy", "name: p", "spec: {}")
			return plan.Make(plan.Input{Old: objects("").With(admin), New: objects(v332).With(next...)}).Stages
		}

		It("waits for one that stays in Git, but not for one that the commit removes", func() {
			Expect(upgrade(own(group+"v1alpha1", "AdminNetworkPolicy", "name: p", "spec: {}"))[0].Requires).To(Equal(plan.NoAdminPolicies))
			Expect(upgrade()[0].Requires).To(BeEmpty())
		})

		It("has what replaces them in force before the first node stops enforcing them", func() {
			next := []manifest.Object{
				own(group+"v1alpha2", "ClusterNetworkPolicy", "name: p", "spec: {}"),
				own(calicoV1, "GlobalNetworkPolicy", "name: p", "spec: {}"),
				own(calicoV1, "Tier", "name: t", "spec: {}"),
			}
			first := upgrade(next...)[0].Objects
			for _, o := range next {
				Expect(first.Has(o.ID)).To(BeTrue(), o.ID.Kind)
			}
		})
	})
})

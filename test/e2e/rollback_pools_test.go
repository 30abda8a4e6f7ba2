package e2e_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/test/harness"
	"github.com/calico-gitops/calico-gitops/test/testbed"
)

var _ = Describe("A rollback that could not carry a new pool", func() {
	It("halts while a pod has an address in it, and goes ahead once only a tunnel has", func() {
		const six = "{name: six, cidr: 'fd00:10::/56'}"
		e := newEnv(1)
		e.Install()
		behave("calico-node", "666m", testbed.CrashLoop)
		approve(e, "ipPools: [{name: pods, cidr: 10.244.0.0/16}, "+six+"]", cpu("666m"))
		block, added := harness.Calico("IPAMBlock", "fd00-10--122"), harness.Calico("IPPool", "six")
		e.Create(block, `{"cidr":"fd00:10::/122","affinity":"host:node-1","strictAffinity":false,"allocations":[0,1],"unallocated":[],"attributes":[
			{"handle_id":"vxlan-v6-tunnel-addr-node-1","secondary":{"node":"node-1","type":"vxlanV6TunnelAddress"}},
			{"handle_id":"k8s-pod-network.1","secondary":{"node":"node-1","namespace":"default","pod":"web"}}]}`)
		Eventually(e.Status).Should(HaveField("Pools", ContainElement(And(HaveField("Name", "six"), HaveField("Addresses", int64(2))))))

		failNow(e, "CrashLoopBackOff")
		Expect(e.Await(v1alpha1.ReasonHalted)).To(ContainSubstring("pods have addresses in pool six"))
		Expect(e.Field(harness.CalicoNode, ".spec.template")).To(ContainSubstring(`"IP6"`))

		e.Patch(block, "calico-ipam", `{"spec":{"allocations":[0,null]}}`)
		e.Await(v1alpha1.ReasonRolledBack)
		Expect(e.Field(harness.CalicoNode, ".spec.template")).NotTo(ContainSubstring(`"IP6"`))
		Expect(e.Field(added, ".spec.disabled")).To(Equal("true"))
	})
})

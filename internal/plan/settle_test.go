package plan_test

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/calico-gitops/calico-gitops/internal/plan"
)

var _ = Describe("A stage that can restart Felix", func() {
	readiness := func(op, field, value string) string {
		return patch("DaemonSet", "calico-node", op, "/spec/template/spec/containers/0/readinessProbe/"+field, value)
	}
	rests := func(stages []plan.Stage) map[string]time.Duration {
		byStage := map[string]time.Duration{}
		for _, stage := range stages {
			if stage.Settle > 0 {
				byStage[stage.Name] = stage.Settle
			}
		}
		return byStage
	}

	DescribeTable("rests until readiness would show a Felix that is not back",
		func(before, after string, rest time.Duration) {
			Expect(rests(between(ipip+before, after).Stages)).To(Equal(map[string]time.Duration{
				"prepare": rest, "assign-tunnels": rest, "switch-traffic": rest, "settle-tunnels": rest,
			}))
		},
		Entry("after three failures, ten seconds apart", "", "", 40*time.Second),
		Entry("with a quicker probe", readiness("replace", "periodSeconds", "2"), readiness("replace", "periodSeconds", "2"), 16*time.Second),
		Entry("with a more patient one in the old pods", readiness("add", "failureThreshold", "6"), "", 70*time.Second),
		Entry("with a more patient one in the new pods", "", readiness("add", "failureThreshold", "6"), 70*time.Second),
	)

	It("does so before the nodes lose eBPF's mounts", func() {
		Expect(rests(between(ebpf, "").Stages)).To(HaveKeyWithValue("prepare", 40*time.Second))
	})

	It("rests only briefly in an undo", func() {
		switched := between(ipip, "").Stages[2].Objects
		Expect(rests(plan.Back(switched, objects(ipip), nil))).To(And(Not(BeEmpty()), HaveEach(BeNumerically("<=", 10*time.Second))))
	})

	It("says how long a new setting may take to show", func() {
		Expect(between("", "felix: {logSeverityScreen: Warning}").Stages).To(HaveExactElements(HaveField("TakesEffectWithin", 40*time.Second)))
		Expect(between("", twoPools).Stages).To(HaveExactElements(HaveField("TakesEffectWithin", BeZero())))
	})
})

var _ = DescribeTable("the last stage waits for Felix to fail",
	func(after string, settle, watched time.Duration) {
		Expect(between("", after).Stages).To(ConsistOf(And(HaveField("Settle", settle), HaveField("TakesEffectWithin", watched))))
	},
	Entry("after typha alone has restarted", "typha: {maxConnectionsLowerLimit: 300}", 40*time.Second, time.Duration(0)),
	Entry("not where the nodes restart too", "typha: {maxConnectionsLowerLimit: 300}, "+nodeEnv, time.Duration(0), time.Duration(0)),
	Entry("with probes, after an annotation that it reads",
		patch("FelixConfiguration", "default", "add", "/metadata/annotations", "{config.projectcalico.org/LogSeverityScreen: Info}"), time.Duration(0), 40*time.Second),
	Entry("without probes too, after one that can stop it",
		patch("FelixConfiguration", "default", "add", "/metadata/annotations", "{config.projectcalico.org/InterfacePrefix: a}"), 40*time.Second, 40*time.Second),
	Entry("after such a field", "felix: {extra: {logPrefix: a}}", 40*time.Second, 40*time.Second),
	Entry("not where new pods try that field", "felix: {extra: {logPrefix: a}}, "+nodeEnv, time.Duration(0), 40*time.Second),
)

var _ = DescribeTable("a node's routes outlive its BIRD",
	func(settings string, want time.Duration) {
		Expect(plan.RoutesOutliveBIRD(objects(settings))).To(Equal(want))
	},
	Entry("for ever under VXLAN", "", time.Duration(0)),
	Entry("by BIRD's default", plain, 2*time.Minute),
	Entry("by the mesh's time", plain+", bgp: {asNumber: 65000}"+patch("BGPConfiguration", "default", "add", "/spec/nodeMeshMaxRestartTime", "10m"), 10*time.Minute),
	Entry("by the shortest of the sessions'", plain+", bgp: {peers: [{name: tor, peerIP: 192.0.2.1, asNumber: 65001, maxRestartTime: 5m}]}", 2*time.Minute),
	Entry("by a peer's, without the mesh",
		plain+", bgp: {nodeToNodeMeshEnabled: false, peers: [{name: tor, peerIP: 192.0.2.1, asNumber: 65001, maxRestartTime: 5m}]}", 5*time.Minute),
)

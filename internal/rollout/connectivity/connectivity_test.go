package connectivity_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/netip"
	"slices"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/calico-gitops/calico-gitops/api/probe"
	"github.com/calico-gitops/calico-gitops/internal/plan"
	"github.com/calico-gitops/calico-gitops/internal/rollout/connectivity"
)

func TestConnectivity(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Connectivity")
}

func node(n, zone, subnet int) connectivity.Node {
	return connectivity.Node{
		Name: fmt.Sprint("node-", n), Zone: fmt.Sprint("zone-", zone),
		Networks: []netip.Prefix{netip.PrefixFrom(netip.AddrFrom4([4]byte{10, byte(subnet), byte(n >> 8), byte(n)}), 16)},
		Probes:   connectivity.Probes{PodUID: "uid", PodAddresses: []netip.Addr{netip.AddrFrom4([4]byte{172, 16, byte(n >> 8), byte(n)})}},
	}
}

// site has its nodes answer at once.
type site struct {
	nodes   []connectivity.Node
	demand  connectivity.Demand
	monitor connectivity.Monitor
	orders  connectivity.Orders
	fails   func(node string, check probe.Check) bool
	silent  string
}

func (s *site) run(rounds int) {
	s.demand.Heartbeat, s.demand.Service = time.Hour, []netip.Addr{netip.MustParseAddr("10.96.0.2")}
	for range rounds {
		s.monitor, s.orders = s.monitor.Observe(connectivity.Observation{Nodes: slices.Clone(s.nodes), Baseline: s.demand.Baseline}, time.Unix(1e9, 0)).Ask(s.demand)
		for i, n := range s.nodes {
			assignment := s.orders.Assignments[n.Name]
			report := probe.Report{Question: assignment.Question}
			for _, task := range assignment.Tasks {
				if s.fails != nil && s.fails(n.Name, task.Check) {
					report.Failures = append(report.Failures, probe.Failure{Check: task.Check})
				}
			}
			if n.Name != s.silent {
				s.nodes[i].Report = report
			}
		}
	}
}

func (s *site) peersOf(name string, kind probe.Kind) (peers []string) {
	for _, task := range s.orders.Assignments[name].Tasks {
		if task.Kind == kind {
			peers = append(peers, task.Peer)
		}
	}
	return peers
}

func randomSite(seed uint64, count int) *site {
	random, s := rand.New(rand.NewPCG(seed, 0)), &site{}
	for n := range count {
		// Some zones and subnets are much smaller than others.
		s.nodes = append(s.nodes, node(n, random.IntN(1+random.IntN(4)), random.IntN(1+random.IntN(9))))
	}
	s.nodes[0].Canary = true
	return s
}

var _ = DescribeTable("Peers are few, check each other, cross every boundary, and stay when a node joins", func(count int) {
	for seed := range uint64(5) {
		s := randomSite(seed, count)
		s.run(1)
		byName := map[string]connectivity.Node{}
		for _, n := range s.nodes {
			byName[n.Name] = n
		}
		groups, crossed := map[string]bool{}, map[string]bool{}
		groupsOf := func(n connectivity.Node) []string {
			return []string{n.Zone, n.Networks[0].Masked().String(), fmt.Sprint(n.Canary)}
		}
		for _, n := range s.nodes {
			peers := s.peersOf(n.Name, probe.PodUDP)
			Expect(len(peers)).To(And(BeNumerically(">=", min(3, count-1)), BeNumerically("<=", connectivity.MaxPeers)))
			for _, peer := range peers {
				Expect(slices.Contains(s.peersOf(peer, probe.PodUDP), n.Name)).To(BeTrue())
				for i, group := range groupsOf(n) {
					groups[group] = true
					crossed[group] = crossed[group] || groupsOf(byName[peer])[i] != group
				}
			}
		}
		if count > 10 {
			Expect(crossed).To(Equal(groups))
		}

		before := maps.Clone(s.orders.Assignments)
		s.nodes = append(s.nodes, node(count, 0, 0))
		s.run(1)
		maps.DeleteFunc(before, func(name string, was probe.Assignment) bool {
			return s.orders.Assignments[name].Question == was.Question
		})
		Expect(len(before)).To(BeNumerically("<=", connectivity.MaxPeers+1))
	}
}, Entry(nil, 1), Entry(nil, 2), Entry(nil, 4), Entry(nil, 30), Entry(nil, 1000))

var _ = It("The Service keeps to the nodes that were reached before the change", func() {
	s := randomSite(1, 4)
	s.fails = func(node string, check probe.Check) bool { return node == "node-3" || check.Peer == "node-3" }
	s.run(2)
	Expect(s.orders.Backends).To(ContainElement(s.nodes[3].PodAddresses[0]))
	s.demand.Baseline, s.nodes = s.monitor.Baseline(), append(s.nodes, node(4, 0, 0), node(5, 0, 0))
	s.run(1)
	Expect(s.orders.Backends).To(Equal(s.nodes[2].PodAddresses))
})

var _ = It("A baseline, once stored, has exactly the checks that passed", func() {
	s, random := randomSite(1, 40), rand.New(rand.NewPCG(2, 0))
	failing := map[connectivity.Subject]bool{}
	s.fails = func(node string, check probe.Check) bool {
		subject := connectivity.Subject{Node: node, Check: check}
		if _, decided := failing[subject]; !decided {
			failing[subject] = random.IntN(4) == 0
		}
		return failing[subject]
	}
	s.run(2)
	var baseline connectivity.Baseline
	stored, err := json.Marshal(s.monitor.Baseline())
	Expect(err).NotTo(HaveOccurred())
	Expect(json.Unmarshal(stored, &baseline)).To(Succeed())
	for subject, fails := range failing {
		Expect(baseline.Passed(subject)).To(Equal(!fails), "%v", subject)
		subject.IPv6 = true
		Expect(baseline.Passed(subject)).To(BeFalse())
		subject.IPv6, subject.Peer = false, "a new node"
		Expect(baseline.Passed(subject)).To(BeFalse())
	}
})

var _ = It("A failure is confirmed only once its other end has answered, and its reporter after that", func() {
	s := randomSite(1, 3)
	s.run(2)
	confirmed := func() []connectivity.Failure { return s.monitor.Failures(connectivity.Failure.Confirmed) }
	s.silent, s.fails = "node-2", func(_ string, check probe.Check) bool { return check.Peer == "node-2" }
	s.run(10)
	Expect(s.monitor.HasFailures()).To(BeTrue())
	Expect(confirmed()).To(BeEmpty())

	By("waking the node, whose answer overtakes the others' news")
	s.silent = ""
	s.run(1)
	s.fails = nil
	for range 5 {
		s.run(1)
		Expect(confirmed()).To(BeEmpty())
	}

	s.fails = func(_ string, check probe.Check) bool { return check.Peer == "node-2" }
	s.run(4)
	Expect(connectivity.Describe(confirmed())).To(MatchRegexp(`^node-0 to node-2 \(PodTCP, PodUDP.*node-1 to node-2`))
})

var _ = DescribeTable("A path is tried between the nodes that need it", func(path plan.Path, peers ...string) {
	s := &site{nodes: []connectivity.Node{node(1, 0, 0), node(2, 0, 0), node(3, 0, 1)}, demand: connectivity.Demand{Paths: []plan.Path{path}}}
	s.run(1)
	Expect(s.peersOf("node-1", path.Kind)).To(ConsistOf(peers))
	isUntried := len(s.monitor.Untried(s.demand.Paths)) > 0
	Expect(isUntried).To(Equal(len(peers) == 0))
},
	Entry("all", plan.Path{Kind: probe.NodeIPIP}, "node-2", "node-3"),
	Entry("across subnets", plan.Path{Kind: probe.NodeUDP, Scope: plan.AcrossSubnets}, "node-3"),
	Entry("within one", plan.Path{Kind: probe.PodRoutes, Scope: plan.WithinSubnets, Pool: netip.MustParsePrefix("172.16.0.0/16")}, "node-2"),
	Entry("none, in a family that they lack", plan.Path{Kind: probe.NodeUDP, IPv6: true}),
	Entry("none, in a pool that has no probe", plan.Path{Kind: probe.PodRoutes, Pool: netip.MustParsePrefix("172.17.0.0/16")}),
)

func BenchmarkRound(b *testing.B) {
	for _, count := range []int{100, 1000} {
		b.Run(fmt.Sprint(count, " nodes"), func(b *testing.B) {
			s := randomSite(1, count)
			for b.Loop() {
				s.run(1)
			}
		})
	}
}

package traffic_test

import (
	"fmt"
	"math/rand/v2"
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/calico-gitops/calico-gitops/internal/calico/policy/policytest"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/plan/traffic"
)

// randomChange returns a cluster of the generator's world before and after a few edits.
func randomChange(seed uint64) (before, after traffic.Cluster) {
	random := rand.New(rand.NewPCG(seed, 11))
	options := policytest.Options{Version: []string{v331, v332}[random.IntN(2)], HostPolicies: seed%4 == 0, HostEndpoints: seed%8 == 0}
	world := policytest.World()
	before = traffic.Cluster{
		Objects: policytest.Generate(random, options).Stored(), Version: options.Version,
		PodRanges: policytest.PodRanges(), Known: world, AutoHostEndpoints: seed%8 == 4,
	}
	others := policytest.Generate(random, options).Stored()
	after = before
	for range 1 + random.IntN(2) {
		victim := after.Objects[random.IntN(len(after.Objects))]
		switch random.IntN(10) {
		case 0, 1, 2:
			after.Objects = after.Objects.Filter(func(o manifest.Object) bool { return o.ID != victim.ID })
		case 3:
			after.Version = v332
		case 4:
			after.AutoHostEndpoints = !after.AutoHostEndpoints && options.HostPolicies
		case 5:
			w := world.Workloads[random.IntN(len(world.Workloads))]
			donor := world.Namespaces[world.Workloads[random.IntN(len(world.Workloads))].Namespace]
			before.Objects = before.Objects.With(policytest.Object("v1", "Namespace", "", w.Namespace, world.Namespaces[w.Namespace], struct{}{}))
			after.Objects = after.Objects.With(policytest.Object("v1", "Namespace", "", w.Namespace, donor, struct{}{}))
		default:
			after.Objects = after.Objects.With(others[random.IntN(len(others))])
		}
	}
	return before, after
}

// someEnds picks pods, outside addresses and a node.
func someEnds(random *rand.Rand) []traffic.Endpoint {
	world := policytest.World()
	var all []traffic.Endpoint
	for _, i := range random.Perm(len(world.Workloads))[:5] {
		all = append(all, traffic.Endpoint{Namespace: world.Workloads[i].Namespace, Pod: world.Workloads[i].Pods[0].Name})
	}
	outside, nodes := policytest.Outside(), world.Nodes[random.IntN(len(world.Nodes))].Addresses
	return append(all, question(outside[random.IntN(len(outside))].String(), "*/*", "80").From, question(nodes[0].String(), "*/*", "80").From)
}

// exceeds reports whether some port is in a and not in b.
func exceeds(a, b []traffic.Ports) bool {
	return slices.ContainsFunc(a, func(x traffic.Ports) bool {
		return !slices.ContainsFunc(b, func(y traffic.Ports) bool { return y.Protocol == x.Protocol && y.First <= x.First && x.Last <= y.Last })
	})
}

var _ = It("finds every cut and every opening that some pair of real endpoints has", func() {
	const changes = 100
	var withCut, withOpening, provenHarmless int
	for seed := range uint64(changes) {
		before, after := randomChange(seed)
		difference := traffic.Compare(before, after)
		var cuts, opens bool
		for _, impact := range difference.Impacts {
			Expect(impact.Unknown).NotTo(ContainSubstring("budget"), "seed %d", seed)
			cuts, opens = cuts || impact.Cuts, opens || impact.Opens
		}
		if len(difference.Impacts) > 0 && !cuts {
			provenHarmless++
		}
		old, next := traffic.New(before), traffic.New(after)
		random := rand.New(rand.NewPCG(seed, 12))
		var sawCut, sawOpening bool
		parties := someEnds(random)
		for _, from := range parties {
			for _, to := range parties {
				q := traffic.Question{From: from, To: to, SourcePort: []uint16{40000, policytest.NamedSourcePort}[random.IntN(2)], IPVersion: 4 + 2*random.IntN(2)}
				was, errBefore := old.Reach(q)
				is, errAfter := next.Reach(q)
				if errBefore != nil || errAfter != nil {
					Expect(errBefore).To(MatchError(ContainSubstring("no address family")))
					continue
				}
				where := func() string {
					return fmt.Sprintf("seed %d: %s to %s: %v, then %v", seed, from, to, was.Paths, is.Paths)
				}
				if exceeds(was.AllowedPorts, is.AllowedPorts) {
					sawCut = true
					Expect(cuts).To(BeTrue(), where)
				}
				if exceeds(is.AllowedPorts, was.AllowedPorts) {
					sawOpening = true
					Expect(opens).To(BeTrue(), where)
				}
			}
		}
		withCut, withOpening = withCut+count(sawCut), withOpening+count(sawOpening)
		listsFlows := len(difference.Flows) > 0
		Expect(listsFlows).To(Equal(cuts || opens), "seed %d", seed)
	}
	AddReportEntry("changes", fmt.Sprintf("%d with a cut, %d with an opening, %d proven to cut nothing", withCut, withOpening, provenHarmless))
	Expect(min(withCut, withOpening, provenHarmless)).To(BeNumerically(">", changes/10))
})

func count(holds bool) int {
	if holds {
		return 1
	}
	return 0
}

//go:build linux

package calico_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"net/url"
	"slices"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/calico-gitops/calico-gitops/internal/calico/policy/policytest"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/plan"
)

var (
	policySeed   = flag.Uint64("policy-seed", 1, "the seed of the random policies and packets")
	policyRounds = flag.Int("policy-rounds", 35, "how many sets of random policies to try on pods")
)

const probesPerRound = 400

// rounds says how to try random policies.
type rounds struct {
	// first and count number the rounds. The number and the seed decide a round's policies and packets.
	first, count int
	options      policytest.Options
	peers        []peer
	viaGit       bool
}

var _ = DescribeTableSubtree("Felix and the analyser agree", Label("policy"), func(version string) {
	Describe("on pods", Ordered, ContinueOnFailure, func() {
		var s *policySite
		BeforeAll(func() {
			s = newPolicySite(policySettings(version, "VXLAN"))
			s.install()
		})

		describePolicyFacts(version, func() *policySite { return s })

		It("under random policies", SpecTimeout(20*time.Minute), func(SpecContext) {
			kinds := []string{"Kubernetes ClusterNetworkPolicy"}
			if version == v331 {
				kinds = []string{"Kubernetes AdminNetworkPolicy", "Kubernetes BaselineAdminNetworkPolicy"}
			}
			s.play(rounds{count: *policyRounds, peers: slices.Concat(s.pods, s.outside)}).expectAgreement(slices.Concat(ruleFields, operators, kinds, []string{
				"NetworkPolicy", "GlobalNetworkPolicy", "Kubernetes NetworkPolicy", "no types", "no order", "missing tier",
				"named ports", "source ports", "by tierDefault", "by profile",
			})...)
		})

		It("under random policies that the controller applies", SpecTimeout(20*time.Minute), func(SpecContext) {
			s.write(nil)
			s.play(rounds{first: 1000, count: 6, peers: slices.Concat(s.pods, s.outside), viaGit: true}).expectAgreement()
			s.expectUntroubled()
		})
	})

	Describe("on nodes", Ordered, ContinueOnFailure, func() {
		var s *policySite
		var peers []peer
		features := []string{"applyOnForward", "preDNAT", "by failsafe", "node to node", "pod to node", "node to pod"}
		BeforeAll(func() {
			// All nodes share a subnet, so nothing is tunnelled. The analyser takes host endpoints to see the pods' own packets.
			s = newPolicySite(policySettings(version, "VXLANCrossSubnet"))
			s.config = s.config.with("felix", s.failsafes())
			s.install()
			// A host endpoint's policy also stops IPv6's neighbour discovery, and then loses packets that it allows.
			peers = slices.DeleteFunc(slices.Concat(s.pods, s.nodes, s.nodes, s.outside, s.outside), func(p peer) bool { return p.IP.Is6() })
		})

		It("with host endpoints from Git", SpecTimeout(20*time.Minute), func(SpecContext) {
			options := policytest.Options{HostPolicies: true, HostEndpoints: true}
			s.play(rounds{first: 2000, count: 40, options: options, peers: peers}).expectAgreement(append(features, "doNotTrack")...)
		})

		It("with automatic host endpoints", SpecTimeout(20*time.Minute), func(SpecContext) {
			s.write(nil)
			s.config = s.config.with("kubeControllers", "{hostNetwork: true, autoHostEndpoints: true}")
			s.deploy(s.config)
			Eventually(s.ctx, s.list).WithArguments("hostendpoints").Should(HaveLen(len(s.Nodes)))
			s.play(rounds{first: 3000, count: 30, options: policytest.Options{HostPolicies: true}, peers: peers}).expectAgreement(features...)
			s.expectUntroubled()
		})
	})
}, Entry(v331, v331), Entry(v332, v332), Entry(v333, v333))

// failsafes keeps the API server, typha and the health checks within reach. The last of each list are for the probes to meet.
func (s *policySite) failsafes() string {
	GinkgoHelper()
	server, err := url.Parse(s.Config.Host)
	Expect(err).NotTo(HaveOccurred())
	const control = "{protocol: tcp, port: 5473}, {protocol: tcp, port: 9098}, {protocol: tcp, port: 9099}"
	return fmt.Sprintf(`{usageReportingEnabled: false, extra: {
    failsafeInboundHostPorts: [%[1]s, {protocol: udp, port: %[2]d}, {protocol: tcp, port: 81}, {protocol: tcp, port: 443, net: 198.51.100.0/24}],
    failsafeOutboundHostPorts: [%[1]s, {protocol: tcp, port: %[3]s}, {protocol: udp, port: 53}]}}`, control, markerPort, server.Port())
}

func (s *policySite) play(r rounds) *tally {
	GinkgoHelper()
	result := &tally{features: map[string]int{}}
	r.options.Version = s.config["version"]
	for number := r.first; number < r.first+r.count; number++ {
		random := rand.New(rand.NewPCG(*policySeed, uint64(number)))
		items := policytest.Generate(random, r.options)
		written := inEitherForm(random, items)
		rendered := s.render(written)
		if r.viaGit {
			s.commitPolicies(written)
		} else {
			s.write(rendered)
		}
		name := fmt.Sprint("round-", number)
		probes := s.fromRealSources(s.randomProbes(random, probesPerRound, r.peers))
		different := result.judge(name, plan.TrafficOf(rendered, s.known), probes)
		s.Log.Printf("%s: %d different", name, different)
		if different > 0 {
			s.keep(name, rendered, result.differences[len(result.differences)-different:])
		}
	}
	return result
}

func inEitherForm(random *rand.Rand, items policytest.Items) manifest.Set {
	var written []manifest.Object
	for _, item := range items {
		written = append(written, []manifest.Object{item.V3, item.Stored}[random.IntN(2)])
	}
	return manifest.NewSet(written...)
}

// keep saves a round's objects and differences beside the logs.
func (s *policySite) keep(name string, rendered manifest.Set, differences []string) {
	GinkgoHelper()
	file, err := s.LogFile(name)
	Expect(err).NotTo(HaveOccurred())
	defer file.Close()
	for _, object := range rendered.Filter(isUnderTest) {
		fmt.Fprintf(file, "%s\n", object.JSON)
	}
	fmt.Fprintln(file, strings.Join(differences, "\n"))
}

//go:build linux

package calico_test

import (
	"fmt"
	"math/rand/v2"
	"net/netip"
	"slices"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/calico-gitops/calico-gitops/internal/calico/policy"
	"github.com/calico-gitops/calico-gitops/internal/calico/policy/policytest"
	"github.com/calico-gitops/calico-gitops/internal/plan/traffic"
	"github.com/calico-gitops/calico-gitops/test/calico/lab"
)

// retries are the waits after each sending of a packet. One that never arrives counts as denied.
var retries = []time.Duration{20 * time.Millisecond, 50 * time.Millisecond, 100 * time.Millisecond, 200 * time.Millisecond}

const (
	ipInIP       policy.Protocol = 4
	experimental policy.Protocol = 253
)

// probe is both a packet and the question about it.
type probe struct {
	from, to         peer
	protocol         policy.Protocol
	sourcePort, port uint16
}

func (p probe) packet() lab.Packet {
	return lab.Packet{From: p.from.Endpoint, To: p.to.Endpoint, Protocol: p.protocol, SourcePort: p.sourcePort, Port: p.port}
}

func (p probe) question() traffic.Question {
	question := traffic.Question{
		From: p.from.asked(), To: p.to.asked(), Ports: traffic.Ports{Protocol: p.protocol, First: p.port, Last: p.port}, IPVersion: 4,
	}
	if p.protocol.HasPorts() {
		question.SourcePort = p.sourcePort
	}
	if p.to.IP.Is6() {
		question.IPVersion = 6
	}
	return question
}

func (p probe) String() string {
	return fmt.Sprintf("%s/%s to %s/%s (%s)", p.from.namespace, p.from.name, p.to.namespace, p.to.name, p.packet())
}

func (p peer) asked() traffic.Endpoint {
	if p.isPod() {
		return traffic.Endpoint{Namespace: p.namespace, Pod: p.name}
	}
	return traffic.Endpoint{Range: netip.PrefixFrom(p.IP, p.IP.BitLen())}
}

func deliver(probes []probe) []bool {
	GinkgoHelper()
	var packets []lab.Packet
	for _, p := range probes {
		packets = append(packets, p.packet())
	}
	arrived, err := lab.Deliver(packets, retries...)
	Expect(err).NotTo(HaveOccurred())
	return arrived
}

// freshPort keeps connection tracking from knowing a packet. It strides through the ports above all that are destinations.
func (s *policySite) freshPort() uint16 {
	const first, count, stride = 25000, 40000, 7919
	s.sourcePort = uint16((int(s.sourcePort) + stride) % count)
	return first + s.sourcePort
}

// randomProbes returns distinct probes between the peers. A peer that is listed twice is picked twice as often.
func (s *policySite) randomProbes(random *rand.Rand, count int, peers []peer) (probes []probe) {
	seen := map[probe]bool{}
	for len(probes) < count {
		from, to := peers[random.IntN(len(peers))], peers[random.IntN(len(peers))]
		bothOutside := from.Node == "" && to.Node == ""
		if from == to || from.IP.Is4() != to.IP.Is4() || bothOutside {
			continue
		}
		p := randomProbe(random, from, to)
		// Without ports, a packet in the other direction would count as a reply.
		mayLookLikeReply := p.port == 0 && to.IP.Less(from.IP)
		if seen[p] || mayLookLikeReply {
			continue
		}
		seen[p] = true
		if p.sourcePort == 0 {
			p.sourcePort = s.freshPort()
		}
		probes = append(probes, p)
	}
	return probes
}

func randomProbe(random *rand.Rand, from, to peer) probe {
	ports := policytest.Ports()
	p := probe{from: from, to: to, protocol: policy.TCP, port: ports[random.IntN(len(ports))]}
	switch n := random.IntN(20); {
	case n < 5:
		p.protocol = policy.UDP
		// Nothing answers UDP, so this port can be used again.
		if n == 0 {
			p.sourcePort = policytest.NamedSourcePort
		}
	case n < 7:
		p.protocol = policy.SCTP
	case n < 10:
		// Only requests begin a connection. Connection tracking finds other types invalid.
		types := []uint16{8, 13}
		p.protocol = policy.ICMPv4
		if to.IP.Is6() {
			p.protocol, types = policy.ICMPv6, []uint16{128, 139}
		}
		p.port = types[random.IntN(2)]<<8 + uint16(random.IntN(2))
	case n < 11:
		p.protocol, p.port = []policy.Protocol{policy.UDPLite, experimental}[random.IntN(2)], 0
	}
	return p
}

// expectEverythingArrives shows that, without policies, the lab itself loses no kind of probe.
func (s *policySite) expectEverythingArrives() {
	GinkgoHelper()
	peers := slices.Concat(s.pods, s.nodes, s.outside)
	Eventually(s.ctx, func() (lost []string) {
		probes := s.fromRealSources(s.randomProbes(rand.New(rand.NewPCG(0, 0)), 1000, peers))
		for i, arrived := range deliver(probes) {
			if !arrived {
				lost = append(lost, probes[i].String())
			}
		}
		return lost
	}).Should(BeEmpty())
}

// fromRealSources has nodes send from the address that their own processes would have.
func (s *policySite) fromRealSources(probes []probe) []probe {
	GinkgoHelper()
	for i, p := range probes {
		if !p.from.isNode() {
			continue
		}
		pair := [2]peer{p.from, p.to}
		if _, isKnown := s.sources[pair]; !isKnown {
			s.sources[pair] = s.sourceFor(p.from, p.to)
		}
		probes[i].from = s.sources[pair]
	}
	return probes
}

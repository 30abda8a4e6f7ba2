package netpol_test

import (
	"fmt"
	"math/big"
	"strconv"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/calico-gitops/calico-gitops/internal/calico/policy"
	"github.com/calico-gitops/calico-gitops/internal/plan/traffic"
)

const (
	allPorts = "All Connections"
	noPorts  = "No Connections"
	lastPort = 65535
)

// protocols are those of which the specification speaks.
var protocols = []policy.Protocol{policy.SCTP, policy.TCP, policy.UDP}

// portSet has a bit for each port from 1 of each of the protocols. It is never changed.
type portSet struct{ bits big.Int }

func portSetOf(ranges ...traffic.Ports) *portSet {
	var set portSet
	for _, r := range ranges {
		if r == (traffic.Ports{}) {
			r.Last = lastPort
		}
		for i, protocol := range protocols {
			if r.Protocol == protocol || r.Protocol == 0 {
				one, offset := big.NewInt(1), uint(i)<<16
				above, first := new(big.Int).Lsh(one, offset+uint(r.Last)+1), new(big.Int).Lsh(one, offset+uint(max(r.First, 1)))
				set.bits.Or(&set.bits, above.Sub(above, first))
			}
		}
	}
	return &set
}

// parsePorts reads a text such as "TCP 80,8000-8080,UDP 53".
func parsePorts(text string) *portSet {
	GinkgoHelper()
	switch text {
	case allPorts:
		return portSetOf(traffic.Ports{})
	case noPorts, "":
		return portSetOf()
	}
	var ranges []traffic.Ports
	var protocol policy.Protocol
	for entry := range strings.SplitSeq(text, ",") {
		if name, numbers, found := strings.Cut(entry, " "); found {
			protocol, _ = policy.ParseProtocol(intstr.FromString(name))
			entry = numbers
		}
		port, isValid := policy.ParsePort(intstr.FromString(strings.Replace(entry, "-", ":", 1)))
		Expect(isValid && port.Name == "" && protocol.HasPorts()).To(BeTrue(), "cannot read the ports %q", text)
		ranges = append(ranges, traffic.Ports{Protocol: protocol, First: port.First, Last: port.Last})
	}
	return portSetOf(ranges...)
}

func (s *portSet) without(other *portSet) *portSet {
	var rest portSet
	rest.bits.AndNot(&s.bits, &other.bits)
	return &rest
}

func (s *portSet) isEmpty() bool              { return s.bits.Sign() == 0 }
func (s *portSet) equals(other *portSet) bool { return s.bits.Cmp(&other.bits) == 0 }

func (s *portSet) String() string {
	var entries []string
	for i, protocol := range protocols {
		has := func(port int) bool { return port <= lastPort && s.bits.Bit(i<<16+port) == 1 }
		for port := 1; port <= lastPort; port++ {
			if !has(port) {
				continue
			}
			first := port
			for has(port + 1) {
				port++
			}
			entries = append(entries, fmt.Sprintf("%s %d-%d", protocol, first, port))
		}
	}
	return strconv.Quote(strings.Join(entries, ","))
}

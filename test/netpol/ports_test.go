package netpol_test

import (
	"cmp"
	"slices"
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

// portSet holds ports from 1 of the protocols, in order, as ranges that do not touch.
type portSet []traffic.Ports

func portSetOf(ranges ...traffic.Ports) (set portSet) {
	ranges = slices.SortedFunc(slices.Values(ranges), func(a, b traffic.Ports) int { return cmp.Compare(a.First, b.First) })
	for _, protocol := range protocols {
		for _, r := range ranges {
			if r == (traffic.Ports{}) {
				r = traffic.Ports{Protocol: protocol, Last: lastPort}
			}
			switch last := len(set) - 1; {
			case r.Protocol != protocol || r.Last == 0:
			case last >= 0 && set[last].Protocol == protocol && int(r.First) <= int(set[last].Last)+1:
				set[last].Last = max(set[last].Last, r.Last)
			default:
				set = append(set, traffic.Ports{Protocol: protocol, First: max(r.First, 1), Last: r.Last})
			}
		}
	}
	return set
}

// parsePorts reads a text such as "TCP 80,8000-8080,UDP 53".
func parsePorts(text string) portSet {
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

func (s portSet) without(other portSet) portSet {
	for _, hole := range other {
		var rest portSet
		for _, r := range s {
			if r.Protocol != hole.Protocol {
				rest = append(rest, r)
				continue
			}
			if r.First < hole.First {
				rest = append(rest, traffic.Ports{Protocol: r.Protocol, First: r.First, Last: min(r.Last, hole.First-1)})
			}
			if r.Last > hole.Last {
				rest = append(rest, traffic.Ports{Protocol: r.Protocol, First: max(r.First, hole.Last+1), Last: r.Last})
			}
		}
		s = rest
	}
	return s
}

func (s portSet) isEmpty() bool             { return len(s) == 0 }
func (s portSet) equals(other portSet) bool { return slices.Equal(s, other) }

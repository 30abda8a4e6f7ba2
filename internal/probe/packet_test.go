package probe

import (
	"encoding/binary"
	"net/netip"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/calico-gitops/calico-gitops/api/probe"
)

func TestProbe(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Probe")
}

// verifies sums as a receiver does, by RFC 1071.
func verifies(from, to netip.Addr, protocol byte, segment []byte) bool {
	data := binary.BigEndian.AppendUint16(append(append(from.AsSlice(), to.AsSlice()...), 0, protocol), uint16(len(segment)))
	data = append(append(data, segment...), 0)
	var sum uint32
	for i := 0; i+1 < len(data); i += 2 {
		sum += uint32(binary.BigEndian.Uint16(data[i:]))
		sum = sum&0xffff + sum>>16
	}
	return sum == 0xffff
}

var _ = DescribeTable("A beacon has its size and a valid checksum, and is recognised", func(check probe.Check, size int) {
	from, to := netip.MustParseAddr("192.0.2.1"), netip.MustParseAddr("198.51.100.254")
	if check.IPv6 {
		from, to = netip.MustParseAddr("2001:db8::1"), netip.MustParseAddr("2001:db8:ffff::fe")
	}
	sent := beaconOf(probe.Task{Check: check}, from)
	packet := sent.packet(to, 9001)
	Expect(packet).To(HaveLen(size))
	Expect(check.Kind == probe.NodeIPIP || verifies(from, to, sent.protocol, packet[ipHeader(check.IPv6):])).To(BeTrue())
	arrived, ok := parsePacket(packet, check.IPv6)
	Expect([]any{arrived, ok}).To(HaveExactElements(sent, true))
	for short := range ipHeader(check.IPv6) + beaconBytes {
		_, ok := parsePacket(packet[:short], check.IPv6)
		Expect(ok).To(BeFalse())
	}
},
	Entry("small", probe.Check{Kind: probe.NodeUDP, Port: 4789}, 40),
	Entry("of an odd size, over IPv6", probe.Check{Kind: probe.NodeUDP, Port: 51821, Size: 1451, IPv6: true}, 1451),
	Entry("as large as the link", probe.Check{Kind: probe.NodeIPIP, Size: probe.LinkMTU}, 9001),
	Entry("for BGP", probe.Check{Kind: probe.NodeTCP, Port: 179}, 40),
	Entry("for BGP over IPv6", probe.Check{Kind: probe.NodeTCP, Port: 179, IPv6: true}, 60),
)

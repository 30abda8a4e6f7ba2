package probe

import (
	"encoding/binary"
	"net/netip"
	"syscall"

	"github.com/calico-gitops/calico-gitops/api/probe"
)

// A beacon is a packet that only has to arrive. It looks like the traffic that a change will send, so that
// firewalls treat it alike, and begins with probe.EchoPort: as its source port or, in IPIP, in place of a header.

const (
	// beaconBytes is a small beacon's size, without its IP header: that of a TCP header.
	beaconBytes = 20
	hopLimit    = 64
)

// beacon is what tells one from another.
type beacon struct {
	from     netip.Addr
	protocol byte
	port     uint16
	size     uint16
}

func protocolOf(kind probe.Kind) byte {
	switch kind {
	case probe.NodeTCP:
		return syscall.IPPROTO_TCP
	case probe.NodeIPIP:
		return syscall.IPPROTO_IPIP
	}
	return syscall.IPPROTO_UDP
}

func beaconOf(task probe.Task, from netip.Addr) beacon {
	return beacon{from: from, protocol: protocolOf(task.Kind), port: uint16(task.Port), size: uint16(task.Size)}
}

// packet returns the beacon with its IP header. Routers may not fragment it.
func (b beacon) packet(to netip.Addr, linkMTU int) []byte {
	header := ipHeader(to.Is6())
	size := int(b.size)
	if size == probe.LinkMTU {
		size = min(size, linkMTU)
	}
	packet := make([]byte, max(size, header+beaconBytes))
	payload := packet[header:]
	put := binary.BigEndian.PutUint16
	if to.Is4() {
		packet[0], packet[6], packet[8], packet[9] = 0x45, 0x40, hopLimit, b.protocol
		put(packet[2:], uint16(len(packet)))
		copy(packet[12:], append(b.from.AsSlice(), to.AsSlice()...))
	} else {
		packet[0], packet[6], packet[7] = 0x60, b.protocol, hopLimit
		put(packet[4:], uint16(len(payload)))
		copy(packet[8:], append(b.from.AsSlice(), to.AsSlice()...))
	}
	put(payload, probe.EchoPort)
	put(payload[2:], b.port)
	// These are TCP's urgent pointer, and follow the 8 bytes in which VXLAN and WireGuard would find their own.
	put(payload[18:], b.size)
	switch b.protocol {
	case syscall.IPPROTO_UDP:
		put(payload[4:], uint16(len(payload)))
		put(payload[6:], b.checksum(to, payload))
	case syscall.IPPROTO_TCP:
		const fiveWords, syn = 0x50, 0x02
		payload[12], payload[13] = fiveWords, syn
		put(payload[16:], b.checksum(to, payload))
	}
	return packet
}

// checksum is that of TCP and UDP, in either family.
func (b beacon) checksum(to netip.Addr, payload []byte) uint16 {
	sum := uint32(b.protocol) + uint32(len(payload))
	for _, data := range [][]byte{b.from.AsSlice(), to.AsSlice(), payload} {
		for i, value := range data {
			sum += uint32(value) << (8 * (1 - i%2))
		}
	}
	// To UDP, a checksum of 0 is none.
	return 0xffff - uint16(sum%0xffff)
}

// parseBeacon reads what follows the IP header.
func parseBeacon(from netip.Addr, protocol byte, payload []byte) (beacon, bool) {
	if len(payload) < beaconBytes {
		return beacon{}, false
	}
	return beacon{from: from, protocol: protocol, port: binary.BigEndian.Uint16(payload[2:]), size: binary.BigEndian.Uint16(payload[18:])}, true
}

// parsePacket reads a beacon with its IP header.
func parsePacket(packet []byte, ipv6 bool) (beacon, bool) {
	switch {
	case len(packet) < ipHeader(ipv6):
		return beacon{}, false
	case ipv6:
		return parseBeacon(netip.AddrFrom16([16]byte(packet[8:])), packet[6], packet[ipv6Header:])
	}
	return parseBeacon(netip.AddrFrom4([4]byte(packet[12:])), packet[9], packet[ipv4Header:])
}

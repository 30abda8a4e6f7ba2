//go:build linux

package lab

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"slices"

	"github.com/calico-gitops/calico-gitops/internal/calico/policy"
)

// Packet is the first packet of a connection.
type Packet struct {
	From, To Endpoint
	Protocol policy.Protocol
	// For ICMP, Port is type*256+code, and SourcePort is the identifier.
	SourcePort, Port uint16
}

func (p Packet) String() string {
	return fmt.Sprintf("%s from %s port %d to %s port %d", p.Protocol, p.From.IP, p.SourcePort, p.To.IP, p.Port)
}

// tag ends every packet, so that the receiver knows it.
type tag [8]byte

// bytes returns what follows the IP header. It is well formed, since Felix drops what connection tracking finds invalid.
func (p Packet) bytes(end tag) []byte {
	be := binary.BigEndian
	ports := be.AppendUint16(be.AppendUint16(nil, p.SourcePort), p.Port)
	switch p.Protocol {
	case policy.TCP:
		const fiveWords, syn = 5 << 4, 2
		data := slices.Concat(ports, []byte{0, 0, 0, 1, 0, 0, 0, 0, fiveWords, syn, 0xff, 0xff, 0, 0, 0, 0}, end[:])
		be.PutUint16(data[16:], p.checksum(data))
		return data
	case policy.UDP, policy.UDPLite:
		data := slices.Concat(ports, []byte{0, 16, 0, 0}, end[:])
		be.PutUint16(data[6:], p.checksum(data))
		return data
	case policy.SCTP:
		// One INIT chunk, whose last fields hold the tag.
		data := slices.Concat(ports, make([]byte, 8), []byte{1, 0, 0, 20, 0, 0, 0, 1, 0, 1, 0, 0}, end[:])
		binary.LittleEndian.PutUint32(data[8:], crc32.Checksum(data, crc32.MakeTable(crc32.Castagnoli)))
		return data
	case policy.ICMPv4, policy.ICMPv6:
		data := slices.Concat(ports[2:], []byte{0, 0}, ports[:2], []byte{0, 1}, end[:])
		// For ICMPv6 the kernel fills it in.
		if p.Protocol == policy.ICMPv4 {
			be.PutUint16(data[2:], internetChecksum(data))
		}
		return data
	}
	return end[:]
}

// checksum covers the pseudo-header, whose sum is the same in both families.
func (p Packet) checksum(data []byte) uint16 {
	return internetChecksum(slices.Concat(p.From.IP.AsSlice(), p.To.IP.AsSlice(), []byte{0, byte(p.Protocol), 0, byte(len(data))}, data))
}

func internetChecksum(data []byte) uint16 {
	var sum uint32
	for word := range slices.Chunk(data, 2) {
		sum += uint32(binary.BigEndian.Uint16(word))
	}
	// Of the two forms of zero this gives 0xffff, since to UDP the other means that there is no checksum.
	return uint16(0xffff - sum%0xffff)
}

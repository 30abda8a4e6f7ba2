package policy

import (
	"net/netip"
	"regexp"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/intstr"
)

// Protocol is an IP protocol's number.
type Protocol uint8

// The protocols that have a name.
const (
	ICMPv4  Protocol = 1
	TCP     Protocol = 6
	UDP     Protocol = 17
	ICMPv6  Protocol = 58
	SCTP    Protocol = 132
	UDPLite Protocol = 136
)

var protocolNames = map[Protocol]string{ICMPv4: "ICMP", TCP: "TCP", UDP: "UDP", ICMPv6: "ICMPv6", SCTP: "SCTP", UDPLite: "UDPLite"}

// String returns the name, or else the number.
func (p Protocol) String() string {
	if name, ok := protocolNames[p]; ok {
		return name
	}
	return strconv.Itoa(int(p))
}

// HasPorts reports whether a rule can match ports of the protocol.
func (p Protocol) HasPorts() bool { return p == TCP || p == UDP || p == SCTP }

// ParseProtocol reads a name, in any letter case, or a number from 1 to 255.
func ParseProtocol(value intstr.IntOrString) (Protocol, bool) {
	text := value.String()
	for protocol, name := range protocolNames {
		if strings.EqualFold(name, text) {
			return protocol, true
		}
	}
	number, err := strconv.ParseUint(text, 10, 8)
	return Protocol(number), err == nil && number > 0
}

// Port is a range of ports, or a name that each endpoint resolves.
type Port struct {
	First, Last uint16
	Name        string
}

var (
	portRange = regexp.MustCompile(`^(\d+)(?::(\d+))?$`)
	portName  = regexp.MustCompile(`^[a-zA-Z0-9_.-]{1,128}$`)
)

// ParsePort reads a number, a range such as 80:90, or a name. Like Calico's own reader, it takes port 0.
func ParsePort(value intstr.IntOrString) (Port, bool) {
	text := value.String()
	match := portRange.FindStringSubmatch(text)
	if match == nil {
		return Port{Name: text}, value.Type == intstr.String && portName.MatchString(text)
	}
	if match[2] == "" {
		match[2] = match[1]
	}
	first, firstErr := strconv.ParseUint(match[1], 10, 16)
	last, lastErr := strconv.ParseUint(match[2], 10, 16)
	return Port{First: uint16(first), Last: uint16(last)}, firstErr == nil && lastErr == nil && first <= last
}

// ParseNet reads a range or an address, and clears the host bits.
func ParseNet(text string) (netip.Prefix, bool) {
	if prefix, err := netip.ParsePrefix(text); err == nil {
		return prefix.Masked(), true
	}
	address, err := netip.ParseAddr(text)
	return netip.PrefixFrom(address, address.BitLen()), err == nil && address.Zone() == ""
}

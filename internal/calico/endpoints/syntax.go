package endpoints

import (
	"errors"
	"fmt"
	"net/netip"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/calico-gitops/calico-gitops/internal/calico/policy"
)

// Ref is one end of a connection as people write it: a range, or pods.
type Ref struct {
	Range netip.Prefix
	// Namespace is empty for any.
	Namespace string
	// Labels is nil for any.
	Labels map[string]string
	// Pod names one pod, in place of Labels.
	Pod string
}

var errNoRef = errors.New("write an address, a range, or NAMESPACE/LABELS such as shop/app=web, where either part may be *")

// ParseRef reads an address, a range, NAMESPACE/LABELS or NAMESPACE/POD. The error says what to write.
func ParseRef(text string) (Ref, error) {
	first, rest, hasSlash := strings.Cut(strings.TrimSpace(text), "/")
	if address, err := netip.ParseAddr(first); err == nil {
		return parseRange(address, rest, hasSlash)
	}
	if !hasSlash || rest == "" {
		return Ref{}, errNoRef
	}
	var ref Ref
	if first != "*" {
		if len(validation.IsDNS1123Label(first)) > 0 {
			return Ref{}, fmt.Errorf("%q is neither an address nor a namespace; %w", first, errNoRef)
		}
		ref.Namespace = first
	}
	var err error
	switch {
	case rest == "*":
	case strings.Contains(rest, "="):
		ref.Labels, err = parseLabels(rest)
	case ref.Namespace == "" || len(validation.IsDNS1123Subdomain(rest)) > 0:
		err = errNoRef
	default:
		ref.Pod = rest
	}
	return ref, err
}

func parseRange(address netip.Addr, length string, hasLength bool) (Ref, error) {
	if address.Zone() != "" || address.Is4In6() {
		return Ref{}, errors.New("write a plain IPv4 or IPv6 address")
	}
	if !hasLength {
		return Ref{Range: netip.PrefixFrom(address, address.BitLen())}, nil
	}
	prefix, err := netip.ParsePrefix(address.String() + "/" + length)
	switch {
	case err != nil:
		return Ref{}, fmt.Errorf("write a prefix length from 0 to %d", address.BitLen())
	case prefix != prefix.Masked():
		return Ref{}, fmt.Errorf("it has host bits set; write %s or %s", prefix.Masked(), address)
	}
	return Ref{Range: prefix}, nil
}

func parseLabels(text string) (map[string]string, error) {
	labels := map[string]string{}
	for pair := range strings.SplitSeq(text, ",") {
		name, value, ok := strings.Cut(pair, "=")
		name, value = strings.TrimSpace(name), strings.TrimSpace(value)
		if isLabel := len(validation.IsQualifiedName(name)) == 0 && len(validation.IsValidLabelValue(value)) == 0; !ok || !isLabel {
			return nil, fmt.Errorf("%q is not a label; write labels as app=web,tier=front", pair)
		}
		if _, repeated := labels[name]; repeated {
			return nil, fmt.Errorf("a pod has the label %s only once; remove one", name)
		}
		labels[name] = value
	}
	return labels, nil
}

// PortRange is a range of one protocol's ports. For ICMP they stand for type*256+code.
type PortRange struct {
	Protocol    policy.Protocol
	First, Last uint16
}

var errNoPorts = errors.New("write a port such as 5432/TCP, a range such as 8000-8080/UDP, or a protocol such as ICMP")

// ParsePorts reads 5432/TCP, 8000-8080/udp, a bare port or range, which means TCP, or a protocol's name, which means all of it.
func ParsePorts(text string) (PortRange, error) {
	ports, name, hasProtocol := strings.Cut(strings.TrimSpace(text), "/")
	if !hasProtocol {
		if protocol, ok := protocolNamed(ports); ok && protocol.HasPorts() {
			return PortRange{Protocol: protocol, First: 1, Last: 65535}, nil
		} else if ok {
			return PortRange{Protocol: protocol, Last: 65535}, nil
		}
		name = policy.TCP.String()
	}
	protocol, ok := protocolNamed(name)
	if !ok {
		return PortRange{}, errNoPorts
	}
	if !protocol.HasPorts() {
		return PortRange{}, fmt.Errorf("policies match no ports of %s; write %[1]s alone", protocol)
	}
	from, to, isRange := strings.Cut(ports, "-")
	if !isRange {
		to = from
	}
	first, firstErr := strconv.ParseUint(from, 10, 16)
	last, lastErr := strconv.ParseUint(to, 10, 16)
	switch err := errors.Join(firstErr, lastErr); {
	case errors.Is(err, strconv.ErrSyntax):
		return PortRange{}, errNoPorts
	case err != nil || first == 0:
		return PortRange{}, errors.New("write a port from 1 to 65535")
	case first > last:
		return PortRange{}, fmt.Errorf("write the lower port first, as in %d-%d", last, first)
	}
	return PortRange{Protocol: protocol, First: uint16(first), Last: uint16(last)}, nil
}

// protocolNamed takes no number, since a bare number is a port.
func protocolNamed(name string) (policy.Protocol, bool) {
	for _, protocol := range []policy.Protocol{policy.TCP, policy.UDP, policy.SCTP, policy.ICMPv4, policy.ICMPv6, policy.UDPLite} {
		if strings.EqualFold(name, protocol.String()) {
			return protocol, true
		}
	}
	return 0, false
}

// String gives the form that ParsePorts reads.
func (r PortRange) String() string {
	switch {
	case r.First <= 1 && r.Last == 65535:
		return r.Protocol.String()
	case r.First == r.Last:
		return fmt.Sprintf("%d/%s", r.First, r.Protocol)
	}
	return fmt.Sprintf("%d-%d/%s", r.First, r.Last, r.Protocol)
}

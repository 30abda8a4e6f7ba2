package policy

import (
	"fmt"
	"net/netip"
	"regexp"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/validate/content"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/calico-gitops/calico-gitops/internal/calico"
	"github.com/calico-gitops/calico-gitops/internal/calico/selector"
	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
)

// format checks a text, and returns it as the API stores it. The error is a diag.Problem without a position.
type format func(text string) (string, error)

// formats holds what a field's tag may name.
var formats = map[string]format{
	"name":           must(isName, "a name", "use lower-case letters, digits, - and ."),
	"portName":       must(isPortName, "the name of a port", fixPortName),
	"interface":      must(interfaceName.MatchString, "an interface", "use * alone, or up to 15 letters, digits, _, . and -"),
	"interfaces":     must(interfacePattern.MatchString, "a pattern of interfaces", "use up to 15 letters, digits, *, _, . and -"),
	"path":           must(httpPath.MatchString, "a path", "start with /, and leave out spaces, ? and #"),
	"address":        must(isAddress, "an IP address", "write one without a prefix length, such as 192.0.2.1"),
	"peer":           must(isPeer, "an IP address", "write one such as 192.0.2.1, 192.0.2.1:179 or [2001:db8::1]:179"),
	"addresses":      must(isAddressOrRange, "an IP address or a CIDR", "write one in each entry, such as 192.0.2.0/24"),
	"community":      must(calico.IsCommunity, "a BGP community", "write two 16-bit or three 32-bit numbers, such as 64496:100"),
	"regexp":         must(isRegexp, "a regular expression", "use Go's syntax"),
	"network":        formatNetwork,
	"networkOrHost":  formatNetworkOrHost,
	"protocol":       formatProtocol,
	"port":           formatPort,
	"duration":       formatDuration,
	"selector":       formatSelector,
	"anySelector":    formatAnySelector,
	"peerNamespaces": formatPeerNamespaces,
}

const fixPortName = "use up to 15 lower-case letters, digits and -, with at least one letter"

var (
	interfaceName    = regexp.MustCompile(`^(\*|[\w.-]{1,15})$`)
	interfacePattern = regexp.MustCompile(`^[\w.*-]{1,15}$`)
	httpPath         = regexp.MustCompile(`^/[^ ?#]*$`)
)

func isNot(text, what, fix string) error {
	return diag.Problem{Message: diag.Quote(text) + " is not " + what, Fix: fix}
}

func must(valid func(string) bool, what, fix string) format {
	return func(text string) (string, error) {
		if !valid(text) {
			return text, isNot(text, what, fix)
		}
		return text, nil
	}
}

func isName(text string) bool { return len(content.IsDNS1123Subdomain(text)) == 0 }

func isPortName(text string) bool { return len(validation.IsValidPortName(text)) == 0 }

func isAddress(text string) bool { return isAddressOrRange(text) && !strings.Contains(text, "/") }

func isAddressOrRange(text string) bool {
	_, ok := ParseNet(text)
	return ok
}

func isPeer(text string) bool {
	withPort, err := netip.ParseAddrPort(text)
	return isAddress(text) || err == nil && withPort.Port() > 0 && withPort.Addr().Zone() == ""
}

func isRegexp(text string) bool {
	_, err := regexp.Compile(text)
	return err == nil
}

func formatNetwork(text string) (string, error) {
	if host, ok := ParseNet(text); ok && isAddress(text) {
		return text, isNot(text, "a CIDR", "write "+host.String())
	}
	_, err := calico.ParseCIDR(text)
	return text, err
}

func formatNetworkOrHost(text string) (string, error) {
	if isAddress(text) {
		return text, nil
	}
	return formatNetwork(text)
}

func formatProtocol(text string) (string, error) {
	protocol, ok := ParseProtocol(intstr.FromString(text))
	if !ok {
		return text, isNot(text, "a protocol", "use TCP, UDP, SCTP, ICMP, ICMPv6, UDPLite or a number from 1 to 255")
	}
	// A number stays one: only the names ICMP and ICMPv6 imply a family.
	if strings.EqualFold(text, protocol.String()) {
		return protocol.String(), nil
	}
	return strconv.Itoa(int(protocol)), nil
}

func formatPort(text string) (string, error) {
	switch port, ok := ParsePort(intstr.FromString(text)); {
	case ok && isPortName(port.Name):
		return text, nil
	case !ok || port.First == 0:
		return text, isNot(text, "a port", "give each entry one number from 1 to 65535, a range such as 8080:8090, or a port's name")
	case port.First == port.Last:
		return strconv.Itoa(int(port.First)), nil
	default:
		return fmt.Sprintf("%d:%d", port.First, port.Last), nil
	}
}

func formatDuration(text string) (string, error) {
	duration, err := time.ParseDuration(text)
	if err != nil {
		return text, isNot(text, "a duration", "write a number and a unit, such as 90s")
	}
	return duration.String(), nil
}

func formatSelector(text string) (string, error) {
	err := calico.CheckSelector(text)
	if err == nil && strings.Contains(text, "global()") {
		err = diag.Problem{Message: diag.Quote(text) + " holds global(), which Calico refuses even in quotes", Fix: "no label has that value; remove it"}
	}
	return text, err
}

func formatAnySelector(text string) (string, error) {
	_, err := selector.Parse(text)
	return text, err
}

func formatPeerNamespaces(text string) (string, error) {
	parsed, err := selector.Parse(text)
	if err != nil {
		return text, err
	}
	// Parentheses and double negations leave no trace in the tree, but Calico refuses them too.
	isAlone := parsed.Op == selector.Global && strings.Count(text, "(") == 1 && !strings.Contains(text, "!")
	if !isAlone && strings.Contains(text, "global(") {
		return text, diag.Problem{Message: diag.Quote(text) + " combines global() with something else", Fix: "give global() a rule of its own"}
	}
	return text, nil
}

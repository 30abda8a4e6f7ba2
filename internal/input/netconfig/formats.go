package netconfig

import (
	"bytes"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"net/netip"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/calico-gitops/calico-gitops/internal/calico"
	"github.com/calico-gitops/calico-gitops/internal/calico/endpoints"
	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
)

// formats holds, for each format tag, what checks a text and returns its canonical spelling.
var formats = map[string]func(text string) (string, error){
	"version":       canonicalVersion,
	"cidr":          canonicalCIDR,
	"ipamCIDR":      canonicalIPAMCIDR,
	"host":          canonicalHost,
	"peer":          canonicalPeer,
	"url":           checkURL,
	"autodetection": canonicalAutodetection,
	"selector":      checkSelector,
	"regexp":        checkRegexp,
	"duration":      canonicalDuration,
	"portRange":     canonicalPortRange,
	"endpoint":      checkEndpoint,
	"ports":         canonicalPorts,
	"community":     checkCommunity,
	"certificates":  canonicalCertificates,
	"name": accepted(validation.IsDNS1123Subdomain, "is not an object's name",
		"use up to 253 lower-case letters, digits, - and ."),
	"label":     accepted(validation.IsDNS1123Label, "is not a workload's name", "use up to 63 lower-case letters, digits and -"),
	"secretKey": accepted(validation.IsConfigMapKey, "is not a Secret's key", "use letters, digits, -, _ and ."),

	"kubernetesVersion": matching(`v?1\.\d{1,3}([.+-][\w.+-]*)?`, "is not a Kubernetes version", `write it as "1.34"`),
	"network":           matching(`[a-zA-Z0-9][\w.-]*`, "is not a CNI network's name", "use letters, digits, -, _ and ."),
	"hostPath":          matching(`/[\w./@+-]+`, "is not an absolute path", "start it with /, and use no spaces"),
	"word":              matching(`[\w.:@-]+`, "is not an interface's name", "write one name, such as eth1"),
	"interfaces":        matching(`[\w.*-]{1,15}`, "is not a pattern for interfaces", "use up to 15 letters, digits, -, _, . and *"),
	"budget":            matching(`[1-9]\d{0,5}|([1-9]\d?|100)%`, "is not a number of nodes", "write 1 or more, or 1% to 100%"),
	"image": matching(`([a-zA-Z0-9][\w.-]*|\[[\da-f:]+\])(:\d+)?(/[\w.-]+)*(/|(:\w[\w.-]*)?(@sha256:[\da-f]{64})?)`,
		"is not an image's name", "write it as registry.example.com/path, without a scheme"),
	"object": matching(`\w+/[^/\s]+`, "is not an object", "write Kind/name, without a namespace"),
	"digest": matching(`sha256:[0-9a-f]{64}`, "is not a digest", "write sha256: and 64 hex digits"),
	"overrides": matching(`(\w+=(true|false|),)*\w+=(true|false|)`,
		"is not a list of overrides", "write Name=true,Other=false without spaces"),
}

func matching(pattern, what, fix string) func(string) (string, error) {
	whole := regexp.MustCompile(`^(?:` + pattern + `)$`)
	return func(text string) (string, error) {
		if !whole.MatchString(text) {
			return "", invalidValue(text, what, fix)
		}
		return text, nil
	}
}

func accepted(check func(string) []string, what, fix string) func(string) (string, error) {
	return func(text string) (string, error) {
		if len(check(text)) > 0 {
			return "", invalidValue(text, what, fix)
		}
		return text, nil
	}
}

func canonicalCIDR(text string) (string, error) {
	prefix, err := calico.ParseCIDR(text)
	return prefix.String(), err
}

func canonicalHost(text string) (string, error) {
	if addr, err := netip.ParseAddr(strings.Trim(text, "[]")); err == nil && addr.Zone() == "" {
		return addr.String(), nil
	}
	name := strings.ToLower(text)
	if len(validation.IsDNS1123Subdomain(strings.TrimSuffix(name, "."))) > 0 || strings.Trim(name, "0123456789.") == "" {
		return "", invalidValue(text, "is not an IP address or a DNS name", "write it without a scheme or a port")
	}
	return name, nil
}

func canonicalPeer(text string) (string, error) {
	if addr, err := netip.ParseAddr(text); err == nil && addr.Zone() == "" {
		return addr.String(), nil
	}
	if peer, err := netip.ParseAddrPort(text); err == nil && peer.Port() != 0 && peer.Addr().Zone() == "" {
		return peer.String(), nil
	}
	return "", invalidValue(text, "is not an IP address", "write 192.0.2.1, 192.0.2.1:179 or [2001:db8::1]:179")
}

// checkURL does not repeat the text, which may hold a password.
func checkURL(text string) (string, error) {
	u, err := url.Parse(text)
	isHTTP := err == nil && (u.Scheme == "http" || u.Scheme == "https")
	switch {
	case !isHTTP || u.Hostname() == "" || strings.ContainsAny(text, `," \`):
		return "", diag.Problem{Message: "is not one http or https URL", Fix: "write it as https://10.0.0.1:2379"}
	case u.User != nil:
		return "", diag.Problem{Message: "holds credentials", Fix: "use client certificates, through spec.datastore.secretName"}
	}
	return text, nil
}

func canonicalAutodetection(text string) (string, error) {
	method, argument, hasArgument := strings.Cut(text, "=")
	method = strings.ToLower(method)
	check := map[string]func(string) (string, error){
		"can-reach": canonicalHost, "interface": checkRegexp, "skip-interface": checkRegexp, "cidr": checkLooseCIDR,
	}[method]
	if !hasArgument && (method == "first-found" || method == "kubernetes-internal-ip") {
		return method, nil
	}
	parts := strings.Split(argument, ",")
	tooManyHosts := method == "can-reach" && len(parts) > 1
	if check == nil || argument == "" || tooManyHosts {
		return "", invalidValue(text, "is not a detection method",
			"use first-found, kubernetes-internal-ip, can-reach=HOST, interface=REGEXP, skip-interface=REGEXP or cidr=CIDR")
	}
	for i, part := range parts {
		parts[i] = strings.TrimSpace(part)
		if _, err := check(parts[i]); err != nil {
			return "", err
		}
	}
	return method + "=" + strings.Join(parts, ","), nil
}

// checkLooseCIDR allows host bits, as Calico's address detection does.
func checkLooseCIDR(text string) (string, error) {
	if _, err := netip.ParsePrefix(text); err != nil {
		return canonicalCIDR(text)
	}
	return text, nil
}

func checkSelector(text string) (string, error) { return text, calico.CheckSelector(text) }

func checkCommunity(text string) (string, error) {
	if !calico.IsCommunity(text) {
		return "", invalidValue(text, "is not a BGP community", "write two 16-bit or three 32-bit numbers, such as 64496:100")
	}
	return text, nil
}

func checkRegexp(text string) (string, error) {
	if _, err := regexp.Compile(text); err != nil || text == "" {
		return "", invalidValue(text, "is not a regular expression", "use Go's syntax, such as ^(eth|bond).*")
	}
	return text, nil
}

// canonicalDuration spells a duration as Calico does when it rewrites an object, or that would be drift.
func canonicalDuration(text string) (string, error) {
	duration, err := time.ParseDuration(text)
	if err != nil || duration < 0 || duration%time.Millisecond != 0 {
		return "", invalidValue(text, "is not a duration in whole milliseconds", "write a number and a unit, such as 90s")
	}
	// Calico's CRDs refuse a decimal point.
	if duration%time.Second != 0 {
		return strconv.FormatInt(duration.Milliseconds(), 10) + "ms", nil
	}
	return duration.String(), nil
}

// The quantity parser takes very long over a large exponent.
var plainQuantity = regexp.MustCompile(`^[\d.]{1,20}([a-zA-Z]{0,2}|[eE]\d)$`)

// checkQuantity takes an amount of cpu or of memory.
func checkQuantity(text, of string) (string, error) {
	if plainQuantity.MatchString(text) {
		if quantity, err := resource.ParseQuantity(text); err == nil && quantity.Sign() > 0 {
			return text, nil
		}
	}
	return "", invalidValue(text, "is not a quantity above zero", "write it as "+map[string]string{"cpu": "250m", "memory": "200Mi"}[of])
}

func canonicalPortRange(text string) (string, error) {
	first, last, _ := strings.Cut(text, ":")
	low, errLow := strconv.ParseUint(first, 10, 16)
	high, errHigh := strconv.ParseUint(last, 10, 16)
	bothPorts := errLow == nil && errHigh == nil && low > 0
	if !bothPorts || low >= high {
		return "", invalidValue(text, "is not a range of ports", "write it as 32768:65535")
	}
	return strconv.FormatUint(low, 10) + ":" + strconv.FormatUint(high, 10), nil
}

func checkEndpoint(text string) (string, error) {
	ref, err := endpoints.ParseRef(text)
	switch {
	case err != nil:
		return "", invalidValue(text, "is not an endpoint", err.Error())
	case ref.Pod != "":
		return "", invalidValue(text, "names a pod, which only a running cluster has",
			"select it by a label, such as "+ref.Namespace+"/app="+ref.Pod)
	}
	return text, nil
}

func canonicalPorts(text string) (string, error) {
	ports, err := endpoints.ParsePorts(text)
	if err != nil {
		return "", invalidValue(text, "is not a port", err.Error())
	}
	return ports.String(), nil
}

// canonicalCertificates also takes base64, as an APIService shows it. It does
// not repeat the text, which may be a private key.
func canonicalCertificates(text string) (string, error) {
	rest, err := base64.StdEncoding.DecodeString(text)
	if err != nil {
		rest = []byte(text)
	}
	var bundle bytes.Buffer
	for block, rest := pem.Decode(rest); block != nil; block, rest = pem.Decode(rest) {
		if _, err := x509.ParseCertificate(block.Bytes); err != nil {
			return "", diag.Problem{
				Message: "holds a PEM block that is not a certificate",
				Fix:     "give only the CA's certificate, never a key",
			}
		}
		bundle.Write(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: block.Bytes}))
	}
	if bundle.Len() == 0 {
		return "", diag.Problem{Message: "is not a PEM certificate", Fix: "paste the CA's certificate as a | block"}
	}
	return bundle.String(), nil
}

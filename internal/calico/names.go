package calico

import (
	"slices"
	"strconv"
	"strings"
)

// The BGPPeers that stand for spec.bgp.routeReflectors. Kubespray has the same names.
const (
	PeerToReflectors = "peer-to-rrs"
	ReflectorMesh    = "rr-mesh"
)

// APIGroupVariable tells a component which CRDs hold its data.
const APIGroupVariable = "CALICO_API_GROUP"

// DefaultPoolName is what calico-node calls the pool that it creates.
func DefaultPoolName(ipv6 bool) string {
	if ipv6 {
		return "default-ipv6-ippool"
	}
	return "default-ipv4-ippool"
}

const noSNATPool = "no-snat-for-node-cidr"

// IsNoSNATPoolName reports whether NoSNATPoolName gives that name.
func IsNoSNATPoolName(name string) bool {
	number, _ := strconv.Atoi(strings.TrimPrefix(name, noSNATPool+"-"))
	return name == NoSNATPoolName(max(0, number-1))
}

// NoSNATPoolName names the disabled pool that exempts one of the nodes' ranges,
// counted from 0, from NAT. The first has Gardener's name, and the others start with it.
func NoSNATPoolName(index int) string {
	if index == 0 {
		return noSNATPool
	}
	return noSNATPool + "-" + strconv.Itoa(index+1)
}

// HealthFlag spells a check, such as bird-ready, for the command of one of calico-node's probes. Since v3.33 flags have two dashes.
func HealthFlag(command []string, check string) string {
	if slices.ContainsFunc(command, func(word string) bool { return strings.HasPrefix(word, "--felix-") }) {
		return "--" + check
	}
	return "-" + check
}

package calico

import "strconv"

// The BGPPeers that stand for spec.bgp.routeReflectors. Kubespray has the same names.
const (
	PeerToReflectors = "peer-to-rrs"
	ReflectorMesh    = "rr-mesh"
)

// DefaultPoolName is what calico-node calls the pool that it creates.
func DefaultPoolName(ipv6 bool) string {
	if ipv6 {
		return "default-ipv6-ippool"
	}
	return "default-ipv4-ippool"
}

// NoSNATPoolName names the disabled pool that exempts one of the nodes' ranges,
// counted from 0, from NAT. The first has Gardener's name, and the others start with it.
func NoSNATPoolName(index int) string {
	const first = "no-snat-for-node-cidr"
	if index == 0 {
		return first
	}
	return first + "-" + strconv.Itoa(index+1)
}

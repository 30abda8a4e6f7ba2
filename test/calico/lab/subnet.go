//go:build linux

package lab

import (
	"fmt"
)

// Subnet is a bridge in the isolated process's own network namespace, which has no other link.
type Subnet int

// The control plane is in the first subnet. The router joins the two.
const (
	FirstSubnet Subnet = iota
	SecondSubnet
)

const (
	// NodeCIDR and SecondNodeCIDR are the subnets' IPv4 ranges.
	NodeCIDR       = "10.250.0.0/24"
	SecondNodeCIDR = "10.250.1.0/24"
	// ControlPlaneIP is where nodes reach the API server, and any server that a test starts.
	ControlPlaneIP = "10.250.0.1"

	routerHost = 254
)

var subnets = []Subnet{FirstSubnet, SecondSubnet}

// RouterIP returns the router's address in the subnet.
func (s Subnet) RouterIP() string {
	ipv4, _ := s.addresses(routerHost)
	return ipv4
}

func (s Subnet) addresses(host int) (ipv4, ipv6 string) {
	return fmt.Sprintf("10.250.%d.%d", s, host), fmt.Sprintf("fd00:%d::%d", 250+s, host)
}

func (s Subnet) bridge() string { return fmt.Sprint("subnet-", int(s)) }

// attach gives a namespace a link to the subnet. The port is the link's end on the bridge.
func (s Subnet) attach(to netns, port, link, ipv4, ipv6 string) error {
	if err := fabric.ip(fmt.Sprintf("link add %s type veth peer name %s netns %s", port, link, to), "link set "+port+" master "+s.bridge()+" up"); err != nil {
		return err
	}
	return to.ip("link set lo up", "address add "+ipv4+"/24 dev "+link, "address add "+ipv6+"/64 dev "+link+" nodad", "link set "+link+" up")
}

func makeBridges() error {
	for _, s := range subnets {
		// Without an address of its own, a bridge takes a new one whenever its ports change.
		if err := fabric.ip(fmt.Sprintf("link add %s address 02:00:00:00:00:0%d up type bridge", s.bridge(), s+1)); err != nil {
			return err
		}
	}
	return fabric.ip("link set lo up", "address add "+ControlPlaneIP+"/24 dev "+FirstSubnet.bridge(),
		"route add "+SecondNodeCIDR+" via "+FirstSubnet.RouterIP())
}

//go:build linux

package lab

import (
	"fmt"
	"net/netip"
)

const outside netns = netnsDir + "outside"

const (
	outsideIP   = "10.250.0.99"
	outsideIPv6 = "fd00:250::99"
)

// AddOutside joins a machine to the first subnet that is no node, has the given addresses, and has a route to each of the pods.
func (l *Lab) AddOutside(addresses []netip.Addr, pods []Endpoint) ([]Endpoint, error) {
	l.cleanups = append(l.cleanups, func() {
		_ = fabric.ip("link delete outside") // at once, whereas a namespace goes in its own time
		outside.remove()
	})
	if err := outside.create(); err != nil {
		return nil, err
	}
	if err := FirstSubnet.attach(outside, "outside", "eth0", outsideIP, outsideIPv6); err != nil {
		return nil, err
	}
	var endpoints []Endpoint
	var own, routesBack []string
	for _, address := range addresses {
		own = append(own, fmt.Sprintf("address add %s dev lo", address))
		routesBack = append(routesBack, route(address, outsideIP, outsideIPv6))
		endpoints = append(endpoints, Endpoint{IP: address, network: outside})
	}
	for _, node := range l.Nodes {
		if err := node.network().ip(routesBack...); err != nil {
			return nil, err
		}
		for _, pod := range pods {
			if pod.Node == node.Name {
				own = append(own, route(pod.IP, node.IP, node.ipv6))
			}
		}
	}
	return endpoints, outside.ip(own...)
}

func route(to netip.Addr, viaIPv4, viaIPv6 string) string {
	if to.Is4() {
		return fmt.Sprintf("route add %s via %s", to, viaIPv4)
	}
	return fmt.Sprintf("route add %s via %s", to, viaIPv6)
}

// Endpoint returns the node's own processes, at one of its addresses.
func (n *Node) Endpoint(address netip.Addr) Endpoint {
	return Endpoint{Node: n.Name, IP: address, network: n.network()}
}

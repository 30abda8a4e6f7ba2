//go:build linux

package lab

import (
	"fmt"
	"iter"
	"net"
	"net/netip"
	"path/filepath"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// Endpoint is one address of a running pod.
type Endpoint struct {
	Node string
	IP   netip.Addr
	// MTU is that of the pod's interface.
	MTU     int
	network netns
}

// Endpoints returns the addresses of a pod that has been connected, IPv4 first.
func (l *Lab) Endpoints(pod *corev1.Pod) ([]Endpoint, error) {
	i := slices.IndexFunc(l.Nodes, func(node *Node) bool { return node.Name == pod.Spec.NodeName })
	if i < 0 || len(pod.Status.PodIPs) == 0 {
		return nil, fmt.Errorf("pod %s has no address yet", pod.Name)
	}
	node := l.Nodes[i]
	// containerd names a pod's namespace at random, so the address has to tell.
	sandboxes, _ := filepath.Glob(node.path(netnsDir + "*")) // the pattern is well formed
	for _, path := range append(sandboxes, string(node.network())) {
		mtu, found := netns(path).mtuAt(net.ParseIP(pod.Status.PodIP))
		if !found {
			continue
		}
		var endpoints []Endpoint
		for _, ip := range pod.Status.PodIPs {
			endpoints = append(endpoints, Endpoint{Node: node.Name, IP: netip.MustParseAddr(ip.IP), MTU: mtu, network: netns(path)})
		}
		return endpoints, nil
	}
	return nil, fmt.Errorf("nothing on %s has %s, the address of pod %s", node.Name, pod.Status.PodIP, pod.Name)
}

// mtuAt returns the MTU of eth0, if that has the address. A namespace that is being made or removed has none.
func (n netns) mtuAt(ip net.IP) (mtu int, found bool) {
	err := n.do(func() error {
		link, err := net.InterfaceByName("eth0")
		if err != nil {
			return err
		}
		addresses, err := link.Addrs()
		mtu, found = link.MTU, slices.ContainsFunc(addresses, func(a net.Addr) bool { return a.(*net.IPNet).IP.Equal(ip) })
		return err
	})
	return mtu, found && err == nil
}

// Pairs yields each source with every target of its family on another node.
func Pairs(sources, targets []Endpoint) iter.Seq2[Endpoint, Endpoint] {
	return func(yield func(from, to Endpoint) bool) {
		for _, from := range sources {
			for _, to := range targets {
				if from.Node != to.Node && from.IP.Is4() == to.IP.Is4() && !yield(from, to) {
					return
				}
			}
		}
	}
}

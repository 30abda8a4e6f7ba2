// Package connectivity decides what each node's probes check, and which of their failures are real.
// Like the machine that uses it, it keeps no state of its own and reads no clock.
package connectivity

import (
	"net/netip"
	"slices"

	"github.com/calico-gitops/calico-gitops/api/probe"
)

// Node is a live node that should have probes.
type Node struct {
	Name, Zone string
	// Networks holds its address and subnet in each family.
	Networks []netip.Prefix
	Canary   bool
	Probes
}

// Probes is what is observed of one node's.
type Probes struct {
	// Problem says why they do not run.
	Problem string
	// PodUID and PodAddresses are set while the probe on the pods' network runs.
	PodUID       string
	PodAddresses []netip.Addr
	Report       probe.Report
	NewPod       NewPod
}

// NewPod is a pod that is started only to see whether it gets an address.
type NewPod struct {
	// Question is the one that it was created for.
	Question   string
	HasAddress bool
	// Rejected is why the kubelet will not run it.
	Rejected string
}

func (n Node) network(ipv6 bool) netip.Prefix {
	for _, network := range n.Networks {
		if network.Addr().Is6() == ipv6 {
			return network
		}
	}
	return netip.Prefix{}
}

// subnet is that of its first family.
func (n Node) subnet() netip.Prefix {
	if len(n.Networks) == 0 {
		return netip.Prefix{}
	}
	return n.Networks[0].Masked()
}

func (n Node) hasPod() bool { return len(n.PodAddresses) > 0 }

// addressOf returns the first address of a family, or one that is not valid.
func addressOf(addresses []netip.Addr, ipv6 bool) netip.Addr {
	if i := slices.IndexFunc(addresses, func(a netip.Addr) bool { return a.Is6() == ipv6 }); i >= 0 {
		return addresses[i]
	}
	return netip.Addr{}
}

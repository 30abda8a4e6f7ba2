package calico

import "github.com/calico-gitops/calico-gitops/api/v1alpha1"

// Overhead returns the bytes that an encapsulation adds to a packet.
func Overhead(encapsulation v1alpha1.Encapsulation, ipv6 bool) int32 {
	switch {
	case IsIPIP(encapsulation):
		return 20
	case IsVXLAN(encapsulation) && ipv6:
		return 70
	case IsVXLAN(encapsulation):
		return 50
	}
	return 0
}

// WireGuardOverhead returns the bytes that WireGuard adds. It takes the place
// of the pool's encapsulation, so the larger of the two counts, not their sum.
func WireGuardOverhead(ipv6 bool) int32 {
	if ipv6 {
		return 80
	}
	return 60
}

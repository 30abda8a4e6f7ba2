package probe

import (
	"fmt"
	"net"
	"net/netip"
)

// interfaceWith finds the interface that has an address.
func interfaceWith(address netip.Addr) (net.Interface, error) {
	links, err := net.Interfaces()
	if err != nil {
		return net.Interface{}, err
	}
	for _, link := range links {
		prefixes, err := link.Addrs()
		if err != nil {
			return net.Interface{}, err
		}
		for _, prefix := range prefixes {
			if prefix.(*net.IPNet).IP.Equal(address.AsSlice()) {
				return link, nil
			}
		}
	}
	return net.Interface{}, fmt.Errorf("no interface has the address %s", address)
}

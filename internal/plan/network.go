package plan

import (
	"slices"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/calico"
)

// Network is what a set of objects means, however it was written.
type Network struct {
	// Version is that of calico-node's image, or empty if its tag does not say.
	Version string
	// Images gives the same for each of Calico's components: node, cni, typha, kube-controllers and apiserver.
	Images    map[string]string
	Provider  v1alpha1.Provider
	Datastore v1alpha1.DatastoreType
	IPAM      v1alpha1.IPAM
	Backend   v1alpha1.Backend
	Dataplane v1alpha1.Dataplane
	// MTU is that of new pods; 0 detects it.
	MTU       int
	WireGuard bool
	// Typha says whether Felix connects to typha.
	Typha bool
	// Mesh says whether BIRD, if it runs, peers every node with every other.
	Mesh  bool
	Pools []Pool

	// ipv4 and ipv6 are the families of which the nodes have addresses.
	ipv4, ipv6 bool
	// tunnelsOff lists the IPv4 tunnels that Felix is told not to run.
	tunnelsOff []v1alpha1.Encapsulation
	// forcesVXLAN means that Felix is told to run VXLAN, whatever the pools say.
	forcesVXLAN bool
}

// Overhead returns the bytes that the largest tunnel header takes, and that tunnel's name.
func (n Network) Overhead() (bytes int, tunnel string) {
	consider := func(size int32, name string) {
		if int(size) > bytes {
			bytes, tunnel = int(size), name
		}
	}
	if n.Provider == v1alpha1.ProviderCanal {
		consider(calico.Overhead(v1alpha1.EncapsulationVXLAN, false), "flannel's VXLAN")
	}
	for _, pool := range n.Pools {
		consider(calico.Overhead(pool.Encapsulation, pool.CIDR.Addr().Is6()), string(pool.tunnel()))
		if n.WireGuard {
			consider(calico.WireGuardOverhead(pool.CIDR.Addr().Is6()), "WireGuard")
		}
	}
	return bytes, tunnel
}

func (n Network) hostLocal() bool { return n.IPAM == v1alpha1.IPAMHostLocal }

func (n Network) runsBIRD() bool { return n.Backend == v1alpha1.BackendBIRD }

func (n Network) runsEBPF() bool { return n.Dataplane == v1alpha1.DataplaneEBPF }

func (n Network) pool(name string) (Pool, bool) { return findPool(n.Pools, name) }

// servesFamilyOf reports whether new pods can get an address of a pool's family.
func (n Network) servesFamilyOf(pool Pool) bool {
	return slices.ContainsFunc(n.Pools, func(p Pool) bool { return p.ServesPods() && p.isIPv4() == pool.isIPv4() })
}

// tunnels reports whether an IPv4 pool uses the tunnel.
func (n Network) tunnels(tunnel v1alpha1.Encapsulation) bool {
	return slices.ContainsFunc(n.Pools, func(p Pool) bool { return p.tunnel() == tunnel && p.isIPv4() })
}

func (n Network) families() string {
	switch {
	case n.ipv4 && n.ipv6:
		return "IPv4+IPv6"
	case n.ipv6:
		return "IPv6"
	}
	return "IPv4"
}

// hasPool reports whether the network has this very pool, and not another of its name.
func (n Network) hasPool(pool Pool) bool {
	own, ok := n.pool(pool.Name)
	return ok && own.CIDR == pool.CIDR && own.BlockSize == pool.BlockSize
}

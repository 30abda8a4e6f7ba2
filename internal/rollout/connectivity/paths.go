package connectivity

import (
	"net/netip"
	"slices"

	"github.com/calico-gitops/calico-gitops/api/probe"
	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
	"github.com/calico-gitops/calico-gitops/internal/plan"
)

// pathTask reports whether the path is one between these two nodes, and can be tried.
func pathTask(path plan.Path, node, peer Node) (probe.Task, bool) {
	own, other := node.network(path.IPv6), peer.network(path.IPv6)
	sameSubnet := own.Masked() == other.Masked()
	outOfScope := path.Scope == plan.WithinSubnets && !sameSubnet || path.Scope == plan.AcrossSubnets && sameSubnet
	if !own.IsValid() || !other.IsValid() || outOfScope {
		return probe.Task{}, false
	}
	task := probe.Task{
		Check: probe.Check{Kind: path.Kind, Peer: peer.Name, IPv6: path.IPv6, Port: path.Port, Size: path.Size},
		From:  own.Addr().String(), To: other.Addr().String(), Link: own.Addr().String(), Via: other.Addr().String(),
	}
	if path.Kind != probe.PodRoutes {
		return task, true
	}
	from, to := addressOf(node.PodAddresses, path.IPv6), addressOf(peer.PodAddresses, path.IPv6)
	// The node still expects that source from its tunnel, and so may drop the packet.
	task.From, task.To, task.Port, task.BeforeFirewall = from.String(), to.String(), probe.EchoPort, true
	if path.ByUnderlay {
		// The route to the peer's own pods may be one of Calico's, which are about to go.
		task.Via = lastAddress(path.Pool).String()
	}
	return task, path.Pool.Contains(from) && path.Pool.Contains(to)
}

func lastAddress(prefix netip.Prefix) netip.Addr {
	bytes := prefix.Addr().AsSlice()
	for bit := prefix.Bits(); bit < len(bytes)*8; bit++ {
		bytes[bit/8] |= 0x80 >> (bit % 8)
	}
	address, _ := netip.AddrFromSlice(bytes)
	return address
}

// Untried lists the paths that no two of several nodes can try, for want of addresses.
func (m Monitor) Untried(paths []plan.Path) []plan.Path {
	return slices.DeleteFunc(slices.Clone(paths), func(path plan.Path) bool {
		able := 0
		for _, node := range m.order {
			hasPod := path.Kind != probe.PodRoutes || path.Pool.Contains(addressOf(node.PodAddresses, path.IPv6))
			if hasPod && node.network(path.IPv6).IsValid() {
				able++
			}
		}
		return able >= min(2, len(m.order))
	})
}

// DescribePaths says which of the paths fail, and between which nodes.
func DescribePaths(paths []plan.Path, failures []Failure) []string {
	var lines []string
	blocked := map[Subject]bool{}
	for _, f := range failures {
		blocked[f.Subject] = true
	}
	for _, path := range paths {
		var pairs []string
		for _, f := range failures {
			small := f.Subject
			small.Size = 0
			// Where small packets do not arrive, the size is beside the point.
			if from, to := f.Ends(); IsOf(path, f) && (f.Size == 0 || !blocked[small]) {
				pairs = append(pairs, "from "+from+" to "+to)
			}
		}
		if len(pairs) > 0 {
			lines = append(lines, "the network does not carry "+path.String()+" "+diag.Enumerate(pairs, 4))
		}
	}
	return lines
}

// IsOf reports whether a failure is one of that path.
func IsOf(path plan.Path, f Failure) bool {
	samePort := f.Port == path.Port || path.Kind == probe.PodRoutes
	return f.Kind == path.Kind && f.IPv6 == path.IPv6 && f.Size == path.Size && samePort
}

package plan

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/netip"
	"slices"

	"github.com/calico-gitops/calico-gitops/api/probe"
	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
	"github.com/calico-gitops/calico-gitops/internal/calico"
)

// Scope says between which nodes a path is needed. Its values are stored.
type Scope string

// The scopes.
const (
	AllPairs      Scope = ""
	WithinSubnets Scope = "WithinSubnets"
	AcrossSubnets Scope = "AcrossSubnets"
)

// Path is something that the network between the nodes must carry. Its JSON is stored.
type Path struct {
	Kind probe.Kind `json:"kind"`
	// For says what needs it, such as VXLAN.
	For  string `json:"for,omitempty"`
	IPv6 bool   `json:"ipv6,omitempty"`
	Port int32  `json:"port,omitempty"`
	// Size is that of whole packets: 0 for small ones, or probe.LinkMTU.
	Size  int32 `json:"size,omitempty"`
	Scope Scope `json:"scope,omitempty"`
	// Pool is the range that probe.PodRoutes is about. ByUnderlay means that Calico writes no routes for it.
	Pool       netip.Prefix `json:"pool,omitzero"`
	ByUnderlay bool         `json:"byUnderlay,omitempty"`
}

func (p Path) String() string {
	var text string
	switch p.Kind {
	case probe.NodeUDP:
		text = fmt.Sprintf("UDP %d (%s)", p.Port, p.For)
	case probe.NodeTCP:
		text = fmt.Sprintf("TCP %d (%s)", p.Port, p.For)
	case probe.NodeIPIP:
		text = "IP protocol 4 (IPIP)"
	default:
		text = fmt.Sprintf("pod addresses of %s without a tunnel", p.Pool)
	}
	if p.IPv6 && p.Kind != probe.PodRoutes {
		text += " over IPv6"
	}
	switch p.Size {
	case 0:
		return text
	case probe.LinkMTU:
		return text + " at the nodes' own MTU"
	}
	return fmt.Sprintf("%s in packets of %d bytes", text, p.Size)
}

// covers reports whether small packets on p prove other.
func (p Path) covers(other Path) bool {
	if p.Scope == AllPairs {
		other.Scope = AllPairs
	}
	p.Size, other.Size = 0, 0
	return p == other
}

// newPaths lists what after needs and before does not. A size gets a path of its own, so that a failure says which is wrong.
func newPaths(before, after *view) []Path {
	old := before.paths()
	var added []Path
	add := func(p Path) {
		if !slices.Contains(added, p) {
			added = append(added, p)
		}
	}
	for _, path := range after.paths() {
		// A new pool has no addresses yet that could be tried.
		isNewPool := !slices.ContainsFunc(before.Pools, func(p Pool) bool { return p.CIDR == path.Pool })
		if path.Kind == probe.PodRoutes && isNewPool {
			continue
		}
		if small := path; !slices.ContainsFunc(old, func(p Path) bool { return p.covers(path) }) {
			small.Size = 0
			add(small)
		}
		if path.Size > 0 && !slices.ContainsFunc(old, func(p Path) bool { return p.isAsLargeAs(path) }) {
			add(path)
		}
	}
	return added
}

// isAsLargeAs cannot compare a size that the nodes detect with one that is set.
func (p Path) isAsLargeAs(other Path) bool {
	comparable := (p.Size == probe.LinkMTU) == (other.Size == probe.LinkMTU)
	return p.IPv6 == other.IPv6 && comparable && p.Size >= other.Size
}

// paths lists what the set's traffic between nodes needs.
func (v *view) paths() []Path {
	if v.agent == nil || v.isCustom() {
		return v.customPaths
	}
	if v.Provider == v1alpha1.ProviderCanal {
		return []Path{v.flannelPath()}
	}
	var paths []Path
	for _, pool := range v.Pools {
		if pool.mayHoldPods() && !pool.ExemptsFromNAT() && v.hasFamilyOf(pool) {
			paths = slices.Concat(paths, v.pathsOfPool(pool), v.pathsOfFamily(!pool.isIPv4()))
		}
	}
	return paths
}

func (v *view) packetSize(overhead int32) int32 {
	if v.MTU == 0 {
		return probe.LinkMTU
	}
	return int32(v.MTU) + overhead
}

func (v *view) vxlanPath(ipv6 bool) Path {
	return Path{Kind: probe.NodeUDP, For: "VXLAN", IPv6: ipv6, Port: int32(number(v.felix.vxlanPort))}
}

func (v *view) pathsOfPool(pool Pool) []Path {
	ipv6 := !pool.isIPv4()
	plain := Path{Kind: probe.PodRoutes, IPv6: ipv6, Size: v.packetSize(0), Pool: pool.CIDR, ByUnderlay: v.leavesToUnderlay(pool)}
	if pool.tunnel() == v1alpha1.EncapsulationNone {
		return []Path{plain}
	}
	tunnel := Path{Kind: probe.NodeIPIP}
	if pool.usesVXLAN() {
		tunnel = v.vxlanPath(ipv6)
	}
	tunnel.Size = v.packetSize(calico.Overhead(pool.Encapsulation, ipv6))
	if pool.Encapsulation == pool.tunnel() {
		return []Path{tunnel}
	}
	tunnel.Scope, plain.Scope = AcrossSubnets, WithinSubnets
	return []Path{tunnel, plain}
}

func (v *view) pathsOfFamily(ipv6 bool) []Path {
	var paths []Path
	wireGuard, port := v.felix.wireGuardV4, cmp.Or(v.felix.wireGuardPortV4, 51820)
	if ipv6 {
		wireGuard, port = v.felix.wireGuardV6, cmp.Or(v.felix.wireGuardPortV6, 51821)
	}
	if wireGuard {
		paths = append(paths, Path{Kind: probe.NodeUDP, For: "WireGuard", IPv6: ipv6, Port: port, Size: v.packetSize(calico.WireGuardOverhead(ipv6))})
	}
	// eBPF forwards a NodePort's traffic through VXLAN, whatever the pools use.
	if v.runsEBPF() {
		paths = append(paths, v.vxlanPath(ipv6))
	}
	if v.runsBIRD() && v.Mesh {
		paths = append(paths, Path{Kind: probe.NodeTCP, For: "BGP", IPv6: ipv6, Port: int32(number(v.setting("bgp/listenPort")))})
	}
	return paths
}

func (v *view) flannelPath() Path {
	backend := struct{ Port int32 }{Port: 8472}
	_ = json.Unmarshal([]byte(v.setting("flannel/Backend")), &backend) // without one, flannel's default holds
	size := v.packetSize(calico.Overhead(v1alpha1.EncapsulationVXLAN, false))
	return Path{Kind: probe.NodeUDP, For: "flannel's VXLAN", Port: backend.Port, Size: size}
}

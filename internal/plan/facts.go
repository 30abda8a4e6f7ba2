package plan

import (
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
)

// TunnelSwitches are Felix's settings that override what it derives from the IPv4 pools.
var TunnelSwitches = map[v1alpha1.Encapsulation]string{v1alpha1.EncapsulationIPIP: "ipipEnabled", v1alpha1.EncapsulationVXLAN: "vxlanEnabled"}

// Facts is what only the cluster knows.
type Facts struct {
	// KubernetesVersion is the API server's, such as v1.34.3.
	KubernetesVersion string
	// CalicoVersion is what ClusterInformation says runs, or empty.
	CalicoVersion string
	Nodes         []Node
	// Pools lists every IPPool in the cluster, in Git or not.
	Pools []Pool
	// TunnelAddresses says, by pool, how many of its allocations belong to the nodes' tunnels.
	TunnelAddresses map[string]int
	// StrayBlocks lists the IPAM blocks that lie in no pool, in the order of their addresses.
	StrayBlocks []Block
	// AdminPolicies counts AdminNetworkPolicies and BaselineAdminNetworkPolicies.
	AdminPolicies int
	// TunnelsOff lists those of TunnelSwitches that are false in the live FelixConfiguration.
	TunnelsOff []string
	// NodesWithFelix lists the nodes that have a FelixConfiguration of their own.
	NodesWithFelix []string
	// Operator is read until a handover is over, in a cluster that has the Tigera operator's CRDs.
	Operator *OperatorFacts
	// AgentRolling says that some node does not yet run the node agent's template in force. An undo then
	// finishes or repairs that roll first. Without it, the planner goes by what the objects show.
	AgentRolling bool
	// SeveralCommits says that the unfinished migration has taken in a later commit.
	SeveralCommits bool
}

// Node is one of the cluster's nodes.
type Node struct {
	Name string
	// Labels and Taints decide whether calico-node is meant to run on it. See DaemonSetTaints.
	Labels    map[string]string
	Taints    []corev1.Taint
	Addresses []netip.Addr
	PodCIDRs  []netip.Prefix
	// Networks holds, for each family, the address that Calico uses, with its subnet's length if that is known.
	Networks []netip.Prefix
	// RouteReflector means that it has a cluster ID, and so takes no part in a mesh.
	RouteReflector bool
	// Dead means that its kubelet has stopped reporting.
	Dead bool
	// NetworkUnavailable and NetworkReason are that condition, if the node has it.
	NetworkUnavailable bool
	NetworkReason      string
	// VXLANTunnel and VXLANTunnelV6 mean that Calico has given the node a VXLAN address of that family.
	VXLANTunnel, VXLANTunnelV6 bool
	// VXLANAddresses are those addresses.
	VXLANAddresses []netip.Addr
}

func (n Node) hasVXLANAddress() bool { return n.VXLANTunnel || n.VXLANTunnelV6 }

func (n Node) hasVXLANAddressOf(ipv4 bool) bool {
	if ipv4 {
		return n.VXLANTunnel
	}
	return n.VXLANTunnelV6
}

func (n Node) hasVXLANAddressIn(pool Pool) bool {
	return slices.ContainsFunc(n.VXLANAddresses, pool.CIDR.Contains)
}

// Block is one IPAM block.
type Block struct {
	CIDR        netip.Prefix
	Allocations int
}

// Pool is a live IPPool, with Calico's defaults filled in.
type Pool struct {
	Name          string
	CIDR          netip.Prefix
	BlockSize     int
	Encapsulation v1alpha1.Encapsulation
	Disabled      bool
	NATOutgoing   bool
	// NodeSelector is never empty in a pool that PoolOf read.
	NodeSelector      string
	NamespaceSelector string
	// AllowedUses is sorted, and joined with "+".
	AllowedUses      string
	AssignmentMode   string
	DisableBGPExport bool
	// Blocks counts the IPAM blocks inside it, and Allocations their used addresses.
	Blocks      int
	Allocations int
	// Pods counts the pods with an address inside it. It is known for pools that
	// are disabled or being removed.
	Pods int
}

// holdsPods reports whether a pod has an address in the live pool of that name. A tunnel's does not count.
func (f *Facts) holdsPods(name string) bool {
	live, _ := findPool(f.Pools, name)
	return live.Pods > 0 || live.mayHoldPods() && live.Allocations > f.TunnelAddresses[name]
}

package v1alpha1

// BGP holds the settings of BGPConfiguration, and the peers.
type BGP struct {
	// The cluster's AS number. Calico's default is 64512.
	ASNumber int64 `json:"asNumber,omitempty" range:"1..4294967295"`
	// Peers every node with every other. Default: true.
	NodeToNodeMeshEnabled bool `json:"nodeToNodeMeshEnabled" default:"true"`
	// BIRD's TCP port. Calico's default is 179.
	ListenPort int32 `json:"listenPort,omitempty" range:"1..65535"`
	// ClusterIP ranges to advertise.
	ServiceClusterIPs []string `json:"serviceClusterIPs,omitempty" format:"cidr"`
	// External IP ranges to advertise.
	ServiceExternalIPs []string `json:"serviceExternalIPs,omitempty" format:"cidr"`
	// LoadBalancer ranges to advertise.
	ServiceLoadBalancerIPs []string `json:"serviceLoadBalancerIPs,omitempty" format:"cidr"`
	// The peers, merged by name.
	Peers []BGPPeer `json:"peers,omitempty"`
	// Peers all nodes with the route reflectors, and those with each other.
	RouteReflectors *RouteReflectors `json:"routeReflectors,omitempty"`
}

// BGPPeer is one peering.
type BGPPeer struct {
	// The name of the BGPPeer object. Required.
	Name string `json:"name" format:"name" required:"true"`
	// The one node that peers. Default: every node.
	Node string `json:"node,omitempty" format:"name"`
	// The nodes that peer, as a Calico selector.
	NodeSelector string `json:"nodeSelector,omitempty" format:"selector"`
	// The peer's address, with an optional port. Needs asNumber.
	PeerIP string `json:"peerIP,omitempty" format:"peer"`
	// The AS number of peerIP.
	ASNumber int64 `json:"asNumber,omitempty" range:"1..4294967295"`
	// The nodes to peer with, in place of peerIP.
	PeerSelector string `json:"peerSelector,omitempty" format:"selector"`
	// The source address of the session: UseNodeIP or None.
	SourceAddress string `json:"sourceAddress,omitempty" enum:"UseNodeIP,None"`
	// Where the session's password is kept.
	Password *BGPPassword `json:"password,omitempty"`
	// Names of BGPFilter objects.
	Filters []string `json:"filters,omitempty" format:"name"`
	// How often the local AS number may appear in a received path.
	NumAllowedLocalASNumbers int32 `json:"numAllowedLocalASNumbers,omitempty" range:"0..1000"`
	// Passes routes on with their own next hop. Default: false.
	KeepOriginalNextHop bool `json:"keepOriginalNextHop"`
	// The graceful restart time, such as 120s.
	MaxRestartTime string `json:"maxRestartTime,omitempty" format:"duration"`
	// The most hops to the peer.
	TTLSecurity int32 `json:"ttlSecurity,omitempty" range:"0..255"`
}

// BGPPassword refers to a password without holding it.
type BGPPassword struct {
	// A key of a Secret in kube-system.
	SecretKeyRef SecretKey `json:"secretKeyRef" required:"true"`
}

// SecretKey names one value of a Secret.
type SecretKey struct {
	// The Secret's name.
	Name string `json:"name" format:"name" required:"true"`
	// The key in it.
	Key string `json:"key" format:"secretKey" required:"true"`
}

// RouteReflectors selects the nodes that reflect routes.
type RouteReflectors struct {
	// A Calico selector. Each such node needs the annotation projectcalico.org/RouteReflectorClusterID.
	NodeSelector string `json:"nodeSelector" format:"selector" required:"true"`
}

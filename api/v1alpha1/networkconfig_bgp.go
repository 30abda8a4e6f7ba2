package v1alpha1

// BGP holds the settings of BGPConfiguration, and the peers.
type BGP struct {
	// The cluster's AS number. Calico's default is 64512.
	ASNumber int64 `json:"asNumber,omitempty"`
	// Peers every node with every other. Default: true.
	NodeToNodeMeshEnabled bool `json:"nodeToNodeMeshEnabled"`
	// Calico's default is 179.
	ListenPort int32 `json:"listenPort,omitempty"`
	// ClusterIP ranges to advertise.
	ServiceClusterIPs []string `json:"serviceClusterIPs,omitempty"`
	// External IP ranges to advertise.
	ServiceExternalIPs []string `json:"serviceExternalIPs,omitempty"`
	// LoadBalancer ranges to advertise.
	ServiceLoadBalancerIPs []string `json:"serviceLoadBalancerIPs,omitempty"`
	// The peers, merged by name.
	Peers []BGPPeer `json:"peers,omitempty"`
	// Peers all nodes with the route reflectors, and those with each other.
	RouteReflectors *RouteReflectors `json:"routeReflectors,omitempty"`
}

// BGPPeer is one peering.
type BGPPeer struct {
	// The name of the BGPPeer object. Required.
	Name string `json:"name"`
	// The one node that peers. Default: every node.
	Node string `json:"node,omitempty"`
	// The nodes that peer, as a Calico selector.
	NodeSelector string `json:"nodeSelector,omitempty"`
	// The peer's address, with an optional port. Needs asNumber.
	PeerIP string `json:"peerIP,omitempty"`
	// The AS number of peerIP.
	ASNumber int64 `json:"asNumber,omitempty"`
	// The nodes to peer with, in place of peerIP.
	PeerSelector string `json:"peerSelector,omitempty"`
	// UseNodeIP or None.
	SourceAddress string `json:"sourceAddress,omitempty"`
	// Where the session's password is kept.
	Password *BGPPassword `json:"password,omitempty"`
	// Names of BGPFilter objects.
	Filters []string `json:"filters,omitempty"`
	// How often the local AS number may appear in a received path.
	NumAllowedLocalASNumbers int32 `json:"numAllowedLocalASNumbers,omitempty"`
	// Passes routes on with their own next hop. Default: false.
	KeepOriginalNextHop bool `json:"keepOriginalNextHop"`
	// The graceful restart time, such as 120s.
	MaxRestartTime string `json:"maxRestartTime,omitempty"`
	// The most hops to the peer.
	TTLSecurity int32 `json:"ttlSecurity,omitempty"`
}

// BGPPassword refers to a password without holding it.
type BGPPassword struct {
	// A key of a Secret in kube-system.
	SecretKeyRef SecretKey `json:"secretKeyRef"`
}

// SecretKey names one value of a Secret.
type SecretKey struct {
	// The Secret's name.
	Name string `json:"name"`
	// The key in it.
	Key string `json:"key"`
}

// RouteReflectors selects the nodes that reflect routes.
type RouteReflectors struct {
	// A Calico selector. Each such node needs the annotation projectcalico.org/RouteReflectorClusterID.
	NodeSelector string `json:"nodeSelector"`
}

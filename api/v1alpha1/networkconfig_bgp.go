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
	// Names for communities, which prefixAdvertisements may use. Merged by name.
	Communities []BGPCommunity `json:"communities,omitempty"`
	// Communities to attach to the routes within some ranges.
	PrefixAdvertisements []PrefixAdvertisement `json:"prefixAdvertisements,omitempty"`
	// Route filters for peers to name, merged by name.
	Filters []BGPFilter `json:"filters,omitempty"`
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
	// The AS number that the nodes give this peer, in place of their own.
	LocalASNumber int64 `json:"localASNumber,omitempty" range:"1..4294967295"`
	// The next hop of the routes that are sent: Auto, Self or Keep. Calico's default is Auto.
	NextHopMode string `json:"nextHopMode,omitempty" enum:"Auto,Self,Keep"`
	// Names from bgp.filters, or of other BGPFilter objects, in the order in which they apply.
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

// BGPCommunity gives a community a name.
type BGPCommunity struct {
	// What prefixAdvertisements call it. Required.
	Name string `json:"name" format:"name" required:"true"`
	// A standard community such as 64496:100, or a large one such as 64496:1:100. Required.
	Value string `json:"value" format:"community" required:"true"`
}

// PrefixAdvertisement tags routes that the nodes send.
type PrefixAdvertisement struct {
	// The range that the routes lie in. Required.
	CIDR string `json:"cidr" format:"cidr" required:"true"`
	// Names from bgp.communities, or values. Required.
	Communities []string `json:"communities" required:"true"`
}

// BGPFilter accepts or rejects the routes of a session. The first rule that matches decides.
type BGPFilter struct {
	// The name of the BGPFilter object. Required.
	Name string `json:"name" format:"name" required:"true"`
	// Rules for the IPv4 routes that the nodes send.
	ExportV4 []BGPFilterRule `json:"exportV4,omitempty"`
	// Rules for the IPv4 routes that the nodes learn. A route that none matches is accepted.
	ImportV4 []BGPFilterRule `json:"importV4,omitempty"`
	// As exportV4, for IPv6.
	ExportV6 []BGPFilterRule `json:"exportV6,omitempty"`
	// As importV4, for IPv6.
	ImportV6 []BGPFilterRule `json:"importV6,omitempty"`
}

// BGPFilterRule matches the routes that meet all its conditions.
type BGPFilterRule struct {
	// Accept or Reject. Required.
	Action string `json:"action" enum:"Accept,Reject" required:"true"`
	// The range to compare a route with. Needs matchOperator.
	CIDR string `json:"cidr,omitempty" format:"cidr"`
	// How a route compares with cidr: Equal, NotEqual, In or NotIn.
	MatchOperator string `json:"matchOperator,omitempty" enum:"Equal,NotEqual,In,NotIn"`
	// The lengths of the routes within cidr.
	PrefixLength *PrefixLength `json:"prefixLength,omitempty"`
	// RemotePeers matches the routes that were learnt by BGP.
	Source string `json:"source,omitempty" enum:"RemotePeers"`
	// The route's interface, in which * stands for any text.
	Interface string `json:"interface,omitempty" format:"interfaces"`
}

// PrefixLength is a range of lengths.
type PrefixLength struct {
	// The shortest. Default: that of cidr.
	Min int32 `json:"min,omitempty" range:"0..128"`
	// The longest. Default: a single address.
	Max int32 `json:"max,omitempty" range:"1..128"`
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

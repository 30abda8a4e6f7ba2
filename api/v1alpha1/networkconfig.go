package v1alpha1

// NetworkConfig is the content of a cluster's networkconfig.yaml, or of a
// profile that it extends.
//
// The Go types hold effective values, after extends and defaults: a false or
// zero is that value, and does not mean "unset". Beside json, the field tags
// enum, range, format, required and default drive the reader and the JSON Schema,
// and derived marks a default that depends on other fields.
type NetworkConfig struct {
	APIVersion string            `json:"apiVersion"`
	Kind       string            `json:"kind"`
	Spec       NetworkConfigSpec `json:"spec"`
}

// NetworkConfigSpec describes one cluster's Calico.
type NetworkConfigSpec struct {
	// Files to inherit from. Later files win, and this file wins last.
	Extends []string `json:"extends,omitempty" format:"path"`
	// The Calico release, such as v3.31.7. Required.
	Version string `json:"version,omitempty" format:"version" required:"true"`
	// Facts about the cluster, used by the checks.
	Cluster Cluster `json:"cluster,omitzero"`
	// Who carries pod traffic: calico (default), canal for flannel with Calico's policy, or custom for another CNI.
	Provider Provider `json:"provider,omitempty" enum:"calico,canal,custom" default:"calico"`
	// The chart or the manifests of another CNI, which needs neither version nor ipPools.
	Custom *Custom `json:"custom,omitempty"`
	// Where Calico keeps its state.
	Datastore Datastore `json:"datastore,omitzero"`
	// Who hands out pod addresses: calico-ipam (default) or host-local (default under canal).
	IPAM IPAM `json:"ipam,omitempty" enum:"calico-ipam,host-local" derived:"true"`
	// Calico's IPAMConfig. Left to Calico when absent.
	IPAMConfig *IPAMConfig `json:"ipamConfig,omitempty"`
	// Who programs routes between nodes: vxlan, bird or none. Default: vxlan if
	// every pod pool is VXLAN and no BGP is set, none under canal, else bird.
	Backend Backend `json:"backend,omitempty" enum:"vxlan,bird,none" derived:"true"`
	// The MTU of pods and tunnels, used as given. Default: 0, which detects it.
	MTU int32 `json:"mtu,omitempty" range:"0..65535"`
	// The pod address ranges, merged by name. Their families are the cluster's.
	IPPools []IPPool `json:"ipPools,omitempty" required:"true"`
	// How each node finds its own address.
	IPAutodetection IPAutodetection `json:"ipAutodetection,omitzero"`
	// What enforces policy: iptables (default), nftables or ebpf.
	Dataplane Dataplane `json:"dataplane,omitempty" enum:"iptables,nftables,ebpf" default:"iptables"`
	// Encryption of pod traffic between nodes.
	WireGuard Toggle `json:"wireguard,omitzero"`
	// Felix settings.
	Felix Felix `json:"felix,omitzero"`
	// Helpers for a network without an overlay.
	Underlay Underlay `json:"underlay,omitzero"`
	// BGP settings. Needs the bird backend.
	BGP *BGP `json:"bgp,omitempty"`
	// The CNI network configuration.
	CNI CNI `json:"cni,omitzero"`
	// The calico-node DaemonSet.
	Node Node `json:"node,omitzero"`
	// Typha, which spares the API server a watch from every node.
	Typha Typha `json:"typha,omitzero"`
	// The calico-kube-controllers Deployment.
	KubeControllers KubeControllers `json:"kubeControllers,omitzero"`
	// calico-apiserver, which serves projectcalico.org/v3.
	APIServer APIServer `json:"apiServer,omitzero"`
	// Multus, for pods with several interfaces.
	Multus Multus `json:"multus,omitzero"`
	// Settings of the canal provider.
	Canal Canal `json:"canal,omitzero"`
	// How resource requests follow the cluster's size.
	AutoScaling AutoScaling `json:"autoScaling,omitzero"`
	// Prometheus endpoints.
	Metrics Metrics `json:"metrics,omitzero"`
	// Where images come from.
	Images Images `json:"images,omitzero"`
	// What runs in the cluster, and what its policies must let through.
	Traffic *Traffic `json:"traffic,omitempty"`
	// The repository's own copy of the base, in place of the embedded one.
	Base string `json:"base,omitempty" format:"path"`
	// A directory that holds <version>/crds.yaml, Calico's own CRDs.
	CRDs string `json:"crds,omitempty" format:"path"`
	// Shared Kustomize components. The list replaces an inherited one.
	Components []string `json:"components,omitempty" format:"path"`
	// Components to apply after the inherited ones.
	AddComponents []string `json:"addComponents,omitempty" format:"path"`
	// Inherited components to do without.
	RemoveComponents []string `json:"removeComponents,omitempty" format:"path"`
	// A directory with one file for each approved change.
	ApprovalsFrom string `json:"approvalsFrom,omitempty" format:"path"`
	// IDs of the disruptive changes that may go ahead. Never inherited.
	Approvals []string `json:"approvals,omitempty"`
}

// Toggle turns a feature on or off.
type Toggle struct {
	// Whether the feature is on. Default: false.
	Enabled bool `json:"enabled"`
}

// Cluster holds facts that a review cannot learn without credentials.
type Cluster struct {
	// The Service ranges. No pool may overlap them.
	ServiceCIDRs []string `json:"serviceCIDRs,omitempty" format:"cidr"`
	// The ranges of the nodes' own addresses. No enabled pool may overlap them.
	NodeCIDRs []string `json:"nodeCIDRs,omitempty" format:"cidr"`
	// The ranges that are set aside for pods. Adding, enabling or removing a pool outside them needs an approval.
	PodCIDRs []string `json:"podCIDRs,omitempty" format:"cidr"`
	// The MTU of the nodes' network.
	NodeMTU int32 `json:"nodeMTU,omitempty" range:"576..65535"`
	// The most nodes that the cluster is meant to hold.
	MaxNodes int32 `json:"maxNodes,omitempty" range:"1..1000000"`
	// The Kubernetes version, such as "1.34".
	KubernetesVersion string `json:"kubernetesVersion,omitempty" format:"kubernetesVersion"`
	// Clusters with the same routing domain are routed together, so their pod
	// ranges must not overlap.
	RoutingDomain string `json:"routingDomain,omitempty"`
	// The mode of kube-proxy: iptables (default), ipvs, nftables or none.
	KubeProxy KubeProxy `json:"kubeProxy,omitempty" enum:"iptables,ipvs,nftables,none" default:"iptables"`
	// The API server's own address, not its ClusterIP. Required without kube-proxy.
	APIEndpoint *Endpoint `json:"apiEndpoint,omitempty"`
}

// Endpoint is a host and a port.
type Endpoint struct {
	// A DNS name or an IP address. Required.
	Host string `json:"host" format:"host" required:"true"`
	// The TCP port. Default: 6443.
	Port int32 `json:"port,omitempty" range:"1..65535" default:"6443"`
}

// Datastore says where Calico keeps its state.
type Datastore struct {
	// kubernetes (default) or etcd.
	Type DatastoreType `json:"type,omitempty" enum:"kubernetes,etcd" default:"kubernetes"`
	// The CRDs that hold Calico's objects: crd.projectcalico.org/v1 (default), or from v3.32 the native projectcalico.org/v3. It cannot be changed later.
	API DatastoreAPI `json:"api,omitempty" enum:"crd.projectcalico.org/v1,projectcalico.org/v3" default:"crd.projectcalico.org/v1"`
	// The URLs of etcd.
	Endpoints []string `json:"endpoints,omitempty" format:"url"`
	// A Secret in kube-system with the keys etcd-ca, etcd-cert and etcd-key.
	SecretName string `json:"secretName,omitempty" format:"name"`
}

// IPAMConfig tunes calico-ipam.
type IPAMConfig struct {
	// Forbids borrowing addresses from other nodes' blocks. Default: false.
	StrictAffinity bool `json:"strictAffinity"`
	// Lets nodes claim new blocks. Default: true.
	AutoAllocateBlocks bool `json:"autoAllocateBlocks" default:"true"`
	// Needs strictAffinity. Default: 0, Calico's own limit of 20.
	MaxBlocksPerHost int32 `json:"maxBlocksPerHost,omitempty" range:"0..1000000"`
}

// IPPool is one range of addresses.
type IPPool struct {
	// The name of the IPPool object. Required.
	Name string `json:"name" format:"name" required:"true"`
	// The range. Required, and fixed once the pool exists.
	CIDR string `json:"cidr,omitempty" format:"cidr" required:"true"`
	// VXLAN (default), VXLANCrossSubnet, IPIP, IPIPCrossSubnet or None. The default
	// is None for a LoadBalancer pool and under canal.
	Encapsulation Encapsulation `json:"encapsulation,omitempty" enum:"VXLAN,VXLANCrossSubnet,IPIP,IPIPCrossSubnet,None" derived:"true"`
	// The prefix length of a node's block, fixed once the pool exists. Default: 26, or 122 for IPv6.
	BlockSize int32 `json:"blockSize,omitempty" range:"1..128" derived:"true"`
	// Masquerades traffic that leaves all pools. Default: true for IPv4, false for IPv6.
	NATOutgoing bool `json:"natOutgoing" derived:"true"`
	// The nodes that use the pool, as a Calico selector. Default: all().
	NodeSelector string `json:"nodeSelector,omitempty" format:"selector" default:"all()"`
	// The namespaces that use the pool, as a Calico selector. Default: all of them.
	NamespaceSelector string `json:"namespaceSelector,omitempty" format:"selector"`
	// Any of Workload, Tunnel and LoadBalancer. Default: Workload, and Tunnel
	// too unless namespaceSelector is set.
	AllowedUses []AllowedUse `json:"allowedUses,omitempty" enum:"Workload,Tunnel,LoadBalancer" derived:"true"`
	// Automatic (default) or Manual.
	AssignmentMode AssignmentMode `json:"assignmentMode,omitempty" enum:"Automatic,Manual" default:"Automatic"`
	// Stops new allocations. Default: false.
	Disabled bool `json:"disabled"`
	// Keeps the pool's routes out of BGP. Default: false.
	DisableBGPExport bool `json:"disableBGPExport"`
}

// IPAutodetection holds one of Calico's detection methods for each family.
type IPAutodetection struct {
	// first-found (default), kubernetes-internal-ip, can-reach=, interface=, skip-interface= or cidr=.
	IPv4 string `json:"ipv4,omitempty" format:"autodetection" default:"first-found"`
	// As ipv4.
	IPv6 string `json:"ipv6,omitempty" format:"autodetection" default:"first-found"`
}

// Underlay holds the helpers for pools that are not encapsulated.
type Underlay struct {
	// Masquerades pods' queries to the nodes' own name servers. Default: false.
	SNATToUpstreamDNS bool `json:"snatToUpstreamDNS"`
	// Exempts traffic to cluster.nodeCIDRs from NAT, with a disabled pool. Default: false.
	NoSNATToNodes bool `json:"noSNATToNodes"`
	// Deletes BIRD's leftover routes when calico-node starts. Default: false.
	CleanupRoutes bool `json:"cleanupRoutes"`
	// Clears a node's NetworkUnavailable condition once its agent is ready.
	// Default: true for canal, else false, which leaves it to a cloud route controller.
	ClearNetworkUnavailable bool `json:"clearNetworkUnavailable" derived:"true"`
}

package v1alpha1

// Provider says who carries pod traffic.
type Provider string

// The providers.
const (
	ProviderCalico Provider = "calico"
	ProviderCanal  Provider = "canal"
	ProviderCustom Provider = "custom"
)

// DatastoreType says where Calico keeps its state.
type DatastoreType string

// The datastores.
const (
	DatastoreKubernetes DatastoreType = "kubernetes"
	DatastoreEtcd       DatastoreType = "etcd"
)

// DatastoreAPI says which CRDs hold Calico's objects.
type DatastoreAPI string

// The APIs.
const (
	DatastoreAPIV1     DatastoreAPI = "crd.projectcalico.org/v1"
	DatastoreAPINative DatastoreAPI = "projectcalico.org/v3"
)

// IPAM says who hands out pod addresses.
type IPAM string

// The IPAM plugins.
const (
	IPAMCalico    IPAM = "calico-ipam"
	IPAMHostLocal IPAM = "host-local"
)

// Backend says who programs routes between nodes.
type Backend string

// The backends.
const (
	BackendVXLAN Backend = "vxlan"
	BackendBIRD  Backend = "bird"
	BackendNone  Backend = "none"
)

// Encapsulation says how a pool's packets cross between nodes.
type Encapsulation string

// The encapsulations.
const (
	EncapsulationVXLAN            Encapsulation = "VXLAN"
	EncapsulationVXLANCrossSubnet Encapsulation = "VXLANCrossSubnet"
	EncapsulationIPIP             Encapsulation = "IPIP"
	EncapsulationIPIPCrossSubnet  Encapsulation = "IPIPCrossSubnet"
	EncapsulationNone             Encapsulation = "None"
)

// AllowedUse is a purpose for which a pool gives addresses.
type AllowedUse string

// The uses of a pool.
const (
	UseWorkload     AllowedUse = "Workload"
	UseTunnel       AllowedUse = "Tunnel"
	UseLoadBalancer AllowedUse = "LoadBalancer"
)

// AssignmentMode says whether a pool is used without being asked for.
type AssignmentMode string

// The assignment modes.
const (
	AssignmentAutomatic AssignmentMode = "Automatic"
	AssignmentManual    AssignmentMode = "Manual"
)

// Dataplane says what enforces policy.
type Dataplane string

// The data planes.
const (
	DataplaneIptables Dataplane = "iptables"
	DataplaneNftables Dataplane = "nftables"
	DataplaneEBPF     Dataplane = "ebpf"
)

// KubeProxy is the mode in which kube-proxy runs.
type KubeProxy string

// The modes of kube-proxy.
const (
	KubeProxyIptables KubeProxy = "iptables"
	KubeProxyIPVS     KubeProxy = "ipvs"
	KubeProxyNftables KubeProxy = "nftables"
	KubeProxyNone     KubeProxy = "none"
)

// AutoScalingMode says who sets resource requests.
type AutoScalingMode string

// The autoscaling modes.
const (
	AutoScalingClusterProportional AutoScalingMode = "cluster-proportional"
	AutoScalingVPA                 AutoScalingMode = "vpa"
	AutoScalingStatic              AutoScalingMode = "static"
)

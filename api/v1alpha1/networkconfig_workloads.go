package v1alpha1

// CNI holds the settings of the CNI network configuration.
type CNI struct {
	// The CNI network's name. Never change it on a running cluster. Default: k8s-pod-network.
	NetworkName string `json:"networkName,omitempty" format:"network" default:"k8s-pod-network"`
	// The configuration's cniVersion, and that of spec.multus: 0.3.1 (default), 0.4.0 or 1.0.0.
	// 1.0.0 needs containerd 1.6 or CRI-O 1.24.
	Version string `json:"version,omitempty" enum:"0.3.1,0.4.0,1.0.0" default:"0.3.1"`
	// debug, info (default), warning or error.
	LogLevel string `json:"logLevel,omitempty" enum:"debug,info,warning,error" default:"info"`
	// The plugin's log on each node. Default: /var/log/calico/cni/cni.log.
	LogFilePath string `json:"logFilePath,omitempty" format:"hostPath" default:"/var/log/calico/cni/cni.log"`
	// Lets pods forward packets. Default: false.
	AllowIPForwarding bool `json:"allowIPForwarding"`
	// Chains the bandwidth plugin, which the nodes must supply. Default: false.
	Bandwidth bool `json:"bandwidth"`
	// The plugin's feature_control switches: ip_addrs_no_ipam and floating_ips.
	FeatureControl map[string]bool `json:"featureControl,omitempty"`
}

// Node holds the settings of calico-node.
type Node struct {
	// Runs calico-node privileged. Default: true. False runs it as root
	// with only the network's capabilities added.
	Privileged bool `json:"privileged" default:"true"`
	// Nodes restarted at once: a number or a percentage. Default: 1.
	MaxUnavailable string `json:"maxUnavailable,omitempty" format:"budget" default:"1"`
	// Labels that a node needs, beside kubernetes.io/os=linux.
	NodeSelector map[string]string `json:"nodeSelector,omitempty"`
	// Further environment variables. None may stand for another setting.
	Env map[string]string `json:"env,omitempty"`
	// Logs ICMP "packet too big" messages to the kernel log. Default: false.
	LogMTUIssues bool `json:"logMTUIssues"`
	// Directories on the nodes, for a distribution that has moved them.
	HostPaths HostPaths `json:"hostPaths,omitzero"`
}

// HostPaths says where the nodes keep Calico's files.
type HostPaths struct {
	// Where the container runtime looks for CNI plugins. Default: /opt/cni/bin.
	CNIBin string `json:"cniBin,omitempty" format:"hostPath" default:"/opt/cni/bin"`
	// Where it looks for the CNI configuration. Default: /etc/cni/net.d.
	CNIConf string `json:"cniConf,omitempty" format:"hostPath" default:"/etc/cni/net.d"`
	// The directory of spec.cni.logFilePath, which calico-node may read. Default: /var/log/calico/cni.
	CNILog string `json:"cniLog,omitempty" format:"hostPath" default:"/var/log/calico/cni"`
	// calico-node's lasting files. The CNI plugin cannot detect the MTU from another place, so set spec.mtu too. Default: /var/lib/calico.
	CalicoLib string `json:"calicoLib,omitempty" format:"hostPath" default:"/var/lib/calico"`
	// Its sockets. Default: /var/run/calico.
	CalicoRun string `json:"calicoRun,omitempty" format:"hostPath" default:"/var/run/calico"`
}

// Typha holds the settings of typha.
type Typha struct {
	// Whether typha runs. Default: true, where the datastore is kubernetes.
	Enabled bool `json:"enabled" derived:"true"`
	// The Deployment's name. Default: calico-typha.
	Name string `json:"name,omitempty" format:"label" default:"calico-typha"`
	// A fixed number of replicas. Default: 0, which scales with the nodes.
	Replicas int32 `json:"replicas,omitempty" range:"0..1000"`
	// Typha sheds no connections below this number. Calico's default is 400.
	MaxConnectionsLowerLimit int32 `json:"maxConnectionsLowerLimit,omitempty" range:"1..1000000"`
	// Mutual TLS between Felix and typha.
	TLS *TyphaTLS `json:"tls,omitempty"`
}

// TyphaTLS names Secrets in kube-system with the keys tls.crt, tls.key and ca.crt.
type TyphaTLS struct {
	// Typha's certificate. Required.
	ServerSecretName string `json:"serverSecretName" format:"name" required:"true"`
	// Felix's certificate. Required.
	ClientSecretName string `json:"clientSecretName" format:"name" required:"true"`
	// The common name in typha's certificate. Default: typha-server.
	ServerCN string `json:"serverCN,omitempty" default:"typha-server"`
	// The common name in Felix's certificate. Default: typha-client.
	ClientCN string `json:"clientCN,omitempty" default:"typha-client"`
}

// KubeControllers holds the settings of calico-kube-controllers.
type KubeControllers struct {
	// Whether it runs. Default: true, unless the backend is none and nothing needs
	// it: calico-ipam, etcd, a LoadBalancer pool or autoHostEndpoints.
	Enabled bool `json:"enabled" derived:"true"`
	// Runs it on the nodes' network. Default: false, or true with the etcd datastore.
	HostNetwork bool `json:"hostNetwork" derived:"true"`
	// Keeps a HostEndpoint for every node. Default: false.
	AutoHostEndpoints bool `json:"autoHostEndpoints"`
}

// APIServer holds the settings of calico-apiserver.
type APIServer struct {
	// Whether it runs. Default: false.
	Enabled bool `json:"enabled"`
	// A Secret in the namespace calico-apiserver with the keys apiserver.crt
	// and apiserver.key. Default: calico-apiserver-certs.
	SecretName string `json:"secretName,omitempty" format:"name" default:"calico-apiserver-certs"`
	// The PEM certificate of the CA that issued it. Required when enabled.
	CABundle string `json:"caBundle,omitempty" format:"certificates"`
}

// Multus holds the settings of Multus.
type Multus struct {
	// Whether it runs. Default: false.
	Enabled bool `json:"enabled"`
	// An image with further CNI plugins in /usr/src/cni/bin, to install on every node.
	CNIPluginsImage string `json:"cniPluginsImage,omitempty" format:"image"`
}

// Canal holds the settings of flannel under the canal provider.
type Canal struct {
	// The interface for traffic between nodes. Default: that of the default route.
	Interface string `json:"interface,omitempty" format:"word"`
}

// AutoScaling says how resource requests are set.
type AutoScaling struct {
	// cluster-proportional (default), vpa or static.
	Mode AutoScalingMode `json:"mode,omitempty" enum:"cluster-proportional,vpa,static" default:"cluster-proportional"`
	// Requests. Under vpa they are the least that the autoscaler may set.
	Resources ComponentResources `json:"resources,omitzero"`
	// Limits. Default: none.
	Limits ComponentResources `json:"limits,omitzero"`
	// How a VPA applies new requests: InPlaceOrRecreate, Recreate (default), Initial or Off.
	VPAUpdateMode string `json:"vpaUpdateMode,omitempty" enum:"InPlaceOrRecreate,Recreate,Initial,Off" default:"Recreate"`
}

// ComponentResources holds an amount for each component.
type ComponentResources struct {
	// calico-node.
	Node Resources `json:"node,omitzero"`
	// Typha.
	Typha Resources `json:"typha,omitzero"`
	// calico-kube-controllers.
	KubeControllers Resources `json:"kubeControllers,omitzero"`
}

// Resources is an amount of CPU and memory, as Kubernetes quantities.
type Resources struct {
	// Such as 250m.
	CPU string `json:"cpu,omitempty" format:"quantity"`
	// Such as 200Mi.
	Memory string `json:"memory,omitempty" format:"quantity"`
}

// Metrics holds the Prometheus endpoints.
type Metrics struct {
	// Felix. Default: off, port 9091.
	Felix MetricsEndpoint `json:"felix,omitzero"`
	// Typha. Default: off, port 9093.
	Typha MetricsEndpoint `json:"typha,omitzero"`
	// calico-kube-controllers. Default: on, port 9094.
	KubeControllers MetricsEndpoint `json:"kubeControllers,omitzero"`
	// A sidecar that exports BIRD's state. Default: off, port 9094.
	BIRDExporter MetricsEndpoint `json:"birdExporter,omitzero"`
}

// MetricsEndpoint is one Prometheus endpoint.
type MetricsEndpoint struct {
	// Whether it is served.
	Enabled bool `json:"enabled" derived:"true"`
	// Its TCP port.
	Port int32 `json:"port,omitempty" range:"1..65535" derived:"true"`
}

// Images says where images come from.
type Images struct {
	// Replacements for the start of an image's name, such as quay.io: mirror.example.com/quay.
	Mirrors map[string]string `json:"mirrors,omitempty" format:"image"`
	// Digests by image and tag, such as quay.io/calico/node:v3.31.7. The tag
	// is in the key so that a digest cannot outlive an upgrade.
	Digests map[string]string `json:"digests,omitempty" format:"digest"`
	// Names of image pull Secrets in each workload's namespace.
	PullSecrets []string `json:"pullSecrets,omitempty" format:"name"`
}

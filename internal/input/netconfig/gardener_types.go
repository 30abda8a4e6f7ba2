package netconfig

import "reflect"

// These types only give the shape of Gardener's files; nothing is decoded into
// them. A block tagged open has further fields, which are not about the network.

type gardenerNetwork struct {
	APIVersion string `json:"apiVersion" enum:"extensions.gardener.cloud/v1alpha1" required:"true"`
	Kind       string `json:"kind" enum:"Network" required:"true"`
	Metadata   unread `json:"metadata" open:"true"`
	Status     unread `json:"status" open:"true"`
	Spec       struct {
		Type           string         `json:"type" enum:"calico"`
		Class          string         `json:"class"`
		PodCIDR        string         `json:"podCIDR" format:"cidr"`
		ClusterCIDR    string         `json:"clusterCIDR" format:"cidr"`
		ServiceCIDR    string         `json:"serviceCIDR" format:"cidr"`
		IPFamilies     []string       `json:"ipFamilies" enum:"IPv4,IPv6"`
		ProviderConfig providerConfig `json:"providerConfig"`
	} `json:"spec"`
}

type unread struct{}

type gardenerShoot struct {
	APIVersion string `json:"apiVersion" enum:"core.gardener.cloud/v1beta1" required:"true"`
	Kind       string `json:"kind" enum:"Shoot" required:"true"`
	Metadata   unread `json:"metadata" open:"true"`
	Spec       struct {
		Networking struct {
			Type           string         `json:"type" enum:"calico"`
			Pods           string         `json:"pods" format:"cidr"`
			Nodes          string         `json:"nodes" format:"cidr"`
			Services       string         `json:"services" format:"cidr"`
			IPFamilies     []string       `json:"ipFamilies" enum:"IPv4,IPv6"`
			ProviderConfig providerConfig `json:"providerConfig"`
		} `json:"networking"`
		Kubernetes struct {
			Version   string `json:"version" format:"kubernetesVersion"`
			KubeProxy struct {
				Enabled bool   `json:"enabled"`
				Mode    string `json:"mode" enum:"IPTables,IPVS,NFTables"`
			} `json:"kubeProxy" open:"true"`
			VerticalPodAutoscaler gardenerSwitch `json:"verticalPodAutoscaler" open:"true"`
		} `json:"kubernetes" open:"true"`
	} `json:"spec" open:"true"`
	Status struct {
		Networking struct {
			Pods     []string `json:"pods" format:"cidr"`
			Nodes    []string `json:"nodes" format:"cidr"`
			Services []string `json:"services" format:"cidr"`
		} `json:"networking" open:"true"`
		Constraints []struct {
			Type   string `json:"type"`
			Status string `json:"status"`
		} `json:"constraints" open:"true"`
	} `json:"status" open:"true"`
}

type providerConfig struct {
	APIVersion string `json:"apiVersion" enum:"calico.networking.extensions.gardener.cloud/v1alpha1"`
	Kind       string `json:"kind" enum:"NetworkConfig"`
	Backend    string `json:"backend" enum:"bird,vxlan,none"`
	IPAM       struct {
		Type string `json:"type" enum:"host-local,calico-ipam"`
		CIDR string `json:"cidr" format:"ipamCIDR"`
	} `json:"ipam"`
	IPv4 struct {
		Pool                string `json:"pool" enum:"ipip,vxlan"`
		Mode                string `json:"mode" enum:"Always,CrossSubnet,Never,Off"`
		AutoDetectionMethod string `json:"autoDetectionMethod" format:"autodetection"`
	} `json:"ipv4"`
	IPv6 struct {
		Pool                string `json:"pool" enum:"vxlan"`
		Mode                string `json:"mode" enum:"Always,CrossSubnet,Never,Off"`
		AutoDetectionMethod string `json:"autoDetectionMethod" format:"autodetection"`
		SourceNATEnabled    bool   `json:"sourceNATEnabled"`
	} `json:"ipv6"`
	Overlay struct {
		Enabled         bool `json:"enabled"`
		CreatePodRoutes bool `json:"createPodRoutes"`
	} `json:"overlay"`
	SNATToUpstreamDNS     gardenerSwitch `json:"snatToUpstreamDNS"`
	Typha                 gardenerSwitch `json:"typha"`
	VethMTU               int32          `json:"vethMTU" range:"0..65535"`
	VXLAN                 gardenerSwitch `json:"vxlan"`
	EBPFDataplane         gardenerSwitch `json:"ebpfDataplane"`
	WireguardEncryption   bool           `json:"wireguardEncryption"`
	ServiceLoopPrevention string         `json:"serviceLoopPrevention" enum:"Disabled,Drop,Reject"`
	AutoScaling           struct {
		Mode      string `json:"mode" enum:"cluster-proportional,vpa,static"`
		Resources struct {
			Node  gardenerResources `json:"node"`
			Typha gardenerResources `json:"typha"`
		} `json:"resources"`
	} `json:"autoScaling"`
	BirdExporter gardenerSwitch `json:"birdExporter"`
	Multus       struct {
		Enabled           bool `json:"enabled"`
		InstallCNIPlugins bool `json:"installCNIPlugins"`
	} `json:"multus"`
	IPIP                  string `json:"ipip" enum:"Always,CrossSubnet,Never,Off"`
	IPAutodetectionMethod string `json:"ipAutodetectionMethod" format:"autodetection"`
}

type gardenerSwitch struct {
	Enabled bool `json:"enabled"`
}

type gardenerResources struct {
	CPU    string `json:"cpu" format:"quantity"`
	Memory string `json:"memory" format:"quantity"`
}

var (
	networkShape        = shapeOf(reflect.TypeFor[gardenerNetwork](), "")
	shootShape          = shapeOf(reflect.TypeFor[gardenerShoot](), "")
	providerConfigShape = shapeOf(reflect.TypeFor[providerConfig](), "")
)

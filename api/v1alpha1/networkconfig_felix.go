package v1alpha1

import apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

// Felix holds Felix's settings under the names of FelixConfiguration. An empty
// field is not declared, and so keeps Calico's default.
type Felix struct {
	// The log level: Debug, Info (default), Warning, Error or Fatal.
	LogSeverityScreen string `json:"logSeverityScreen,omitempty" enum:"Debug,Info,Warning,Error,Fatal" default:"Info"`
	// How often Felix writes its status. Default: 0s, never.
	ReportingInterval string `json:"reportingInterval,omitempty" format:"duration" default:"0s"`
	// What happens to traffic from a pod to its own node: Accept (default), Return or Drop.
	DefaultEndpointToHostAction string `json:"defaultEndpointToHostAction,omitempty" enum:"Accept,Return,Drop" default:"Accept"`
	// Reports usage to Calico's vendor. Default: false.
	UsageReportingEnabled bool `json:"usageReportingEnabled"`
	// What happens to packets for unused Service addresses: Drop, Reject or Disabled.
	ServiceLoopPrevention string `json:"serviceLoopPrevention,omitempty" enum:"Drop,Reject,Disabled"`
	// The iptables tools to use: Auto, Legacy or NFT.
	IptablesBackend string `json:"iptablesBackend,omitempty" enum:"Auto,Legacy,NFT"`
	// Where Calico's rules go in the kernel's chains: Insert or Append.
	ChainInsertMode string `json:"chainInsertMode,omitempty" enum:"Insert,Append"`
	// The source ports of outgoing NAT, such as 32768:65535.
	NATPortRange string `json:"natPortRange,omitempty" format:"portRange"`
	// The UDP port of VXLAN.
	VXLANPort int32 `json:"vxlanPort,omitempty" range:"1..65535"`
	// The network identifier of VXLAN.
	VXLANVNI int32 `json:"vxlanVNI,omitempty" range:"1..16777215"`
	// A regular expression for the interfaces that MTU detection reads.
	MTUIfacePattern string `json:"mtuIfacePattern,omitempty" format:"regexp"`
	// Programs pods' floating IPs: Enabled or Disabled.
	FloatingIPs string `json:"floatingIPs,omitempty" enum:"Enabled,Disabled"`
	// Overrides of Felix's feature detection, such as ChecksumOffloadBroken=true.
	FeatureDetectOverride string `json:"featureDetectOverride,omitempty" format:"overrides"`
	// How answers to outside clients return: Tunnel or DSR. Needs the ebpf data plane.
	BPFExternalServiceMode string `json:"bpfExternalServiceMode,omitempty" enum:"Tunnel,DSR"`
	// The log level of the eBPF programs: Off, Info or Debug. Needs the ebpf data plane.
	BPFLogLevel string `json:"bpfLogLevel,omitempty" enum:"Off,Info,Debug"`
	// Any other field of FelixConfiguration, checked by name and type against the Calico version.
	Extra map[string]apiextensionsv1.JSON `json:"extra,omitempty"`
}

package v1alpha1

import apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

// Felix holds Felix's settings under the names of FelixConfiguration. An empty
// field is not declared, and so keeps Calico's default.
type Felix struct {
	// Debug, Info (default), Warning, Error or Fatal.
	LogSeverityScreen string `json:"logSeverityScreen,omitempty"`
	// How often Felix writes its status. Default: 0s, never.
	ReportingInterval string `json:"reportingInterval,omitempty"`
	// What happens to traffic from a pod to its own node: Accept (default), Return or Drop.
	DefaultEndpointToHostAction string `json:"defaultEndpointToHostAction,omitempty"`
	// Reports usage to Calico's vendor. Default: false.
	UsageReportingEnabled bool `json:"usageReportingEnabled"`
	// Drop, Reject or Disabled.
	ServiceLoopPrevention string `json:"serviceLoopPrevention,omitempty"`
	// Auto, Legacy or NFT.
	IptablesBackend string `json:"iptablesBackend,omitempty"`
	// Insert or Append.
	ChainInsertMode string `json:"chainInsertMode,omitempty"`
	// The source ports of outgoing NAT, such as 32768:65535.
	NATPortRange string `json:"natPortRange,omitempty"`
	// The UDP port of VXLAN.
	VXLANPort int32 `json:"vxlanPort,omitempty"`
	// The network identifier of VXLAN.
	VXLANVNI int32 `json:"vxlanVNI,omitempty"`
	// A regular expression for the interfaces that MTU detection reads.
	MTUIfacePattern string `json:"mtuIfacePattern,omitempty"`
	// Enabled or Disabled.
	FloatingIPs string `json:"floatingIPs,omitempty"`
	// Overrides of Felix's feature detection, such as ChecksumOffloadBroken=true.
	FeatureDetectOverride string `json:"featureDetectOverride,omitempty"`
	// Tunnel or DSR. Needs the ebpf data plane.
	BPFExternalServiceMode string `json:"bpfExternalServiceMode,omitempty"`
	// Off, Info or Debug. Needs the ebpf data plane.
	BPFLogLevel string `json:"bpfLogLevel,omitempty"`
	// Any other field of FelixConfiguration, checked by name and type against the Calico version.
	Extra map[string]apiextensionsv1.JSON `json:"extra,omitempty"`
}

package calico

import "math"

var (
	felixBool     = &FelixType{Kind: FelixBool}
	felixText     = &FelixType{Kind: FelixText}
	felixDuration = &FelixType{Kind: FelixDuration}
	felixCount    = felixRange(0, math.MaxInt32)
	felixPort     = felixRange(0, math.MaxUint16)
	felixPorts    = &FelixType{Kind: FelixNumberOrText, Max: math.MaxUint16, Pattern: `^\d{1,5}:\d{1,5}$`}
	felixSwitch   = felixEnum("Enabled", "Disabled")
	felixTimeout  = felixPattern(`^((\d+(\.\d+)?(us|ms|s|m|h))+|Auto)$`)
	felixSpan     = felixObject(map[string]*FelixType{"min": felixCount, "max": felixRange(0, math.MaxUint32)}, "min", "max")
)

// felixGroups lists, by type, the fields of FelixConfiguration in v3.31.0. Each Release says
// what has changed since. A test compares the result with upstream's CRDs.
var felixGroups = []struct {
	of    *FelixType
	names string
}{
	{felixBool, `allowIPIPPacketsFromWorkloads allowVXLANPacketsFromWorkloads bpfConnectTimeLoadBalancingEnabled
		bpfDisableUnprivileged bpfEnabled bpfHostConntrackBypass bpfKubeProxyIptablesCleanupEnabled bpfPolicyDebugEnabled
		debugDisableLogDropping disableConntrackInvalidCheck endpointReportingEnabled flowLogsCollectorDebugTrace
		genericXDPEnabled healthEnabled ipipEnabled ipv6Support prometheusGoMetricsEnabled prometheusMetricsEnabled
		prometheusProcessMetricsEnabled prometheusWireGuardMetricsEnabled removeExternalRoutes requireMTUFile
		routeSyncDisabled sidecarAccelerationEnabled usageReportingEnabled useInternalDataplaneDriver vxlanEnabled
		wireguardEnabled wireguardEnabledV6 wireguardHostEncryptionEnabled wireguardThreadingEnabled xdpEnabled`},
	{felixText, `bpfCTLBLogFilter bpfDataIfacePattern bpfDisableGROForIfaces bpfL3IfacePattern cgroupV2Path dataplaneDriver
		debugHost debugMemoryProfilePath deviceRouteSourceAddress deviceRouteSourceAddressIPv6 endpointStatusPathPrefix
		flowLogsGoldmaneServer healthHost interfaceExclude interfacePrefix iptablesNATOutgoingInterfaceFilter
		logDebugFilenameRegex logFilePath metadataAddr mtuIfacePattern natOutgoingAddress openstackRegion
		policySyncPathPrefix prometheusMetricsHost wireguardInterfaceName wireguardInterfaceNameV6`},
	{felixDuration, `bpfKubeProxyMinSyncPeriod dataplaneWatchdogTimeout debugSimulateCalcGraphHangAfter
		debugSimulateDataplaneApplyDelay debugSimulateDataplaneHangAfter endpointReportingDelay flowLogsFlushInterval
		interfaceRefreshInterval ipsetsRefreshInterval iptablesLockProbeInterval iptablesPostWriteCheckInterval
		iptablesRefreshInterval netlinkTimeout nftablesRefreshInterval reportingInterval reportingTTL routeRefreshInterval
		usageReportingInitialDelay usageReportingInterval wireguardKeepAlive xdpRefreshInterval`},
	{felixCount, `bpfExportBufferSizeMB bpfMapSizeConntrack bpfMapSizeIPSets bpfMapSizeIfState bpfMapSizeNATAffinity
		bpfMapSizeNATBackend bpfMapSizeNATFrontend bpfMapSizePerCpuConntrack bpfMapSizeRoute deviceRouteProtocol ipipMTU
		maxIpsetSize vxlanMTU vxlanMTUV6 vxlanVNI wireguardMTU wireguardMTUV6 wireguardRoutingRulePriority`},
	{felixPort, `bpfKubeProxyHealthzPort debugPort healthPort metadataPort prometheusMetricsPort vxlanPort
		wireguardListeningPort wireguardListeningPortV6`},
	{felixRange(0, math.MaxUint32), "bpfExtToServiceConnmark iptablesMarkMask nftablesMarkMask"},
	{felixRange(-1, math.MaxInt32), "goGCThreshold goMaxProcs goMemoryLimitMB"},
	{felixRange(1, math.MaxInt32), "bpfMapSizeConntrackCleanupQueue"},
	{felixPorts, "bpfPSNATPorts natPortRange"},

	{felixSwitch, `bpfHostNetworkedNATWithoutCTLB bpfProfiling floatingIPs flowLogsLocalReporter ipForwarding
		programClusterRoutes windowsManageFirewallRules`},
	{felixEnum("DoNothing", "Enable", "Disable"), "awsSrcDstCheck"},
	{felixEnum("TC", "TCX"), "bpfAttachType"},
	{felixEnum("TCP", "Enabled", "Disabled"), "bpfConnectTimeLoadBalancing"},
	{felixEnum("Off", "Debug"), "bpfConntrackLogLevel"},
	{felixEnum("Auto", "Userspace", "BPFProgram"), "bpfConntrackMode"},
	{felixEnum("Disabled", "Strict", "Loose"), "bpfEnforceRPF"},
	{felixEnum("Tunnel", "DSR"), "bpfExternalServiceMode"},
	{felixEnum("Auto", "Strict"), "bpfJITHardening"},
	{felixEnum("Off", "Info", "Debug"), "bpfLogLevel"},
	{felixEnum("Disabled", "DoubleIfFull"), "bpfMapSizeConntrackScaling"},
	{felixEnum("Insert", "Append"), "chainInsertMode"},
	{felixEnum("Drop", "Accept", "Return"), "defaultEndpointToHostAction"},
	{felixEnum("None", "Continuous"), "flowLogsPolicyEvaluationMode"},
	{felixEnum("Auto", "Legacy", "NFT"), "iptablesBackend"},
	{felixEnum("Accept", "Return"),
		"iptablesFilterAllowAction iptablesMangleAllowAction nftablesFilterAllowAction nftablesMangleAllowAction"},
	{felixEnum("Drop", "Reject"), "iptablesFilterDenyAction nftablesFilterDenyAction"},
	{felixEnum("Trace", "Debug", "Info", "Warning", "Error", "Fatal"), "logSeverityFile logSeverityScreen logSeveritySys"},
	{felixEnum("IPPoolsOnly", "IPPoolsAndHostIPs"), "natOutgoingExclusions"},
	{felixEnum("Disabled", "Enabled", "Auto"), "nftablesMode"},
	{felixEnum("WorkloadIPs", "CalicoIPAM"), "routeSource"},
	{felixEnum("Drop", "Reject", "Disabled"), "serviceLoopPrevention"},
	{felixEnum("Disabled", "Any"), "workloadSourceSpoofing"},

	{felixPattern(`^([\w-]+=(true|false|),?)*$`), "featureDetectOverride"},
	{felixPattern(`^([\w-]+=[^=,]+(,|$))*$`), "featureGates"},
	{felixPattern(`^[\w%: /-]*$`), "logPrefix"},

	{felixList(felixText), "bpfDSROptoutCIDRs bpfExcludeCIDRsFromNAT bpfForceTrackPacketsFromIfaces externalNodesList"},
	{felixList(felixPorts), "kubeNodePortRanges"},
	{felixList(felixObject(map[string]*FelixType{"net": felixText, "port": felixPort, "protocol": felixText}, "port")),
		"failsafeInboundHostPorts failsafeOutboundHostPorts"},
	{felixList(felixObject(map[string]*FelixType{"name": felixText, "timeout": felixDuration}, "name", "timeout")),
		"healthTimeoutOverrides"},
	{felixSpan, "routeTableRange"},
	{felixList(felixSpan), "routeTableRanges"},
	{&FelixType{Kind: FelixObject, Element: felixText}, "bpfLogFilters"},
	{felixObject(map[string]*FelixType{
		"creationGracePeriod": felixTimeout, "genericTimeout": felixTimeout, "icmpTimeout": felixTimeout, "tcpEstablished": felixTimeout,
		"tcpFinsSeen": felixTimeout, "tcpResetSeen": felixTimeout, "tcpSynSent": felixTimeout, "udpTimeout": felixTimeout,
	}), "bpfConntrackTimeouts"},

	{felixBool, "bpfKubeProxyEndpointSlicesEnabled"},
	{felixText, "iptablesLockFilePath"},
	{felixDuration, "iptablesLockTimeout"},
	{felixEnum("Enabled", "Disabled", "L2Only"), "bpfRedirectToPeer"},
}

// felixEnvNames holds the variables that are not named after their field.
var felixEnvNames = map[string]string{
	"bpfConntrackMode":               "BPFCONNTRACKCLEANUPMODE",
	"endpointReportingDelay":         "ENDPOINTREPORTINGDELAYSECS",
	"externalNodesList":              "EXTERNALNODESCIDRLIST",
	"ipipEnabled":                    "IPINIPENABLED",
	"ipipMTU":                        "IPINIPMTU",
	"iptablesLockProbeInterval":      "IPTABLESLOCKPROBEINTERVALMILLIS",
	"iptablesLockTimeout":            "IPTABLESLOCKTIMEOUTSECS",
	"iptablesPostWriteCheckInterval": "IPTABLESPOSTWRITECHECKINTERVALSECS",
	"netlinkTimeout":                 "NETLINKTIMEOUTSECS",
	"reportingInterval":              "REPORTINGINTERVALSECS",
	"reportingTTL":                   "REPORTINGTTLSECS",
	"usageReportingInitialDelay":     "USAGEREPORTINGINITIALDELAYSECS",
	"usageReportingInterval":         "USAGEREPORTINGINTERVALSECS",
	"wireguardKeepAlive":             "WIREGUARDPERSISTENTKEEPALIVE",
}

func felixEnum(values ...string) *FelixType  { return &FelixType{Kind: FelixText, Enum: values} }
func felixPattern(pattern string) *FelixType { return &FelixType{Kind: FelixText, Pattern: pattern} }
func felixRange(low, high int64) *FelixType {
	return &FelixType{Kind: FelixNumber, Min: low, Max: high}
}
func felixList(element *FelixType) *FelixType { return &FelixType{Kind: FelixList, Element: element} }

func felixObject(fields map[string]*FelixType, required ...string) *FelixType {
	return &FelixType{Kind: FelixObject, Fields: fields, Required: required}
}

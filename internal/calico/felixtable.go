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

// felixGroups lists the fields of FelixConfiguration by type. A group with a
// minor version exists only there. A test compares it with upstream's CRDs.
var felixGroups = []struct {
	minor int
	of    *FelixType
	names string
}{
	{0, felixBool, `allowIPIPPacketsFromWorkloads allowVXLANPacketsFromWorkloads bpfConnectTimeLoadBalancingEnabled
		bpfDisableUnprivileged bpfEnabled bpfHostConntrackBypass bpfKubeProxyIptablesCleanupEnabled bpfPolicyDebugEnabled
		debugDisableLogDropping disableConntrackInvalidCheck endpointReportingEnabled flowLogsCollectorDebugTrace
		genericXDPEnabled healthEnabled ipipEnabled ipv6Support prometheusGoMetricsEnabled prometheusMetricsEnabled
		prometheusProcessMetricsEnabled prometheusWireGuardMetricsEnabled removeExternalRoutes requireMTUFile
		routeSyncDisabled sidecarAccelerationEnabled usageReportingEnabled useInternalDataplaneDriver vxlanEnabled
		wireguardEnabled wireguardEnabledV6 wireguardHostEncryptionEnabled wireguardThreadingEnabled xdpEnabled`},
	{0, felixText, `bpfCTLBLogFilter bpfDataIfacePattern bpfDisableGROForIfaces bpfL3IfacePattern cgroupV2Path dataplaneDriver
		debugHost debugMemoryProfilePath deviceRouteSourceAddress deviceRouteSourceAddressIPv6 endpointStatusPathPrefix
		flowLogsGoldmaneServer healthHost interfaceExclude interfacePrefix iptablesNATOutgoingInterfaceFilter
		logDebugFilenameRegex logFilePath metadataAddr mtuIfacePattern natOutgoingAddress openstackRegion
		policySyncPathPrefix prometheusMetricsHost wireguardInterfaceName wireguardInterfaceNameV6`},
	{0, felixDuration, `bpfKubeProxyMinSyncPeriod dataplaneWatchdogTimeout debugSimulateCalcGraphHangAfter
		debugSimulateDataplaneApplyDelay debugSimulateDataplaneHangAfter endpointReportingDelay flowLogsFlushInterval
		interfaceRefreshInterval ipsetsRefreshInterval iptablesLockProbeInterval iptablesPostWriteCheckInterval
		iptablesRefreshInterval netlinkTimeout nftablesRefreshInterval reportingInterval reportingTTL routeRefreshInterval
		usageReportingInitialDelay usageReportingInterval wireguardKeepAlive xdpRefreshInterval`},
	{0, felixCount, `bpfExportBufferSizeMB bpfMapSizeConntrack bpfMapSizeIPSets bpfMapSizeIfState bpfMapSizeNATAffinity
		bpfMapSizeNATBackend bpfMapSizeNATFrontend bpfMapSizePerCpuConntrack bpfMapSizeRoute deviceRouteProtocol ipipMTU
		maxIpsetSize vxlanMTU vxlanMTUV6 vxlanVNI wireguardMTU wireguardMTUV6 wireguardRoutingRulePriority`},
	{0, felixPort, `bpfKubeProxyHealthzPort debugPort healthPort metadataPort prometheusMetricsPort vxlanPort
		wireguardListeningPort wireguardListeningPortV6`},
	{0, felixRange(0, math.MaxUint32), "bpfExtToServiceConnmark iptablesMarkMask nftablesMarkMask"},
	{0, felixRange(-1, math.MaxInt32), "goGCThreshold goMaxProcs goMemoryLimitMB"},
	{0, felixRange(1, math.MaxInt32), "bpfMapSizeConntrackCleanupQueue"},
	{0, felixRange(0, 9999), "logActionRateLimitBurst"},
	{0, felixPorts, "bpfPSNATPorts natPortRange"},

	{0, felixSwitch, `bpfHostNetworkedNATWithoutCTLB bpfProfiling floatingIPs flowLogsLocalReporter ipForwarding
		programClusterRoutes windowsManageFirewallRules`},
	{0, felixEnum("DoNothing", "Enable", "Disable"), "awsSrcDstCheck"},
	{0, felixEnum("TC", "TCX"), "bpfAttachType"},
	{0, felixEnum("TCP", "Enabled", "Disabled"), "bpfConnectTimeLoadBalancing"},
	{0, felixEnum("Off", "Debug"), "bpfConntrackLogLevel"},
	{0, felixEnum("Auto", "Userspace", "BPFProgram"), "bpfConntrackMode"},
	{0, felixEnum("Disabled", "Strict", "Loose"), "bpfEnforceRPF"},
	{0, felixEnum("Tunnel", "DSR"), "bpfExternalServiceMode"},
	{0, felixEnum("Auto", "Strict"), "bpfJITHardening"},
	{0, felixEnum("Off", "Info", "Debug"), "bpfLogLevel"},
	{0, felixEnum("Disabled", "DoubleIfFull"), "bpfMapSizeConntrackScaling"},
	{0, felixEnum("Insert", "Append"), "chainInsertMode"},
	{0, felixEnum("Drop", "Accept", "Return"), "defaultEndpointToHostAction"},
	{0, felixEnum("None", "Continuous"), "flowLogsPolicyEvaluationMode"},
	{0, felixEnum("Auto", "Legacy", "NFT"), "iptablesBackend"},
	{0, felixEnum("Accept", "Return"), "iptablesFilterAllowAction iptablesMangleAllowAction nftablesFilterAllowAction nftablesMangleAllowAction"},
	{0, felixEnum("Drop", "Reject"), "iptablesFilterDenyAction nftablesFilterDenyAction"},
	{0, felixEnum("Trace", "Debug", "Info", "Warning", "Error", "Fatal"), "logSeverityFile logSeverityScreen logSeveritySys"},
	{0, felixEnum("IPPoolsOnly", "IPPoolsAndHostIPs"), "natOutgoingExclusions"},
	{0, felixEnum("Disabled", "Enabled", "Auto"), "nftablesMode"},
	{0, felixEnum("WorkloadIPs", "CalicoIPAM"), "routeSource"},
	{0, felixEnum("Drop", "Reject", "Disabled"), "serviceLoopPrevention"},
	{0, felixEnum("Disabled", "Any"), "workloadSourceSpoofing"},

	{0, felixPattern(`^([\w-]+=(true|false|),?)*$`), "featureDetectOverride"},
	{0, felixPattern(`^([\w-]+=[^=,]+(,|$))*$`), "featureGates"},
	{0, felixPattern(`^[1-9]\d{0,3}/(second|minute|hour|day)$`), "logActionRateLimit"},
	{0, felixPattern(`^[\w%: /-]*$`), "logPrefix"},

	{0, felixList(felixText), "bpfDSROptoutCIDRs bpfExcludeCIDRsFromNAT bpfForceTrackPacketsFromIfaces externalNodesList"},
	{0, felixList(felixPorts), "kubeNodePortRanges"},
	{0, felixList(felixObject(map[string]*FelixType{"net": felixText, "port": felixPort, "protocol": felixText}, "port")),
		"failsafeInboundHostPorts failsafeOutboundHostPorts"},
	{0, felixList(felixObject(map[string]*FelixType{"name": felixText, "timeout": felixDuration}, "name", "timeout")), "healthTimeoutOverrides"},
	{0, felixSpan, "routeTableRange"},
	{0, felixList(felixSpan), "routeTableRanges"},
	{0, &FelixType{Kind: FelixObject, Element: felixText}, "bpfLogFilters"},
	{0, felixObject(map[string]*FelixType{
		"creationGracePeriod": felixTimeout, "genericTimeout": felixTimeout, "icmpTimeout": felixTimeout, "tcpEstablished": felixTimeout,
		"tcpFinsSeen": felixTimeout, "tcpResetSeen": felixTimeout, "tcpSynSent": felixTimeout, "udpTimeout": felixTimeout,
	}), "bpfConntrackTimeouts"},

	{31, felixBool, "bpfKubeProxyEndpointSlicesEnabled"},
	{31, felixText, "iptablesLockFilePath"},
	{31, felixDuration, "iptablesLockTimeout"},
	{31, felixEnum("Enabled", "Disabled", "L2Only"), "bpfRedirectToPeer"},

	{32, felixSwitch, "bpfRedirectToPeer istioAmbientMode"},
	{32, felixRange(1, 3000), "bpfMaglevMaxEndpointsPerService bpfMaglevMaxServices"},
	{32, felixRange(1, math.MaxInt32-1), "ipv4ElevatedRoutePriority ipv4NormalRoutePriority ipv6ElevatedRoutePriority ipv6NormalRoutePriority"},
	{32, &FelixType{Kind: FelixNumberOrText, Max: 63, Pattern: `^[A-Z]{2}\d{0,2}$`}, "istioDSCPMark"},
	{32, felixDuration, "liveMigrationRouteConvergenceTime"},
	{32, felixText, "nodeSelector prometheusMetricsCAFile prometheusMetricsCertFile prometheusMetricsClientAuth prometheusMetricsKeyFile"},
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

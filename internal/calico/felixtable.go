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

// minors is a span of minor versions, with both ends.
type minors struct{ first, last int }

var always = since(0)

func since(minor int) minors { return minors{minor, math.MaxInt} }
func until(minor int) minors { return minors{0, minor} }

// felixGroups lists the fields of FelixConfiguration by the releases that have
// them, and by type. A test compares it with upstream's CRDs.
var felixGroups = []struct {
	in    minors
	of    *FelixType
	names string
}{
	{always, felixBool, `allowIPIPPacketsFromWorkloads allowVXLANPacketsFromWorkloads bpfConnectTimeLoadBalancingEnabled
		bpfDisableUnprivileged bpfEnabled bpfHostConntrackBypass bpfKubeProxyIptablesCleanupEnabled bpfPolicyDebugEnabled
		debugDisableLogDropping disableConntrackInvalidCheck endpointReportingEnabled flowLogsCollectorDebugTrace
		genericXDPEnabled healthEnabled ipipEnabled ipv6Support prometheusGoMetricsEnabled prometheusMetricsEnabled
		prometheusProcessMetricsEnabled prometheusWireGuardMetricsEnabled removeExternalRoutes requireMTUFile
		routeSyncDisabled sidecarAccelerationEnabled usageReportingEnabled useInternalDataplaneDriver vxlanEnabled
		wireguardEnabled wireguardEnabledV6 wireguardHostEncryptionEnabled wireguardThreadingEnabled xdpEnabled`},
	{always, felixText, `bpfCTLBLogFilter bpfDataIfacePattern bpfDisableGROForIfaces bpfL3IfacePattern cgroupV2Path dataplaneDriver
		debugHost debugMemoryProfilePath deviceRouteSourceAddress deviceRouteSourceAddressIPv6 endpointStatusPathPrefix
		flowLogsGoldmaneServer healthHost interfaceExclude interfacePrefix iptablesNATOutgoingInterfaceFilter
		logDebugFilenameRegex logFilePath metadataAddr mtuIfacePattern natOutgoingAddress openstackRegion
		policySyncPathPrefix prometheusMetricsHost wireguardInterfaceName wireguardInterfaceNameV6`},
	{always, felixDuration, `bpfKubeProxyMinSyncPeriod dataplaneWatchdogTimeout debugSimulateCalcGraphHangAfter
		debugSimulateDataplaneApplyDelay debugSimulateDataplaneHangAfter endpointReportingDelay flowLogsFlushInterval
		interfaceRefreshInterval ipsetsRefreshInterval iptablesLockProbeInterval iptablesPostWriteCheckInterval
		iptablesRefreshInterval netlinkTimeout nftablesRefreshInterval reportingInterval reportingTTL routeRefreshInterval
		usageReportingInitialDelay usageReportingInterval wireguardKeepAlive xdpRefreshInterval`},
	{always, felixCount, `bpfExportBufferSizeMB bpfMapSizeConntrack bpfMapSizeIPSets bpfMapSizeIfState bpfMapSizeNATAffinity
		bpfMapSizeNATBackend bpfMapSizeNATFrontend bpfMapSizePerCpuConntrack bpfMapSizeRoute deviceRouteProtocol ipipMTU
		maxIpsetSize vxlanMTU vxlanMTUV6 vxlanVNI wireguardMTU wireguardMTUV6 wireguardRoutingRulePriority`},
	{always, felixPort, `bpfKubeProxyHealthzPort debugPort healthPort metadataPort prometheusMetricsPort vxlanPort
		wireguardListeningPort wireguardListeningPortV6`},
	{always, felixRange(0, math.MaxUint32), "bpfExtToServiceConnmark iptablesMarkMask nftablesMarkMask"},
	{always, felixRange(-1, math.MaxInt32), "goGCThreshold goMaxProcs goMemoryLimitMB"},
	{always, felixRange(1, math.MaxInt32), "bpfMapSizeConntrackCleanupQueue"},
	{always, felixRange(0, 9999), "logActionRateLimitBurst"},
	{always, felixPorts, "bpfPSNATPorts natPortRange"},

	{always, felixSwitch, `bpfHostNetworkedNATWithoutCTLB bpfProfiling floatingIPs flowLogsLocalReporter ipForwarding
		programClusterRoutes windowsManageFirewallRules`},
	{always, felixEnum("DoNothing", "Enable", "Disable"), "awsSrcDstCheck"},
	{always, felixEnum("TC", "TCX"), "bpfAttachType"},
	{always, felixEnum("TCP", "Enabled", "Disabled"), "bpfConnectTimeLoadBalancing"},
	{always, felixEnum("Off", "Debug"), "bpfConntrackLogLevel"},
	{always, felixEnum("Auto", "Userspace", "BPFProgram"), "bpfConntrackMode"},
	{always, felixEnum("Disabled", "Strict", "Loose"), "bpfEnforceRPF"},
	{always, felixEnum("Tunnel", "DSR"), "bpfExternalServiceMode"},
	{always, felixEnum("Auto", "Strict"), "bpfJITHardening"},
	{always, felixEnum("Off", "Info", "Debug"), "bpfLogLevel"},
	{always, felixEnum("Disabled", "DoubleIfFull"), "bpfMapSizeConntrackScaling"},
	{always, felixEnum("Insert", "Append"), "chainInsertMode"},
	{always, felixEnum("Drop", "Accept", "Return"), "defaultEndpointToHostAction"},
	{always, felixEnum("None", "Continuous"), "flowLogsPolicyEvaluationMode"},
	{always, felixEnum("Auto", "Legacy", "NFT"), "iptablesBackend"},
	{always, felixEnum("Accept", "Return"),
		"iptablesFilterAllowAction iptablesMangleAllowAction nftablesFilterAllowAction nftablesMangleAllowAction"},
	{always, felixEnum("Drop", "Reject"), "iptablesFilterDenyAction nftablesFilterDenyAction"},
	{always, felixEnum("Trace", "Debug", "Info", "Warning", "Error", "Fatal"), "logSeverityFile logSeverityScreen logSeveritySys"},
	{always, felixEnum("IPPoolsOnly", "IPPoolsAndHostIPs"), "natOutgoingExclusions"},
	{always, felixEnum("Disabled", "Enabled", "Auto"), "nftablesMode"},
	{always, felixEnum("WorkloadIPs", "CalicoIPAM"), "routeSource"},
	{always, felixEnum("Drop", "Reject", "Disabled"), "serviceLoopPrevention"},
	{always, felixEnum("Disabled", "Any"), "workloadSourceSpoofing"},

	{always, felixPattern(`^([\w-]+=(true|false|),?)*$`), "featureDetectOverride"},
	{always, felixPattern(`^([\w-]+=[^=,]+(,|$))*$`), "featureGates"},
	{always, felixPattern(`^[1-9]\d{0,3}/(second|minute|hour|day)$`), "logActionRateLimit"},
	{always, felixPattern(`^[\w%: /-]*$`), "logPrefix"},

	{always, felixList(felixText), "bpfDSROptoutCIDRs bpfExcludeCIDRsFromNAT bpfForceTrackPacketsFromIfaces externalNodesList"},
	{always, felixList(felixPorts), "kubeNodePortRanges"},
	{always, felixList(felixObject(map[string]*FelixType{"net": felixText, "port": felixPort, "protocol": felixText}, "port")),
		"failsafeInboundHostPorts failsafeOutboundHostPorts"},
	{always, felixList(felixObject(map[string]*FelixType{"name": felixText, "timeout": felixDuration}, "name", "timeout")),
		"healthTimeoutOverrides"},
	{always, felixSpan, "routeTableRange"},
	{always, felixList(felixSpan), "routeTableRanges"},
	{always, &FelixType{Kind: FelixObject, Element: felixText}, "bpfLogFilters"},
	{always, felixObject(map[string]*FelixType{
		"creationGracePeriod": felixTimeout, "genericTimeout": felixTimeout, "icmpTimeout": felixTimeout, "tcpEstablished": felixTimeout,
		"tcpFinsSeen": felixTimeout, "tcpResetSeen": felixTimeout, "tcpSynSent": felixTimeout, "udpTimeout": felixTimeout,
	}), "bpfConntrackTimeouts"},

	{until(31), felixBool, "bpfKubeProxyEndpointSlicesEnabled"},
	{until(31), felixText, "iptablesLockFilePath"},
	{until(31), felixDuration, "iptablesLockTimeout"},
	{until(31), felixEnum("Enabled", "Disabled", "L2Only"), "bpfRedirectToPeer"},

	{since(32), felixSwitch, "bpfRedirectToPeer istioAmbientMode"},
	{since(32), felixRange(1, 3000), "bpfMaglevMaxEndpointsPerService bpfMaglevMaxServices"},
	{since(32), felixRange(1, math.MaxInt32-1),
		"ipv4ElevatedRoutePriority ipv4NormalRoutePriority ipv6ElevatedRoutePriority ipv6NormalRoutePriority"},
	{since(32), &FelixType{Kind: FelixNumberOrText, Max: 63, Pattern: `^[A-Z]{2}\d{0,2}$`}, "istioDSCPMark"},
	{since(32), felixDuration, "liveMigrationRouteConvergenceTime"},
	{since(32), felixText,
		"nodeSelector prometheusMetricsCAFile prometheusMetricsCertFile prometheusMetricsClientAuth prometheusMetricsKeyFile"},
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

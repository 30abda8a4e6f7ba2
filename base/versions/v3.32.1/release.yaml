# How v3.32 differs from v3.31. The type Release in internal/calico explains the fields.
minKubernetes: "1.34"
maxKubernetes: "1.36"
upgradesFrom: 24
crdChecksums:
  v3.32.0: fb8d0260ab2429cb836229c7a4f52992631df75e080c314b7d8f0d1f5be3e64f
  v3.32.1: ec6d7ac63999ff5df68aa02dcb37063496306de16df04f5f26a4588819e707ec
nativeCRDChecksums:
  v3.32.0: ca5b8ca6f2e6c681da061d6e9a80f72981e4adc1bfe57143b6156288a5a188d0
  v3.32.1: 3486a86cad6e3daa7733f03ceff2755cae25b83511d820d3fc83121b27ba6429
beforeUpgrade:
  - text: Replace every AdminNetworkPolicy and BaselineAdminNetworkPolicy, which {version} does not enforce.
felix:
  fields:
    - {names: [bpfRedirectToPeer, istioAmbientMode], kind: text, enum: [Enabled, Disabled]}
    - {names: [bpfMaglevMaxEndpointsPerService, bpfMaglevMaxServices], kind: number, min: 1, max: 3000}
    - names: [ipv4ElevatedRoutePriority, ipv4NormalRoutePriority, ipv6ElevatedRoutePriority, ipv6NormalRoutePriority]
      kind: number
      min: 1
      max: 2147483646
    - {names: [istioDSCPMark], kind: numberOrText, max: 63, pattern: '^[A-Z]{2}\d{0,2}$'}
    - {names: [liveMigrationRouteConvergenceTime], kind: duration}
    - names: [nodeSelector, prometheusMetricsCAFile, prometheusMetricsCertFile, prometheusMetricsClientAuth, prometheusMetricsKeyFile]
      kind: text
  removed: [bpfKubeProxyEndpointSlicesEnabled, iptablesLockFilePath, iptablesLockTimeout]
  defaults: {nftablesMode: Auto}
crds:
  statusSubresources: [KubeControllersConfiguration]
  defaults:
    - {kinds: [BGPConfiguration], path: spec.logSeverityScreen, value: Info}
    - {kinds: [FelixConfiguration], path: spec.nftablesMode, value: Auto}
    - {kinds: [GlobalNetworkPolicy, NetworkPolicy, StagedGlobalNetworkPolicy, StagedNetworkPolicy], path: spec.tier, value: default}
    - {kinds: [IPPool], path: spec.assignmentMode, value: Automatic}
    - {kinds: [KubeControllersConfiguration], path: spec.controllers.policyMigration.enabled, value: Enabled}
    - {kinds: [KubeControllersConfiguration], path: status.runningConfig.controllers.policyMigration.enabled, value: Enabled}
    - {kinds: [KubeControllersConfiguration], path: spec.healthChecks, value: Enabled}
    - {kinds: [KubeControllersConfiguration], path: status.runningConfig.healthChecks, value: Enabled}
    - {kinds: [StagedGlobalNetworkPolicy, StagedKubernetesNetworkPolicy, StagedNetworkPolicy], path: spec.stagedAction, value: Set}
    - {kinds: [Tier], path: spec.defaultAction, value: Deny}
nativeCRDs:
  statusSubresources: [IPPool, Tier]
  defaults:
    - {kinds: [BlockAffinity], path: spec.deleted, value: false}
    - {kinds: [IPAMConfig], path: spec.autoAllocateBlocks, value: true}
    - {kinds: [IPAMConfig], path: spec.maxBlocksPerHost, value: 0}
    - {kinds: [IPAMConfig], path: spec.strictAffinity, value: false}

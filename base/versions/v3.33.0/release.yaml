# How v3.33 differs from v3.32. The type Release in internal/calico explains the fields.
# It was read from the release's branch, shortly before v3.33.0, so no checksum is known.
minKubernetes: "1.35"
maxKubernetes: "1.37"
upgradesFrom: 31
patchedComponents: [node, calico-ipam, ebpf]
beforeUpgrade:
  - text: >-
      The images calico/calico and calico/third-party-cni-plugins replace cni, typha, kube-controllers and apiserver, and every
      command changes. Update your mirrors and digests, and any patch of an image, a command or a probe.
  - text: >-
      Policies that are not in Git must keep to the new limits too: 1,024 rules a direction, 256 nets and 50 ports a list, and
      1,024 characters a selector.
  - when: IPIP
    text: Felix takes the IPIP routes over from BIRD, as each node restarts. That can cost a stream a packet.
  - when: eBPF
    text: Nodes need a kernel with BTF.
felix:
  fields:
    - {names: [bpfAttachType], kind: text, enum: [TC, TCX, Netkit]}
    - {names: [bpfIPFragTimeout, localSubnetL2ReachabilityRefreshInterval], kind: duration}
    - {names: [bpfIPFragmentReassemblyEnabled], kind: bool}
    - {names: [bpfOverlayHostSourceIP], kind: text, enum: [TunnelAddress, HostAddress]}
    - {names: [localSubnetL2Reachability], kind: text, enum: [Disabled, PodsAndLoadBalancers]}
    - {names: [nftablesFlowTableDataIfacePattern], kind: text}
    - {names: [nftablesFlowTableOffload], kind: text, enum: [All, Disabled]}
    - {names: [programClusterRoutes], kind: text, enum: [Enabled, Disabled, EnabledIPIPOnly, EnabledNoEncapOnly]}
    - names: [prometheusMetricsClientAuth]
      kind: text
      enum: [RequireAndVerifyClientCert, RequireAnyClientCert, VerifyClientCertIfGiven, NoClientCert]
crds:
  statusSubresources: [CalicoNodeStatus, IPPool, Tier]
  defaults:
    - {kinds: [FelixConfiguration], path: spec.nftablesFlowTableOffload, value: Disabled}
    - {kinds: [IPPool], path: spec.nodeSelector, value: all()}
    - {kinds: [KubeControllersConfiguration], path: spec.controllers.migration.policyNameMigrator, value: Enabled}
    - {kinds: [KubeControllersConfiguration], path: status.runningConfig.controllers.migration.policyNameMigrator, value: Enabled}
    - {kinds: [KubeControllersConfiguration], path: spec.controllers.policyMigration.enabled}
    - {kinds: [KubeControllersConfiguration], path: status.runningConfig.controllers.policyMigration.enabled}

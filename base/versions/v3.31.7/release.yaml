# What calico-gitops knows of v3.31. The type Release in internal/calico explains the fields.
minKubernetes: "1.32"
maxKubernetes: "1.35"
outOfSupport: true
upgradesFrom: 24
crdChecksums:
  v3.31.0: 1c55e1979a6d8dcb8fcb0dd1b4ebd88c6f59be197b4fe683678e1e184ac5b1f8
  v3.31.1: 476bc19de0408520d6aee0790d51d5a0f31f56ced5c45386779c302717b3493d
  v3.31.2: 476bc19de0408520d6aee0790d51d5a0f31f56ced5c45386779c302717b3493d
  v3.31.3: 476bc19de0408520d6aee0790d51d5a0f31f56ced5c45386779c302717b3493d
  v3.31.4: 93422c69713a91fd2bbaeb6f33003e1957cb4a95522b26b9d19dd1d6ed897c5e
  v3.31.5: 1d6d5e523f92ee1e8227a48c016229c668f94035431b82f19139affeb45dbeff
  v3.31.6: 1d6d5e523f92ee1e8227a48c016229c668f94035431b82f19139affeb45dbeff
  v3.31.7: 1d6d5e523f92ee1e8227a48c016229c668f94035431b82f19139affeb45dbeff
felix:
  fields:
    - {names: [logActionRateLimit], sincePatch: 4, kind: text, pattern: '^[1-9]\d{0,3}/(second|minute|hour|day)$'}
    - {names: [logActionRateLimitBurst], sincePatch: 4, kind: number, max: 9999}
  defaults: {nftablesMode: Disabled}
crds:
  defaults:
    - {kinds: [BGPConfiguration], path: spec.nodeMeshPassword.secretKeyRef.name, value: ""}
    - {kinds: [BGPConfiguration], path: spec.serviceLoadBalancerAggregation, value: Enabled}
    - {kinds: [BGPPeer], path: spec.password.secretKeyRef.name, value: ""}
    - {kinds: [IPAMBlock], path: spec.sequenceNumber, value: 0}
    - {kinds: [KubeControllersConfiguration], path: spec.controllers.loadBalancer.assignIPs, value: AllServices}
    - {kinds: [KubeControllersConfiguration], path: status.runningConfig.controllers.loadBalancer.assignIPs, value: AllServices}

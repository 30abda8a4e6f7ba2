metadata: {name: calico, generation: 1}
spec:
  source: {url: "https://git.example.com/fleet.git", ref: {branch: main}, path: overlays/prod-eu}
status:
  observedGeneration: 1
  lastAppliedRevision: main@sha1:4f2a9c1e7b3d5f60718293a4b5c6d7e8f9012345
  lastAttemptedRevision: main@sha1:4f2a9c1e7b3d5f60718293a4b5c6d7e8f9012345
  conditions:
    - {type: Ready, status: "True", reason: Succeeded, message: "Applied and healthy", lastTransitionTime: "2026-03-02T11:55:00Z"}
    - {type: Healthy, status: "True", reason: Succeeded, message: "", lastTransitionTime: "2026-03-02T11:55:00Z"}
    - {type: SourceReady, status: "True", reason: Succeeded, message: "", lastTransitionTime: "2026-03-02T11:55:00Z"}
    - {type: Drifted, status: "False", reason: NoDrift, message: "", lastTransitionTime: "2026-03-02T11:55:00Z"}
  rollout:
    workloads:
      - {object: DaemonSet/kube-system/calico-node, desired: 12, updated: 12, ready: 12}
      - {object: Deployment/kube-system/calico-typha, desired: 2, updated: 2, ready: 2}
  pools:
    - {name: default-ipv4-ippool, cidr: 10.244.0.0/20, blocksUsed: 55, blocksFree: 9, addresses: 2210}
  unmanaged: [BGPPeer/rack-7]
  kept: [{object: Namespace/calico-apiserver, reason: namespaces are never deleted}]
  warnings: [Calico v3.31.7 is not tested with Kubernetes 1.36]
  history:
    - {revision: "main@sha1:4f2a9c1e7b3d5f60718293a4b5c6d7e8f9012345", author: "Network team <net@example.com>", subject: Turn the API server off, outcome: Succeeded, at: "2026-03-02T11:50:00Z", deleted: [APIService/v3.projectcalico.org, ClusterRole/calico-crds, ClusterRole/calico-webhook-reader]}
    - {revision: "main@sha1:9be07d13c2a4f5061728394a5b6c7d8e9f0a1b2c", author: Update bot, subject: Try a new image, outcome: RolledBack, at: "2026-02-27T09:00:00Z"}

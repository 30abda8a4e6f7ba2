metadata: {name: calico, generation: 1}
spec:
  source: {url: "https://git.example.com/fleet.git", ref: {branch: main}, path: overlays/prod-eu}
  suspend: true
status:
  observedGeneration: 1
  lastAppliedRevision: main@sha1:4f2a9c1e7b3d5f60718293a4b5c6d7e8f9012345
  lastAttemptedRevision: main@sha1:4f2a9c1e7b3d5f60718293a4b5c6d7e8f9012345
  conditions:
    - {type: Ready, status: "False", reason: Suspended, message: "Suspended", lastTransitionTime: "2026-03-02T11:55:00Z"}
    - {type: SourceReady, status: "False", reason: GitUnavailable, message: "connection refused", lastTransitionTime: "2026-03-02T11:55:00Z"}
    - {type: Drifted, status: "True", reason: DriftDetected, message: "1 object differs from Git", lastTransitionTime: "2026-03-02T11:55:00Z"}
  drift:
    - {object: ConfigMap/kube-system/calico-config, deleted: true, detectedAt: "2026-03-02T11:55:00Z", correctedAt: "2026-03-02T11:55:00Z"}
    - {object: ConfigMap/kube-system/calico-config, deleted: true, detectedAt: "2026-03-02T11:54:00Z", correctedAt: "2026-03-02T11:54:00Z"}
    - {object: ConfigMap/kube-system/calico-config, deleted: true, detectedAt: "2026-03-02T11:53:00Z", correctedAt: "2026-03-02T11:53:00Z"}
    - {object: ConfigMap/kube-system/calico-config, deleted: true, detectedAt: "2026-03-02T11:52:00Z", correctedAt: "2026-03-02T11:52:00Z"}
    - {object: ConfigMap/kube-system/calico-config, deleted: true, detectedAt: "2026-03-02T11:51:00Z", correctedAt: "2026-03-02T11:51:00Z"}
    - object: IPPool/default-ipv4-ippool
      manager: kubectl-edit
      detectedAt: "2026-03-02T11:40:00Z"
      fields: [{path: spec.natOutgoing, want: "true", found: "false"}, {path: spec.nodeSelector, want: all()}]

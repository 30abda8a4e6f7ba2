metadata: {name: calico, generation: 1}
spec:
  source: {url: "https://git.example.com/fleet.git", ref: {branch: main}, path: overlays/prod-eu}
status:
  observedGeneration: 1
  lastAppliedRevision: main@sha1:4f2a9c1e7b3d5f60718293a4b5c6d7e8f9012345
  lastAttemptedRevision: main@sha1:9be07d13c2a4f5061728394a5b6c7d8e9f0a1b2c
  conditions:
    - {type: Ready, status: "False", reason: ApprovalRequired, message: "2 changes need approval", lastTransitionTime: "2026-03-02T11:55:00Z"}
    - {type: Stalled, status: "True", reason: ApprovalRequired, message: "", lastTransitionTime: "2026-03-02T11:55:00Z"}
    - {type: Healthy, status: "True", reason: Succeeded, message: "", lastTransitionTime: "2026-03-02T11:55:00Z"}
  plan:
    risk: disruptive
    restarts: [DaemonSet/kube-system/calico-node]
    held:
      - {id: "encapsulation/default-ipv4-ippool:IPIP->VXLAN", risk: disruptive, summary: default-ipv4-ippool goes from IPIP to VXLAN}
      - {id: "mtu:1480->1450", risk: disruptive, summary: the MTU goes from 1480 to 1450}

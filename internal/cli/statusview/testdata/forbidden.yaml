metadata: {name: calico, generation: 2}
spec:
  source: {url: "https://git.example.com/fleet.git", ref: {branch: main}, path: overlays/prod-eu}
status:
  observedGeneration: 1
  lastAppliedRevision: main@sha1:4f2a9c1e7b3d5f60718293a4b5c6d7e8f9012345
  lastAttemptedRevision: main@sha1:9be07d13c2a4f5061728394a5b6c7d8e9f0a1b2c
  conditions:
    - {type: Ready, status: "False", reason: ForbiddenChange, message: "first error\nsecond error", lastTransitionTime: "2026-03-02T11:55:00Z"}
    - {type: Stalled, status: "True", reason: ForbiddenChange, message: "", lastTransitionTime: "2026-03-02T11:55:00Z"}
  plan:
    risk: forbidden
    held:
      - {id: "blockSize/default-ipv4-ippool:26->24", risk: forbidden, summary: "a block size cannot change; add a new pool"}
      - {id: "mtu:1480->1450", risk: disruptive, summary: the MTU goes from 1480 to 1450}

metadata: {name: calico, generation: 1}
spec:
  source: {url: "https://git.example.com/fleet.git", ref: {semver: ">=1.2 <2"}, path: overlays/prod-eu}
  drift: {mode: Report}
status:
  observedGeneration: 1
  lastAppliedRevision: main@sha1:4f2a9c1e7b3d5f60718293a4b5c6d7e8f9012345
  lastAttemptedRevision: main@sha1:9be07d13c2a4f5061728394a5b6c7d8e9f0a1b2c
  conditions:
    - {type: Ready, status: "False", reason: OutsideWindow, message: "the change window is closed", lastTransitionTime: "2026-03-02T11:55:00Z"}
    - {type: Reconciling, status: "True", reason: OutsideWindow, message: "", lastTransitionTime: "2026-03-02T11:55:00Z"}
  plan: {risk: rolling, notBefore: "2026-03-02T22:00:00Z"}

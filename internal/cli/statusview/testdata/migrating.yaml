metadata: {name: calico, generation: 1}
spec:
  source: {url: "https://git.example.com/fleet.git", ref: {branch: main}, path: overlays/prod-eu}
status:
  observedGeneration: 1
  lastAppliedRevision: main@sha1:4f2a9c1e7b3d5f60718293a4b5c6d7e8f9012345
  lastAttemptedRevision: main@sha1:9be07d13c2a4f5061728394a5b6c7d8e9f0a1b2c
  conditions:
    - {type: Ready, status: "False", reason: Progressing, message: "stage 2 of 3: switch the pool to VXLAN", lastTransitionTime: "2026-03-02T11:55:00Z"}
    - {type: Reconciling, status: "True", reason: Progressing, message: "", lastTransitionTime: "2026-03-02T11:55:00Z"}
    - {type: Healthy, status: "Unknown", reason: Progressing, message: "calico-node is rolling", lastTransitionTime: "2026-03-02T11:55:00Z"}
  plan: {risk: disruptive, stage: 2, stages: 3, stageName: switch the pool to VXLAN}
  rollout:
    lastProgressAt: "2026-03-02T11:57:30Z"
    workloads:
      - {object: DaemonSet/kube-system/calico-node, desired: 12, updated: 5, ready: 4}
      - {object: Deployment/kube-system/calico-typha, desired: 2, updated: 2, ready: 2}
    problems:
      - {object: DaemonSet/kube-system/calico-node, node: worker-5, pod: calico-node-x7k2p, cause: CrashLoopBackOff}
      - {object: DaemonSet/kube-system/calico-node, node: worker-6, cause: no pod}
    deadNodes: [worker-9]
    podsWithOldMTU: 310
  pools:
    - {name: new, cidr: 10.48.0.0/16, blocksUsed: 4, blocksFree: 1020, addresses: 90}
    - name: old
      cidr: 10.244.0.0/24
      disabled: true
      blocksUsed: 4
      blocksFree: 0
      addresses: 13
      users: [{namespace: shop, workload: Deployment/web, addresses: 12}, {workload: Node/worker-1, addresses: 1}]

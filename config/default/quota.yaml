# Some managed clusters admit a pod of a system priority class, outside kube-system, only under a quota for that class.
apiVersion: v1
kind: ResourceQuota
metadata:
  name: critical-pods
  namespace: calico-gitops
spec:
  hard:
    # Far above the replicas, since a pod on a dead node counts until it is gone.
    pods: "100"
  scopeSelector:
    matchExpressions:
      - {scopeName: PriorityClass, operator: In, values: [system-cluster-critical]}

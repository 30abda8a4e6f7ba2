apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: calico-node-cpva
rules:
  - apiGroups: [""]
    resources: [nodes]
    verbs: [list]

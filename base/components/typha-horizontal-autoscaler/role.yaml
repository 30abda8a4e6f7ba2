apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: typha-cpha
  namespace: kube-system
rules:
  - apiGroups: [apps]
    resources: [deployments/scale]
    resourceNames: [calico-typha]
    verbs: [get, update]
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [calico-typha-horizontal-autoscaler]
    verbs: [get]

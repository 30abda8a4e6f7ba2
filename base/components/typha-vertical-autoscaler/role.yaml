apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: typha-cpva
  namespace: kube-system
rules:
  - apiGroups: [apps]
    resources: [deployments]
    resourceNames: [calico-typha]
    verbs: [patch]

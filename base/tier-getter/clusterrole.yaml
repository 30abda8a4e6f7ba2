apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: calico-tier-getter
rules:
  - apiGroups: [projectcalico.org]
    resources: [tiers]
    verbs: [get]

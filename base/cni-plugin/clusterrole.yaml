apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: calico-cni-plugin
rules:
  - apiGroups: [""]
    resources: [namespaces, nodes, pods]
    verbs: [get]
  - apiGroups: [""]
    resources: [pods/status]
    verbs: [patch]
  - apiGroups: [crd.projectcalico.org, projectcalico.org]
    resources:
      - blockaffinities
      - clusterinformations
      - ipamblocks
      - ipamconfigs
      - ipamconfigurations
      - ipamhandles
      - ippools
      - ipreservations
    verbs: [get, list, create, update, delete]

apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: calico-node-cpva
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: calico-node-cpva
subjects:
  - kind: ServiceAccount
    name: calico-node-cpva
    namespace: kube-system

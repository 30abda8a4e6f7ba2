apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: calico-node-cpva
  namespace: kube-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: calico-node-cpva
subjects:
  - kind: ServiceAccount
    name: calico-node-cpva
    namespace: kube-system

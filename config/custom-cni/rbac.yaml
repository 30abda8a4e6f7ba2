# A chart brings ClusterRoles of any name, and whoever may write and bind those can take every other right.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: calico-gitops-custom-cni
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: cluster-admin
subjects:
  - kind: ServiceAccount
    name: calico-gitops
    namespace: calico-gitops

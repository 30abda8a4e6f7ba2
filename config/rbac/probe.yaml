# The probe on each node's network reads what to check, and writes its results.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: calico-gitops-probe
  namespace: calico-gitops
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: calico-gitops-probe
  namespace: calico-gitops
rules:
  - apiGroups: [calico-gitops.io]
    resources: [nodeprobes]
    verbs: [watch]
  - apiGroups: [calico-gitops.io]
    resources: [nodeprobes/status]
    verbs: [patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: calico-gitops-probe
  namespace: calico-gitops
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: calico-gitops-probe
subjects:
  - kind: ServiceAccount
    name: calico-gitops-probe
    namespace: calico-gitops

# What the controller needs for itself: its NetworkSync, credentials, state, lease and events.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: calico-gitops
  namespace: calico-gitops
rules:
  # A standby replica passes a push event on by annotation.
  - apiGroups: [calico-gitops.io]
    resources: [networksyncs]
    verbs: [get, list, watch, patch]
  - apiGroups: [calico-gitops.io]
    resources: [networksyncs/status]
    verbs: [patch, update]
  # A large state has parts, named by their content, which are deleted once unused.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get, list, watch, create, update, delete]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, create, update]
  - apiGroups: ["", events.k8s.io]
    resources: [events]
    verbs: [create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: calico-gitops
  namespace: calico-gitops
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: calico-gitops
subjects:
  - kind: ServiceAccount
    name: calico-gitops
    namespace: calico-gitops

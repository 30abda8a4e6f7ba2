# What the controller needs for itself: its NetworkSync, credentials, state, lease, events and probes.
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
  # The probes.
  - apiGroups: [calico-gitops.io]
    resources: [nodeprobes]
    verbs: [get, list, watch, create, patch, delete, deletecollection]
  - apiGroups: [""]
    resources: [pods]
    verbs: [create, patch, delete, deletecollection]
  - apiGroups: [""]
    resources: [services]
    resourceNames: [calico-gitops-probe]
    verbs: [create, patch, delete]
  - apiGroups: [discovery.k8s.io]
    resources: [endpointslices]
    resourceNames: [calico-gitops-probe-ipv4, calico-gitops-probe-ipv6]
    verbs: [create, patch, delete]
  - apiGroups: [apps]
    resources: [daemonsets]
    resourceNames: [calico-gitops-probe-pod, calico-gitops-probe-host]
    verbs: [create, patch, delete]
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

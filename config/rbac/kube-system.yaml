# Calico's workloads, and what they read.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: calico-gitops
  namespace: kube-system
rules:
  - apiGroups: [""]
    resources: [configmaps, serviceaccounts, services]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [apps]
    resources: [daemonsets, deployments]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [autoscaling.k8s.io]
    resources: [verticalpodautoscalers]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [roles, rolebindings]
    verbs: [get, list, watch, create, patch, delete]
  # Handed on to the autoscalers, so that their Roles need no `escalate`.
  - apiGroups: [apps]
    resources: [deployments/scale]
    verbs: [get, update]
  # Lets a binding be checked by dry run before its Role exists.
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [roles]
    resourceNames: [calico-node-cpva, typha-cpha, typha-cpva]
    verbs: [bind]
  # Lets calico-node read BGP passwords, which the controller itself may not.
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [roles]
    resourceNames: [calico-node-bgp-passwords]
    verbs: [bind, escalate]
  # Tells which pods run the current template.
  - apiGroups: [apps]
    resources: [controllerrevisions]
    verbs: [get, list, watch]
  # Replaces the canaries' pods, and those that are stuck on a bad template.
  - apiGroups: [""]
    resources: [pods]
    verbs: [delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: calico-gitops
  namespace: kube-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: calico-gitops
subjects:
  - kind: ServiceAccount
    name: calico-gitops
    namespace: calico-gitops

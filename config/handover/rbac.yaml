apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: calico-gitops-handover
rules:
  # A label says whose calico-node runs on a node.
  - apiGroups: [""]
    resources: [nodes]
    verbs: [patch]
  # The operator's workloads and accounts, in calico-system.
  - apiGroups: [apps]
    resources: [daemonsets, deployments]
    resourceNames: [calico-kube-controllers, calico-node, calico-typha]
    verbs: [patch]
  - apiGroups: [""]
    resources: [serviceaccounts]
    resourceNames: [calico-cni-plugin, calico-node]
    verbs: [patch]
  - apiGroups: [operator.tigera.io]
    resources: [apiservers, goldmanes, installations, tigerastatuses, whiskers]
    verbs: [get, list, patch, delete]
  # Keeps the operator from starting meanwhile.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingadmissionpolicies, validatingadmissionpolicybindings]
    resourceNames: [calico-gitops-handover]
    verbs: [create, patch, delete]
  # Gives these rights up.
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterrolebindings]
    resourceNames: [calico-gitops-handover]
    verbs: [patch, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: calico-gitops-handover
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: calico-gitops-handover
subjects:
  - kind: ServiceAccount
    name: calico-gitops
    namespace: calico-gitops

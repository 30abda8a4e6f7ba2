- op: add
  path: /rules/-
  value:
    apiGroups: [crd.projectcalico.org, projectcalico.org]
    resources: [kubecontrollersconfigurations/status]
    verbs: [get, update]
# Renames stored policies, once it sees that calico-node has rolled out.
- op: add
  path: /rules/-
  value:
    apiGroups: [crd.projectcalico.org, projectcalico.org]
    resources: [globalnetworkpolicies, networkpolicies, stagedglobalnetworkpolicies, stagednetworkpolicies]
    verbs: [get, list, watch, create, update, delete]
- op: add
  path: /rules/-
  value:
    apiGroups: [apps]
    resources: [daemonsets, deployments]
    verbs: [get, list, watch]
- op: add
  path: /rules/-
  value:
    apiGroups: [kubevirt.io]
    resources: [virtualmachineinstances, virtualmachines]
    verbs: [get, list, watch]
# What the controller for Calico's opt-in move to v3 storage watches. It may not
# write: that move deletes the CRDs that this base relies on.
- op: add
  path: /rules/-
  value:
    apiGroups: [crd.projectcalico.org, projectcalico.org]
    resources: ["*"]
    verbs: [get, list, watch]
- op: add
  path: /rules/-
  value:
    apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    verbs: [get, list, watch]
- op: add
  path: /rules/-
  value:
    apiGroups: [apiregistration.k8s.io]
    resources: [apiservices]
    verbs: [get, list, watch]
- op: add
  path: /rules/-
  value:
    apiGroups: [migration.projectcalico.org]
    resources: [datastoremigrations, datastoremigrations/status]
    verbs: [get, list, watch]

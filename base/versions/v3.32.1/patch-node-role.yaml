- {op: test, path: /rules/0/apiGroups/0, value: policy.networking.k8s.io}
- {op: replace, path: /rules/0/resources, value: [clusternetworkpolicies]}
- op: add
  path: /rules/-
  value:
    apiGroups: [kubevirt.io]
    resources: [virtualmachineinstancemigrations]
    verbs: [get, list, watch]

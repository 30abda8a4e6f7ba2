- op: add
  path: /rules/-
  value:
    apiGroups: [""]
    resources: [serviceaccounts]
    verbs: [get, list, watch]
- op: add
  path: /rules/-
  value:
    apiGroups: [networking.k8s.io]
    resources: [networkpolicies]
    verbs: [list, watch]

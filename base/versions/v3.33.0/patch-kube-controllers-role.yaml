- op: add
  path: /rules/-
  value:
    apiGroups: [crd.projectcalico.org, projectcalico.org]
    resources: [ipreservations]
    verbs: [watch]

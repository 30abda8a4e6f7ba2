- op: add
  path: /rules/-
  value:
    apiGroups: [crd.projectcalico.org, projectcalico.org]
    resources: [caliconodestatuses/status]
    verbs: [update]

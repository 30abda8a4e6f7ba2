# Keeps a finalizer and conditions on pools and tiers.
- op: add
  path: /rules/-
  value:
    apiGroups: [projectcalico.org]
    resources: [ippools, ippools/status, tiers, tiers/status]
    verbs: [update, patch]

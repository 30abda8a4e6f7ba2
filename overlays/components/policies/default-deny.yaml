# It has no rules: a pod that some policy selects gets only what a rule allows.
apiVersion: projectcalico.org/v3
kind: GlobalNetworkPolicy
metadata:
  name: default-deny
spec:
  order: 2000
  namespaceSelector: has(team)
  types: [Ingress, Egress]

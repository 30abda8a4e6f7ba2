# This tier comes before the default one, so no team's policy can undo it. What it does not deny, it passes on.
apiVersion: projectcalico.org/v3
kind: Tier
metadata:
  name: security
spec:
  order: 100
  defaultAction: Pass
---
apiVersion: projectcalico.org/v3
kind: GlobalNetworkSet
metadata:
  name: blocked-ranges
  labels:
    network: blocked
spec:
  nets: [203.0.113.0/24]
---
apiVersion: projectcalico.org/v3
kind: GlobalNetworkPolicy
metadata:
  name: security.block-ranges
spec:
  tier: security
  order: 10
  namespaceSelector: has(team)
  types: [Ingress, Egress]
  ingress:
    - action: Deny
      source:
        selector: network == 'blocked'
        namespaceSelector: global()
  egress:
    - action: Deny
      destination:
        selector: network == 'blocked'
        namespaceSelector: global()

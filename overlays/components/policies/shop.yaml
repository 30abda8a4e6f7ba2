# Anyone reaches the web servers, and only they reach the database.
apiVersion: projectcalico.org/v3
kind: GlobalNetworkPolicy
metadata:
  name: shop-web
spec:
  order: 100
  namespaceSelector: team == 'shop'
  selector: app == 'web'
  types: [Ingress, Egress]
  ingress:
    - action: Allow
      protocol: TCP
      destination:
        ports: [8080]
  egress:
    - action: Allow
      protocol: TCP
      destination:
        namespaceSelector: team == 'shop'
        selector: app == 'db'
        ports: [5432]
---
apiVersion: projectcalico.org/v3
kind: GlobalNetworkPolicy
metadata:
  name: shop-db
spec:
  order: 100
  namespaceSelector: team == 'shop'
  selector: app == 'db'
  types: [Ingress]
  ingress:
    - action: Allow
      protocol: TCP
      source:
        namespaceSelector: team == 'shop'
        selector: app == 'web'
      destination:
        ports: [5432]

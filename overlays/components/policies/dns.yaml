# The default deny would take name resolution too.
apiVersion: projectcalico.org/v3
kind: GlobalNetworkPolicy
metadata:
  name: allow-dns
spec:
  order: 1000
  namespaceSelector: has(team)
  types: [Egress]
  egress:
    - action: Allow
      protocol: UDP
      destination: &dns
        namespaceSelector: kubernetes.io/metadata.name == 'kube-system'
        selector: k8s-app == 'kube-dns'
        ports: [53]
    - action: Allow
      protocol: TCP
      destination: *dns

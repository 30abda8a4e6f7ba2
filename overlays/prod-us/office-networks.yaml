# Policies refer to these ranges by their label.
apiVersion: crd.projectcalico.org/v1
kind: GlobalNetworkSet
metadata:
  name: office-networks
  labels:
    network: office
spec:
  nets: [192.0.2.0/24, 198.51.100.0/24]

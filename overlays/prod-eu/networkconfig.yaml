# A cloud cluster on VXLAN, which needs nothing from the network but UDP 4789.
apiVersion: calico-gitops.io/v1alpha1
kind: NetworkConfig
spec:
  extends: [../profiles/fleet.yaml, ../profiles/shop.yaml]
  cluster:
    nodeCIDRs: [10.250.0.0/16]
  ipPools:
    - name: default-ipv4-ippool
      cidr: 10.244.0.0/16
      encapsulation: VXLAN
      natOutgoing: true

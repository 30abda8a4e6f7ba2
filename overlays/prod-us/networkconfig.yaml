# A data centre cluster on BGP, which tunnels with IPIP only between racks.
apiVersion: calico-gitops.io/v1alpha1
kind: NetworkConfig
spec:
  extends: [../profiles/fleet.yaml]
  cluster:
    nodeCIDRs: [10.251.0.0/16]
    nodeMTU: 9000
  mtu: 8980
  ipPools:
    - name: default-ipv4-ippool
      cidr: 10.245.0.0/16
      encapsulation: IPIPCrossSubnet
  bgp:
    asNumber: 64601
  typha:
    replicas: 3
  autoScaling:
    mode: static
    resources:
      node: {cpu: 500m, memory: 400Mi}
      typha: {cpu: 500m, memory: 500Mi}

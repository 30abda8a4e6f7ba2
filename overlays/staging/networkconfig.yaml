# A small dual-stack cluster, which tries each Calico release first.
apiVersion: calico-gitops.io/v1alpha1
kind: NetworkConfig
spec:
  extends: [../profiles/fleet.yaml, ../profiles/shop.yaml]
  version: v3.32.1
  cluster:
    serviceCIDRs: [10.96.0.0/12, "fd00:10:96::/112"]
    nodeCIDRs: [10.252.0.0/24, "fd00:10:252::/64"]
  ipAutodetection:
    ipv6: kubernetes-internal-ip
  ipPools:
    - name: default-ipv4-ippool
      cidr: 10.246.0.0/16
    - name: default-ipv6-ippool
      cidr: fd00:10:246::/56
      natOutgoing: true
  typha:
    enabled: false

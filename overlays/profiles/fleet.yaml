# What every cluster of the fleet shares.
apiVersion: calico-gitops.io/v1alpha1
kind: NetworkConfig
spec:
  version: v3.31.7
  cluster:
    serviceCIDRs: [10.96.0.0/12]
    nodeMTU: 1500
  ipAutodetection:
    ipv4: kubernetes-internal-ip
  metrics:
    felix: {enabled: true}

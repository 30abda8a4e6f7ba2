# A default-deny policy must not cut the pod off from the API server, whose
# address and port differ between clusters.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: calico-typha-horizontal-autoscaler
  namespace: kube-system
spec:
  podSelector:
    matchLabels:
      k8s-app: calico-typha-horizontal-autoscaler
  policyTypes: [Egress]
  egress:
    - {}

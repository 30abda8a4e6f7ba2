# A default-deny policy must not cut the pod off from the API server, whose
# address and port differ between clusters.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: calico-typha-vertical-autoscaler
  namespace: kube-system
spec:
  podSelector:
    matchLabels:
      k8s-app: calico-typha-vertical-autoscaler
  policyTypes: [Egress]
  egress:
    - {}

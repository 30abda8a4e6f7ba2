# Kubernetes' API server calls it and is called by it, at addresses that differ between clusters.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: allow-apiserver
  namespace: calico-apiserver
spec:
  podSelector:
    matchLabels:
      apiserver: "true"
  policyTypes: [Ingress, Egress]
  ingress:
    - ports:
        - {port: 5443, protocol: TCP}
  egress:
    - {}

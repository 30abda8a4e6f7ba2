# Bind this to the account that Prometheus runs as.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: calico-gitops-metrics-reader
rules:
  - nonResourceURLs: [/metrics]
    verbs: [get]

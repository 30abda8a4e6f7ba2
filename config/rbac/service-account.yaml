apiVersion: v1
kind: ServiceAccount
metadata:
  name: calico-gitops
  namespace: calico-gitops

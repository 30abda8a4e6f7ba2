apiVersion: v1
kind: ServiceAccount
metadata:
  name: calico-node
  namespace: kube-system

apiVersion: v1
kind: ServiceAccount
metadata:
  name: calico-node-cpva
  namespace: kube-system

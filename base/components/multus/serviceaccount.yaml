apiVersion: v1
kind: ServiceAccount
metadata:
  name: multus
  namespace: kube-system

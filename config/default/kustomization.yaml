apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - namespace.yaml
  - quota.yaml
  - ../crd
  - ../rbac
  - ../manager
labels:
  - pairs:
      app.kubernetes.io/name: calico-gitops

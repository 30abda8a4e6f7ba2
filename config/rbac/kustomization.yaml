apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - service-account.yaml
  - cluster.yaml
  - kube-system.yaml
  - own-namespace.yaml
  - probe.yaml

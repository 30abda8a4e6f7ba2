apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - calico-gitops.io_networksyncs.yaml
  - calico-gitops.io_nodeprobes.yaml

# Typha, and calico-node's use of it.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - deployment.yaml
  - pdb.yaml
  - service.yaml
patches:
  - path: patch-config.yaml
    target: {kind: ConfigMap, name: calico-config}

# Typha's metrics.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - service.yaml
patches:
  - path: patch-typha.yaml
    target: {kind: Deployment, name: calico-typha}

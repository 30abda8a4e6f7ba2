# Applied last, on top of what networkconfig.yaml renders.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - office-networks.yaml
patches:
  - path: typha-across-zones.yaml

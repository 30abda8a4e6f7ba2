# A Service for Felix's metrics, which FelixConfiguration turns on.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - service.yaml

# A sidecar that exports BIRD's state to Prometheus.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - service.yaml
patches:
  - path: patch-node.yaml
    target: {kind: DaemonSet, name: calico-node}

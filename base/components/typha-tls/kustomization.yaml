# Mutual TLS between Felix and typha.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - path: patch-node.yaml
    target: {kind: DaemonSet, name: calico-node}
  - path: patch-typha.yaml
    target: {kind: Deployment, name: calico-typha}

apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - path: patch-node.yaml
    target: {kind: DaemonSet, name: calico-node}

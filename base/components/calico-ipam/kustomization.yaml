# Moves a node's host-local allocations into Calico's IPAM, and erases them: never use it with host-local.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - path: patch-node.yaml
    target: {kind: DaemonSet, name: calico-node}

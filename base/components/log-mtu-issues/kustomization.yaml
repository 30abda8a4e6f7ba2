# Logs ICMP "packet too big" messages to the kernel log.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - path: patch-node.yaml
    target: {kind: DaemonSet, name: calico-node}

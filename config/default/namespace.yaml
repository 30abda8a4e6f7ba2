apiVersion: v1
kind: Namespace
metadata:
  name: calico-gitops
  labels:
    # The baseline level forbids the host network.
    pod-security.kubernetes.io/enforce: privileged

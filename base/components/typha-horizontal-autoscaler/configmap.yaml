apiVersion: v1
kind: ConfigMap
metadata:
  name: calico-typha-horizontal-autoscaler
  namespace: kube-system
data:
  # Typha holds a host port, so there are fewer replicas than nodes: a rollout
  # and a drain both need a spare one.
  ladder: |
    {
      "nodesToReplicas": [[1, 1], [3, 2], [100, 3], [250, 4], [500, 5], [1000, 6], [1500, 7], [2000, 8]]
    }

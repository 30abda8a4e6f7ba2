apiVersion: v1
kind: ConfigMap
metadata:
  name: calico-node-vertical-autoscaler
  namespace: kube-system
data:
  # Keyed by the container's name, not the workload's.
  node-autoscaler: |
    {
      "calico-node": {
        "requests": {
          "memory": {"base": "50Mi", "step": "50Mi", "nodesPerStep": 10, "max": "1400Mi"}
        }
      }
    }

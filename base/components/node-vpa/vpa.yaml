apiVersion: autoscaling.k8s.io/v1
kind: VerticalPodAutoscaler
metadata:
  name: calico-node
  namespace: kube-system
spec:
  targetRef:
    apiVersion: apps/v1
    kind: DaemonSet
    name: calico-node
  updatePolicy:
    updateMode: Recreate
  resourcePolicy:
    containerPolicies:
      # A limit that is scaled down with the request ends in an OOM loop.
      - {containerName: calico-node, controlledValues: RequestsOnly}
      - {containerName: "*", controlledValues: RequestsOnly, mode: "Off"}

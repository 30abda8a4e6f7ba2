apiVersion: autoscaling.k8s.io/v1
kind: VerticalPodAutoscaler
metadata:
  name: calico-typha
  namespace: kube-system
spec:
  targetRef:
    apiVersion: apps/v1
    kind: Deployment
    name: calico-typha
  updatePolicy:
    updateMode: Recreate
  resourcePolicy:
    containerPolicies:
      # A limit that is scaled down with the request ends in an OOM loop.
      - {containerName: calico-typha, controlledValues: RequestsOnly}
      - {containerName: "*", controlledValues: RequestsOnly, mode: "Off"}

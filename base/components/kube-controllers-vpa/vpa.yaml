apiVersion: autoscaling.k8s.io/v1
kind: VerticalPodAutoscaler
metadata:
  name: calico-kube-controllers
  namespace: kube-system
spec:
  targetRef:
    apiVersion: apps/v1
    kind: Deployment
    name: calico-kube-controllers
  updatePolicy:
    updateMode: Recreate
  resourcePolicy:
    containerPolicies:
      # A limit that is scaled down with the request ends in an OOM loop.
      - {containerName: calico-kube-controllers, controlledValues: RequestsOnly}
      - {containerName: "*", controlledValues: RequestsOnly, mode: "Off"}

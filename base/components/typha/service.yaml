apiVersion: v1
kind: Service
metadata:
  name: calico-typha
  namespace: kube-system
  labels:
    k8s-app: calico-typha
spec:
  selector:
    k8s-app: calico-typha
  ports:
    # Felix looks for a port of this name.
    - {name: calico-typha, port: 5473, targetPort: calico-typha, protocol: TCP}

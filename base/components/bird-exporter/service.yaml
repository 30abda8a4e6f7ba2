apiVersion: v1
kind: Service
metadata:
  name: calico-bird-monitoring
  namespace: kube-system
  labels:
    k8s-app: calico-bird-monitoring
spec:
  selector:
    k8s-app: calico-node
  ports:
    - {name: metrics, port: 9094, targetPort: 9094, protocol: TCP}

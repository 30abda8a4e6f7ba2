apiVersion: v1
kind: Service
metadata:
  name: calico-felix-monitoring
  namespace: kube-system
  labels:
    k8s-app: calico-felix-monitoring
spec:
  selector:
    k8s-app: calico-node
  ports:
    - {name: metrics, port: 9091, targetPort: 9091, protocol: TCP}

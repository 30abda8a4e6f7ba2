apiVersion: v1
kind: Service
metadata:
  name: calico-typha-monitoring
  namespace: kube-system
  labels:
    k8s-app: calico-typha-monitoring
spec:
  selector:
    k8s-app: calico-typha
  ports:
    - {name: metrics, port: 9093, targetPort: 9093, protocol: TCP}

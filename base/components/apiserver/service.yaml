apiVersion: v1
kind: Service
metadata:
  name: calico-api
  namespace: calico-apiserver
spec:
  selector:
    apiserver: "true"
  ports:
    - {name: apiserver, port: 443, targetPort: 5443, protocol: TCP}

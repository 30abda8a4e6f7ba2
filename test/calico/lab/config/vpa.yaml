apiVersion: v1
kind: Namespace
metadata: {name: vpa}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: vpa}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}
subjects:
  - {kind: ServiceAccount, name: default, namespace: vpa}
---
apiVersion: v1
kind: Secret
metadata: {name: webhook, namespace: vpa}
stringData:
  caCert.pem: {{printf "%q" .Certificate}}
  serverCert.pem: {{printf "%q" .Certificate}}
  serverKey.pem: {{printf "%q" .Key}}
---
apiVersion: v1
kind: Service
metadata: {name: vpa-webhook, namespace: vpa}
spec:
  selector: {app: vpa}
  ports:
    - {port: 443, targetPort: 8000}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: vpa, namespace: vpa}
spec:
  selector:
    matchLabels: {app: vpa}
  template:
    metadata:
      labels: {app: vpa}
    spec:
      containers:
        - name: admission-controller
          image: vpa-admission-controller:lab
          env: &namespace
            - {name: NAMESPACE, value: vpa}
          readinessProbe:
            tcpSocket: {port: 8000}
            periodSeconds: 2
          volumeMounts:
            - {name: webhook, mountPath: /etc/tls-certs}
        - name: updater
          image: vpa-updater:lab
          args: [--updater-interval=15s]
          env: *namespace
      volumes:
        - name: webhook
          secret: {secretName: webhook}

apiVersion: apps/v1
kind: Deployment
metadata:
  name: calico-apiserver
  namespace: calico-apiserver
  labels:
    apiserver: "true"
    k8s-app: calico-apiserver
spec:
  replicas: 1
  strategy:
    type: Recreate
  selector:
    matchLabels:
      apiserver: "true"
  template:
    metadata:
      labels:
        apiserver: "true"
        k8s-app: calico-apiserver
    spec:
      serviceAccountName: calico-apiserver
      automountServiceAccountToken: true
      nodeSelector:
        kubernetes.io/os: linux
      tolerations:
        - {key: CriticalAddonsOnly, operator: Exists}
        - {key: node-role.kubernetes.io/control-plane, operator: Exists, effect: NoSchedule}
        - {key: node-role.kubernetes.io/master, operator: Exists, effect: NoSchedule}
      securityContext:
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: calico-apiserver
          image: quay.io/calico/apiserver:v3.31.7
          imagePullPolicy: IfNotPresent
          args:
            - --secure-port=5443
            - --tls-cert-file=/calico-apiserver-certs/apiserver.crt
            - --tls-private-key-file=/calico-apiserver-certs/apiserver.key
          env:
            - {name: DATASTORE_TYPE, value: kubernetes}
          ports:
            - {name: apiserver, containerPort: 5443, protocol: TCP}
          resources:
            requests: {cpu: 50m, memory: 100Mi}
          securityContext:
            runAsNonRoot: true
            allowPrivilegeEscalation: false
            capabilities:
              drop: [ALL]
          readinessProbe:
            httpGet: {scheme: HTTPS, port: 5443, path: /readyz}
            periodSeconds: 10
            timeoutSeconds: 5
          volumeMounts:
            - {name: calico-apiserver-certs, mountPath: /calico-apiserver-certs, readOnly: true}
      volumes:
        - name: calico-apiserver-certs
          secret: {secretName: calico-apiserver-certs, defaultMode: 288} # 0440

apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Chart.Name }}
  namespace: {{ .Release.Namespace }}
spec:
  replicas: {{ .Values.replicas }}
  revisionHistoryLimit: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: {{ .Chart.Name }}
  template:
    metadata:
      labels:
        app.kubernetes.io/name: {{ .Chart.Name }}
        # A seed's policies deny what these do not ask for.
        networking.gardener.cloud/to-dns: allowed
        networking.gardener.cloud/to-runtime-apiserver: allowed
        networking.resources.gardener.cloud/to-all-shoots-kube-apiserver-tcp-443: allowed
    spec:
      serviceAccountName: {{ .Chart.Name }}
      priorityClassName: gardener-system-900
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: extension
          image: {{ required "set image to one that you have built" .Values.image | quote }}
          args:
            - gardener-extension
            - --leader-elect
            - --namespace={{ .Release.Namespace }}
            - --image={{ .Values.image }}
            - --type={{ .Values.type }}
            - --max-concurrent-reconciles={{ .Values.maxConcurrentReconciles }}
            - --health-probe-bind-address=:8081
          livenessProbe:
            httpGet: {port: 8081, path: /healthz}
          resources:
            requests: {cpu: 50m, memory: 128Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}

apiVersion: apps/v1
kind: Deployment
metadata:
  name: calico-kube-controllers
  namespace: kube-system
  labels:
    k8s-app: calico-kube-controllers
spec:
  # It has no leader election, so two must never run.
  replicas: 1
  strategy:
    type: Recreate
  selector:
    matchLabels:
      k8s-app: calico-kube-controllers
  template:
    metadata:
      labels:
        k8s-app: calico-kube-controllers
    spec:
      serviceAccountName: calico-kube-controllers
      automountServiceAccountToken: true
      priorityClassName: system-cluster-critical
      nodeSelector:
        kubernetes.io/os: linux
      tolerations:
        - {key: CriticalAddonsOnly, operator: Exists}
        - {key: node-role.kubernetes.io/control-plane, operator: Exists, effect: NoSchedule}
        - {key: node-role.kubernetes.io/master, operator: Exists, effect: NoSchedule}
      securityContext:
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: calico-kube-controllers
          image: quay.io/calico/kube-controllers:v3.31.7
          imagePullPolicy: IfNotPresent
          env:
            - {name: DATASTORE_TYPE, value: kubernetes}
            - {name: ENABLED_CONTROLLERS, value: "node,loadbalancer"}
          resources:
            requests: {cpu: 10m, memory: 50Mi}
          # The probes read a file that the image's own user writes, so that user
          # and a writable root file system stay.
          securityContext:
            runAsNonRoot: true
            allowPrivilegeEscalation: false
            capabilities:
              drop: [ALL]
          livenessProbe:
            exec:
              command: [/usr/bin/check-status, -l]
            initialDelaySeconds: 10
            periodSeconds: 10
            timeoutSeconds: 10
            failureThreshold: 6
          readinessProbe:
            exec:
              command: [/usr/bin/check-status, -r]
            periodSeconds: 10
            timeoutSeconds: 10

apiVersion: apps/v1
kind: Deployment
metadata:
  name: calico-typha
  namespace: kube-system
  labels:
    k8s-app: calico-typha
spec:
  revisionHistoryLimit: 2
  selector:
    matchLabels:
      k8s-app: calico-typha
  strategy:
    type: RollingUpdate
    rollingUpdate:
      maxSurge: 100%
      # Frees the host port where there is no spare node.
      maxUnavailable: 1
  template:
    metadata:
      labels:
        k8s-app: calico-typha
      annotations:
        cluster-autoscaler.kubernetes.io/safe-to-evict: "true"
    spec:
      serviceAccountName: calico-node
      automountServiceAccountToken: true
      priorityClassName: system-cluster-critical
      hostNetwork: true
      nodeSelector:
        kubernetes.io/os: linux
      # calico-node waits for typha, so typha must start on a node that has no
      # network yet. It must not stay on a node that is gone.
      tolerations:
        - {key: CriticalAddonsOnly, operator: Exists}
        - {operator: Exists, effect: NoSchedule}
        - {key: node.kubernetes.io/not-ready, operator: Exists, effect: NoExecute}
        - {key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute, tolerationSeconds: 30}
      terminationGracePeriodSeconds: 300
      securityContext:
        fsGroup: 65534
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: calico-typha
          image: quay.io/calico/typha:v3.31.7
          imagePullPolicy: IfNotPresent
          ports:
            - {name: calico-typha, containerPort: 5473, protocol: TCP}
          envFrom:
            - configMapRef: {name: kubernetes-services-endpoint, optional: true}
          env:
            - {name: TYPHA_DATASTORETYPE, value: kubernetes}
            - {name: TYPHA_CONNECTIONREBALANCINGMODE, value: kubernetes}
            - {name: TYPHA_HEALTHENABLED, value: "true"}
            - {name: TYPHA_LOGSEVERITYSCREEN, value: info}
            - {name: TYPHA_LOGSEVERITYSYS, value: none}
            - {name: TYPHA_LOGFILEPATH, value: none}
            # Spreads the reconnections over the grace period.
            - {name: TYPHA_SHUTDOWNTIMEOUTSECS, value: "300"}
          resources:
            requests: {cpu: 200m, memory: 100Mi}
          securityContext:
            runAsNonRoot: true
            allowPrivilegeEscalation: false
            capabilities:
              drop: [ALL]
          livenessProbe:
            httpGet: {host: localhost, port: 9098, path: /liveness}
            initialDelaySeconds: 30
            periodSeconds: 30
            timeoutSeconds: 10
          readinessProbe:
            httpGet: {host: localhost, port: 9098, path: /readiness}
            periodSeconds: 10
            timeoutSeconds: 10

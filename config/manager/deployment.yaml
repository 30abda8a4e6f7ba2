apiVersion: apps/v1
kind: Deployment
metadata:
  name: calico-gitops
  namespace: calico-gitops
spec:
  replicas: 2
  revisionHistoryLimit: 3
  progressDeadlineSeconds: 300
  strategy:
    type: RollingUpdate
    # An old pod holds its node's ports. With fewer usable nodes than replicas,
    # any smaller value waits for ever for a new pod that has nowhere to run.
    # Calico carries traffic while the controller is away.
    rollingUpdate:
      maxSurge: 0
      maxUnavailable: 100%
  selector:
    matchLabels:
      app.kubernetes.io/name: calico-gitops
  template:
    metadata:
      labels:
        app.kubernetes.io/name: calico-gitops
      annotations:
        # Its emptyDir is only scratch space.
        cluster-autoscaler.kubernetes.io/safe-to-evict: "true"
    spec:
      serviceAccountName: calico-gitops
      priorityClassName: system-cluster-critical
      # The controller must run before there is a pod network or cluster DNS,
      # and when they are broken.
      hostNetwork: true
      dnsPolicy: Default
      enableServiceLinks: false
      nodeSelector:
        kubernetes.io/os: linux
      # Not every taint: the pod must leave a node that is unreachable or drained.
      tolerations:
        - {key: node.kubernetes.io/not-ready, operator: Exists}
        - {key: node.kubernetes.io/network-unavailable, operator: Exists}
        - {key: node.cloudprovider.kubernetes.io/uninitialized, operator: Exists}
        - {key: node.cluster.x-k8s.io/uninitialized, operator: Exists}
        - {key: node-role.kubernetes.io/control-plane, operator: Exists}
        - {key: node-role.kubernetes.io/master, operator: Exists}
        - {key: CriticalAddonsOnly, operator: Exists}
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - topologyKey: kubernetes.io/hostname
              labelSelector:
                matchLabels:
                  app.kubernetes.io/name: calico-gitops
      terminationGracePeriodSeconds: 40
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: controller
          # No image is published; docs/install.md says how to build and push one.
          image: calico-gitops:dev
          imagePullPolicy: IfNotPresent
          args:
            - controller
            - --leader-elect
            - --work-dir=/work
            - --health-probe-bind-address=127.0.0.1:9440
            - --metrics-bind-address=:9441
          env:
            - name: GOMEMLIMIT
              valueFrom:
                resourceFieldRef:
                  resource: limits.memory
                  divisor: "1"
          ports:
            - {name: health, containerPort: 9440, hostPort: 9440, protocol: TCP}
            - {name: metrics, containerPort: 9441, hostPort: 9441, protocol: TCP}
          livenessProbe:
            httpGet: {host: 127.0.0.1, port: health, path: /healthz}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {host: 127.0.0.1, port: health, path: /readyz}
            periodSeconds: 5
            timeoutSeconds: 5
          resources:
            requests: {cpu: 50m, memory: 128Mi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - {name: work, mountPath: /work}
      volumes:
        - name: work
          emptyDir: {}

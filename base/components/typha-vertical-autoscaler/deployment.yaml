apiVersion: apps/v1
kind: Deployment
metadata:
  name: calico-typha-vertical-autoscaler
  namespace: kube-system
  labels:
    k8s-app: calico-typha-vertical-autoscaler
spec:
  replicas: 1
  revisionHistoryLimit: 2
  selector:
    matchLabels:
      k8s-app: calico-typha-vertical-autoscaler
  template:
    metadata:
      labels:
        k8s-app: calico-typha-vertical-autoscaler
    spec:
      serviceAccountName: typha-cpva
      automountServiceAccountToken: true
      priorityClassName: system-cluster-critical
      dnsPolicy: Default
      nodeSelector:
        kubernetes.io/os: linux
      tolerations:
        - {key: CriticalAddonsOnly, operator: Exists}
        - {key: node-role.kubernetes.io/control-plane, operator: Exists, effect: NoSchedule}
        - {key: node-role.kubernetes.io/master, operator: Exists, effect: NoSchedule}
      securityContext:
        runAsUser: 65534
        runAsGroup: 65534
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: autoscaler
          image: registry.k8s.io/cpa/cpvpa:v0.8.10
          imagePullPolicy: IfNotPresent
          resources:
            requests: {cpu: 10m, memory: 50Mi}
          securityContext:
            runAsNonRoot: true
            allowPrivilegeEscalation: false
            capabilities:
              drop: [ALL]
          command:
            - /cpvpa
            - --namespace=kube-system
            - --target=deployment/calico-typha
            - --config-file=/etc/config/typha-autoscaler
            - --poll-period-seconds=30
            - --logtostderr=true
            - --v=2
          volumeMounts:
            - {name: config, mountPath: /etc/config, readOnly: true}
      volumes:
        - name: config
          configMap: {name: calico-typha-vertical-autoscaler}

apiVersion: apps/v1
kind: Deployment
metadata:
  name: calico-typha-horizontal-autoscaler
  namespace: kube-system
  labels:
    k8s-app: calico-typha-horizontal-autoscaler
spec:
  replicas: 1
  revisionHistoryLimit: 2
  selector:
    matchLabels:
      k8s-app: calico-typha-horizontal-autoscaler
  template:
    metadata:
      labels:
        k8s-app: calico-typha-horizontal-autoscaler
    spec:
      serviceAccountName: typha-cpha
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
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: autoscaler
          image: registry.k8s.io/cpa/cluster-proportional-autoscaler:v1.10.3
          imagePullPolicy: IfNotPresent
          resources:
            requests: {cpu: 10m, memory: 50Mi}
          securityContext:
            runAsNonRoot: true
            allowPrivilegeEscalation: false
            capabilities:
              drop: [ALL]
          command:
            - /cluster-proportional-autoscaler
            - --namespace=kube-system
            - --target=deployment/calico-typha
            - --configmap=calico-typha-horizontal-autoscaler
            - --logtostderr=true
            - --v=2

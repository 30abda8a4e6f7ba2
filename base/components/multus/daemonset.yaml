apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: multus
  namespace: kube-system
  labels:
    k8s-app: multus
spec:
  selector:
    matchLabels:
      k8s-app: multus
  updateStrategy:
    type: RollingUpdate
    rollingUpdate:
      maxUnavailable: 1
  template:
    metadata:
      labels:
        k8s-app: multus
    spec:
      serviceAccountName: multus
      automountServiceAccountToken: true
      priorityClassName: system-node-critical
      hostNetwork: true
      nodeSelector:
        kubernetes.io/os: linux
      tolerations:
        - operator: Exists
      terminationGracePeriodSeconds: 10
      initContainers:
        - name: require-multus
          image: quay.io/calico/node:v3.31.7
          imagePullPolicy: IfNotPresent
          command:
            - /bin/sh
            - -ec
            - |
              cd /host/etc/cni/net.d
              # The runtime takes the first file. This one sorts between Multus's and Calico's, and has no delegates,
              # so that without Multus a new pod waits rather than start with too few interfaces.
              echo '{"cniVersion": "0.3.1", "name": "multus-is-not-running", "type": "multus"}' >require-multus.tmp
              mv require-multus.tmp 05-require-multus.conf
              # Multus exits if this is missing.
              until [ -e 10-calico.conflist ] || [ -e 10-canal.conflist ]; do sleep 1; done
          securityContext:
            privileged: true
          volumeMounts:
            - {name: cni-net-dir, mountPath: /host/etc/cni/net.d}
        - name: install-multus-cni
          image: ghcr.io/k8snetworkplumbingwg/multus-cni:v4.3.0
          imagePullPolicy: IfNotPresent
          command: [/install_multus, --type, thin]
          securityContext:
            privileged: true
          volumeMounts:
            - {name: cni-bin-dir, mountPath: /host/opt/cni/bin}
      containers:
        - name: multus
          image: ghcr.io/k8snetworkplumbingwg/multus-cni:v4.3.0
          imagePullPolicy: IfNotPresent
          command: [/thin_entrypoint]
          args:
            - --multus-conf-file=auto
            - --cni-version=0.3.1
            - --cni-bin-dir=/host/opt/cni/bin
            - --cni-conf-dir=/host/etc/cni/net.d
            - --multus-autoconfig-dir=/host/etc/cni/net.d
            - --multus-cni-conf-dir=/etc/cni/multus/net.d
            - --multus-master-cni-file-name=10-calico.conflist
            - --readiness-indicator-file=/etc/cni/net.d/10-calico.conflist
            - --cleanup-config-on-exit
          env:
            - name: MULTUS_NODE_NAME
              valueFrom:
                fieldRef: {fieldPath: spec.nodeName}
          resources:
            requests: {cpu: 100m, memory: 200Mi}
          securityContext:
            privileged: true
          volumeMounts:
            - {name: cni-bin-dir, mountPath: /host/opt/cni/bin}
            - {name: cni-net-dir, mountPath: /host/etc/cni/net.d}
      volumes:
        - name: cni-bin-dir
          hostPath: {path: /opt/cni/bin, type: DirectoryOrCreate}
        - name: cni-net-dir
          hostPath: {path: /etc/cni/net.d, type: DirectoryOrCreate}

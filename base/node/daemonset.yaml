# Components address install-cni, calico-node and the first variables of each by
# position: add to the end of these lists.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: calico-node
  namespace: kube-system
  labels:
    k8s-app: calico-node
spec:
  selector:
    matchLabels:
      k8s-app: calico-node
  updateStrategy:
    type: RollingUpdate
    rollingUpdate:
      maxUnavailable: 1
  template:
    metadata:
      labels:
        k8s-app: calico-node
    spec:
      serviceAccountName: calico-node
      automountServiceAccountToken: true
      priorityClassName: system-node-critical
      hostNetwork: true
      nodeSelector:
        kubernetes.io/os: linux
      tolerations:
        - operator: Exists
      # Traffic keeps flowing without the pod, but nothing new is programmed.
      terminationGracePeriodSeconds: 0
      securityContext:
        seccompProfile: {type: RuntimeDefault}
      initContainers:
        - name: install-cni
          image: quay.io/calico/cni:v3.31.7
          imagePullPolicy: IfNotPresent
          command: [/opt/cni/bin/install]
          envFrom:
            - configMapRef: {name: kubernetes-services-endpoint, optional: true}
          env:
            - name: KUBERNETES_NODE_NAME
              valueFrom:
                fieldRef: {fieldPath: spec.nodeName}
            - {name: CNI_CONF_NAME, value: 10-calico.conflist}
            - name: CNI_NETWORK_CONFIG
              valueFrom:
                configMapKeyRef: {name: calico-config, key: cni_network_config}
            - name: CNI_MTU
              valueFrom:
                configMapKeyRef: {name: calico-config, key: veth_mtu}
            - {name: SLEEP, value: "false"}
          securityContext:
            privileged: true
          volumeMounts:
            - {name: cni-bin-dir, mountPath: /host/opt/cni/bin}
            - {name: cni-net-dir, mountPath: /host/etc/cni/net.d}
      containers:
        - name: calico-node
          image: quay.io/calico/node:v3.31.7
          imagePullPolicy: IfNotPresent
          envFrom:
            - configMapRef: {name: kubernetes-services-endpoint, optional: true}
          env:
            - {name: DATASTORE_TYPE, value: kubernetes}
            - {name: WAIT_FOR_DATASTORE, value: "true"}
            - name: NODENAME
              valueFrom:
                fieldRef: {fieldPath: spec.nodeName}
            - {name: CLUSTER_TYPE, value: "k8s,bgp"}
            - {name: IP, value: autodetect}
            - name: CALICO_NETWORKING_BACKEND
              valueFrom:
                configMapKeyRef: {name: calico-config, key: calico_backend}
            # Pools are objects, since a variable never changes a pool that exists.
            - {name: NO_DEFAULT_POOLS, value: "true"}
            - {name: CALICO_DISABLE_FILE_LOGGING, value: "true"}
            - {name: FELIX_HEALTHENABLED, value: "true"}
            - {name: FELIX_IPV6SUPPORT, value: "false"}
            - name: FELIX_TYPHAK8SSERVICENAME
              valueFrom:
                configMapKeyRef: {name: calico-config, key: typha_service_name}
            - name: FELIX_IPINIPMTU
              valueFrom:
                configMapKeyRef: {name: calico-config, key: veth_mtu}
            - name: FELIX_VXLANMTU
              valueFrom:
                configMapKeyRef: {name: calico-config, key: veth_mtu}
            - name: FELIX_VXLANMTUV6
              valueFrom:
                configMapKeyRef: {name: calico-config, key: veth_mtu}
            - name: FELIX_WIREGUARDMTU
              valueFrom:
                configMapKeyRef: {name: calico-config, key: veth_mtu}
            - name: FELIX_WIREGUARDMTUV6
              valueFrom:
                configMapKeyRef: {name: calico-config, key: veth_mtu}
          # No CPU limit: throttling fails the probes on a large cluster.
          resources:
            requests: {cpu: 250m, memory: 100Mi}
          securityContext:
            privileged: true
          lifecycle:
            preStop:
              exec:
                command: [/bin/calico-node, -shutdown]
          livenessProbe:
            exec:
              command: [/bin/calico-node, -felix-live]
            initialDelaySeconds: 10
            periodSeconds: 10
            timeoutSeconds: 10
            failureThreshold: 6
          readinessProbe:
            exec:
              command: [/bin/calico-node, -felix-ready]
            periodSeconds: 10
            timeoutSeconds: 10
          volumeMounts:
            # Writable, so that the CNI plugin's token is refreshed before it expires.
            - {name: cni-net-dir, mountPath: /host/etc/cni/net.d}
            - {name: cni-log-dir, mountPath: /var/log/calico/cni, readOnly: true}
            - {name: lib-modules, mountPath: /lib/modules, readOnly: true}
            - {name: xtables-lock, mountPath: /run/xtables.lock}
            - {name: var-run-calico, mountPath: /var/run/calico}
            - {name: var-lib-calico, mountPath: /var/lib/calico}
            - {name: policysync, mountPath: /var/run/nodeagent}
      volumes:
        - name: cni-bin-dir
          hostPath: {path: /opt/cni/bin, type: DirectoryOrCreate}
        - name: cni-net-dir
          hostPath: {path: /etc/cni/net.d}
        - name: cni-log-dir
          hostPath: {path: /var/log/calico/cni}
        - name: lib-modules
          hostPath: {path: /lib/modules}
        - name: xtables-lock
          hostPath: {path: /run/xtables.lock, type: FileOrCreate}
        - name: var-run-calico
          hostPath: {path: /var/run/calico, type: DirectoryOrCreate}
        - name: var-lib-calico
          hostPath: {path: /var/lib/calico, type: DirectoryOrCreate}
        - name: policysync
          hostPath: {path: /var/run/nodeagent, type: DirectoryOrCreate}

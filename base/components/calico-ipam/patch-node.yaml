- op: add
  path: /spec/template/spec/initContainers/0
  value:
    name: upgrade-ipam
    image: quay.io/calico/cni:v3.31.7
    imagePullPolicy: IfNotPresent
    command: [/opt/cni/bin/calico-ipam, -upgrade]
    envFrom:
      - configMapRef: {name: kubernetes-services-endpoint, optional: true}
    env:
      - name: KUBERNETES_NODE_NAME
        valueFrom:
          fieldRef: {fieldPath: spec.nodeName}
      - name: CALICO_NETWORKING_BACKEND
        valueFrom:
          configMapKeyRef: {name: calico-config, key: calico_backend}
    securityContext:
      privileged: true
    volumeMounts:
      - {name: host-local-net-dir, mountPath: /var/lib/cni/networks}
      - {name: cni-bin-dir, mountPath: /host/opt/cni/bin}
- op: add
  path: /spec/template/spec/volumes/-
  value:
    name: host-local-net-dir
    hostPath: {path: /var/lib/cni/networks}

- {op: replace, path: /metadata/name, value: canal}
- {op: replace, path: /metadata/labels/k8s-app, value: canal}
- {op: replace, path: /spec/selector/matchLabels/k8s-app, value: canal}
- {op: replace, path: /spec/template/metadata/labels/k8s-app, value: canal}
- {op: test, path: /spec/template/spec/initContainers/0/env/1/name, value: CNI_CONF_NAME}
- {op: replace, path: /spec/template/spec/initContainers/0/env/1/value, value: 10-canal.conflist}
- op: add
  path: /spec/template/spec/initContainers/0/env/-
  value:
    name: CALICO_CNI_SERVICE_ACCOUNT
    valueFrom:
      fieldRef: {fieldPath: spec.serviceAccountName}
- op: add
  path: /spec/template/spec/containers/0/env/-
  value:
    name: CALICO_CNI_SERVICE_ACCOUNT
    valueFrom:
      fieldRef: {fieldPath: spec.serviceAccountName}
- {op: test, path: /spec/template/spec/containers/0/env/4/name, value: IP}
- {op: remove, path: /spec/template/spec/containers/0/env/4}
- {op: test, path: /spec/template/spec/containers/0/env/3/name, value: CLUSTER_TYPE}
- {op: replace, path: /spec/template/spec/containers/0/env/3/value, value: "k8s,canal"}
- {op: remove, path: /spec/template/spec/containers/0/readinessProbe/exec}
- op: add
  path: /spec/template/spec/containers/0/readinessProbe/httpGet
  value: {host: localhost, port: 9099, path: /readiness}
- op: add
  path: /spec/template/spec/containers/-
  value:
    name: kube-flannel
    image: docker.io/flannel/flannel:v0.24.4
    imagePullPolicy: IfNotPresent
    command: [/opt/bin/flanneld, --ip-masq, --kube-subnet-mgr]
    env:
      - name: POD_NAME
        valueFrom:
          fieldRef: {fieldPath: metadata.name}
      - name: POD_NAMESPACE
        valueFrom:
          fieldRef: {fieldPath: metadata.namespace}
      - name: FLANNELD_IFACE
        valueFrom:
          configMapKeyRef: {name: calico-config, key: canal_iface}
      - name: FLANNELD_IP_MASQ
        valueFrom:
          configMapKeyRef: {name: calico-config, key: masquerade}
    resources:
      requests: {cpu: 100m, memory: 50Mi}
    securityContext:
      privileged: true
    volumeMounts:
      - {name: xtables-lock, mountPath: /run/xtables.lock}
      - {name: flannel-cfg, mountPath: /etc/kube-flannel/}
- op: add
  path: /spec/template/spec/volumes/-
  value:
    name: flannel-cfg
    configMap: {name: calico-config}

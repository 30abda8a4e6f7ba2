- {op: test, path: /spec/template/spec/initContainers/0/env/0/name, value: KUBERNETES_NODE_NAME}
- {op: remove, path: /spec/template/spec/initContainers/0/env/0}
- op: add
  path: /spec/template/spec/initContainers/0/env/-
  value:
    name: ETCD_ENDPOINTS
    valueFrom:
      configMapKeyRef: {name: calico-config, key: etcd_endpoints}
- {op: test, path: /spec/template/spec/containers/0/env/0/name, value: DATASTORE_TYPE}
- {op: remove, path: /spec/template/spec/containers/0/env/0}
- {op: test, path: /spec/template/spec/containers/0/env/0/name, value: WAIT_FOR_DATASTORE}
- {op: remove, path: /spec/template/spec/containers/0/env/0}
- {op: test, path: /spec/template/spec/containers/0/env/0/name, value: NODENAME}
- {op: replace, path: /spec/template/spec/containers/0/env/0/name, value: CALICO_K8S_NODE_REF}
- op: add
  path: /spec/template/spec/containers/0/env/-
  value:
    name: ETCD_ENDPOINTS
    valueFrom:
      configMapKeyRef: {name: calico-config, key: etcd_endpoints}
- op: add
  path: /spec/template/spec/containers/0/env/-
  value:
    name: ETCD_CA_CERT_FILE
    valueFrom:
      configMapKeyRef: {name: calico-config, key: etcd_ca}
- op: add
  path: /spec/template/spec/containers/0/env/-
  value:
    name: ETCD_CERT_FILE
    valueFrom:
      configMapKeyRef: {name: calico-config, key: etcd_cert}
- op: add
  path: /spec/template/spec/containers/0/env/-
  value:
    name: ETCD_KEY_FILE
    valueFrom:
      configMapKeyRef: {name: calico-config, key: etcd_key}

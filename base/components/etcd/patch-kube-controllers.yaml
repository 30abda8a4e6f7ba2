- {op: test, path: /spec/template/spec/containers/0/env/0/name, value: DATASTORE_TYPE}
- {op: remove, path: /spec/template/spec/containers/0/env/0}
# These copy Kubernetes' objects into etcd; NetworkPolicy has no effect without them.
- {op: test, path: /spec/template/spec/containers/0/env/0/name, value: ENABLED_CONTROLLERS}
- op: replace
  path: /spec/template/spec/containers/0/env/0/value
  value: policy,namespace,serviceaccount,workloadendpoint,node,loadbalancer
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

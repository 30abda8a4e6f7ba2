- op: add
  path: /spec/template/spec/initContainers/0/volumeMounts/-
  value: {name: etcd-certs, mountPath: /calico-secrets, readOnly: true}
- op: add
  path: /spec/template/spec/containers/0/volumeMounts/-
  value: {name: etcd-certs, mountPath: /calico-secrets, readOnly: true}
- op: add
  path: /spec/template/spec/volumes/-
  value:
    name: etcd-certs
    secret: {secretName: calico-etcd-secrets, defaultMode: 256} # 0400

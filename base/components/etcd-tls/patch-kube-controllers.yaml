- op: add
  path: /spec/template/spec/containers/0/volumeMounts
  value:
    - {name: etcd-certs, mountPath: /calico-secrets, readOnly: true}
- op: add
  path: /spec/template/spec/volumes
  value:
    - name: etcd-certs
      secret: {secretName: calico-etcd-secrets, defaultMode: 288} # 0440
# Lets the image's user read them.
- {op: add, path: /spec/template/spec/securityContext/fsGroup, value: 65534}

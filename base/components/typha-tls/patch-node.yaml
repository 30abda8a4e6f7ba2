- {op: add, path: /spec/template/spec/containers/0/env/-, value: {name: FELIX_TYPHACAFILE, value: /typha-client/ca.crt}}
- {op: add, path: /spec/template/spec/containers/0/env/-, value: {name: FELIX_TYPHACERTFILE, value: /typha-client/tls.crt}}
- {op: add, path: /spec/template/spec/containers/0/env/-, value: {name: FELIX_TYPHAKEYFILE, value: /typha-client/tls.key}}
- {op: add, path: /spec/template/spec/containers/0/env/-, value: {name: FELIX_TYPHACN, value: typha-server}}
- op: add
  path: /spec/template/spec/containers/0/volumeMounts/-
  value: {name: typha-client, mountPath: /typha-client, readOnly: true}
- op: add
  path: /spec/template/spec/volumes/-
  value:
    name: typha-client
    secret: {secretName: typha-client, defaultMode: 288} # 0440

- {op: add, path: /spec/template/spec/containers/0/env/-, value: {name: TYPHA_CAFILE, value: /typha-server/ca.crt}}
- {op: add, path: /spec/template/spec/containers/0/env/-, value: {name: TYPHA_SERVERCERTFILE, value: /typha-server/tls.crt}}
- {op: add, path: /spec/template/spec/containers/0/env/-, value: {name: TYPHA_SERVERKEYFILE, value: /typha-server/tls.key}}
- {op: add, path: /spec/template/spec/containers/0/env/-, value: {name: TYPHA_CLIENTCN, value: typha-client}}
- op: add
  path: /spec/template/spec/containers/0/volumeMounts
  value:
    - {name: typha-server, mountPath: /typha-server, readOnly: true}
- op: add
  path: /spec/template/spec/volumes
  value:
    - name: typha-server
      secret: {secretName: typha-server, defaultMode: 288} # 0440

- {op: replace, path: /metadata/name, value: canal-config}
- {op: replace, path: /data/calico_backend, value: none}
- {op: add, path: /data/canal_iface, value: ""}
- {op: add, path: /data/masquerade, value: "true"}
- op: add
  path: /data/net-conf.json
  value: '{"Network": "10.244.0.0/16", "Backend": {"Type": "vxlan"}}'

- op: add
  path: /spec/template/spec/containers/0/volumeMounts/-
  value: {name: sys-kernel-security, mountPath: /sys/kernel/security, readOnly: true}
- op: add
  path: /spec/template/spec/volumes/-
  value:
    name: sys-kernel-security
    hostPath: {path: /sys/kernel/security}

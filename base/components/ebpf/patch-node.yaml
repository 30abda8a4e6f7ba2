- op: add
  path: /spec/template/spec/initContainers/-
  value:
    name: ebpf-bootstrap
    image: quay.io/calico/node:v3.31.7
    imagePullPolicy: IfNotPresent
    command: [calico-node, -init, -best-effort]
    securityContext:
      privileged: true
    # The file systems that it mounts must outlive it.
    volumeMounts:
      - {name: sys-fs, mountPath: /sys/fs, mountPropagation: Bidirectional}
      - {name: var-run-calico, mountPath: /var/run/calico, mountPropagation: Bidirectional}
      - {name: nodeproc, mountPath: /nodeproc, readOnly: true}
- op: add
  path: /spec/template/spec/containers/0/volumeMounts/-
  value: {name: bpffs, mountPath: /sys/fs/bpf}
- op: add
  path: /spec/template/spec/volumes/-
  value:
    name: sys-fs
    hostPath: {path: /sys/fs/, type: DirectoryOrCreate}
- op: add
  path: /spec/template/spec/volumes/-
  value:
    name: bpffs
    hostPath: {path: /sys/fs/bpf, type: Directory}
- op: add
  path: /spec/template/spec/volumes/-
  value:
    name: nodeproc
    hostPath: {path: /proc}

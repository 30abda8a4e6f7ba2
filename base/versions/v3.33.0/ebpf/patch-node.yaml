# -1 is the last in the list.
- {op: test, path: /spec/template/spec/initContainers/-1/name, value: ebpf-bootstrap}
- {op: replace, path: /spec/template/spec/initContainers/-1/command, value: [/usr/bin/calico, component, node, init, --best-effort]}

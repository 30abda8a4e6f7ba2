- {op: test, path: /spec/template/spec/initContainers/0/name, value: install-cni}
- {op: replace, path: /spec/template/spec/initContainers/0/command, value: [/usr/bin/calico, component, cni, install]}
# The image's own user cannot write to the node.
- {op: add, path: /spec/template/spec/initContainers/0/securityContext/runAsUser, value: 0}
- op: add
  path: /spec/template/spec/initContainers/0/volumeMounts/-
  value: {name: cni-plugins, mountPath: /opt/cni/bin}
- op: add
  path: /spec/template/spec/volumes/-
  value: {name: cni-plugins, emptyDir: {}}
- op: replace
  path: /spec/template/spec/containers/0/lifecycle/preStop/exec/command
  value: [/usr/bin/calico, component, node, shutdown]
- op: replace
  path: /spec/template/spec/containers/0/livenessProbe/exec/command
  value: [/usr/bin/calico, component, node, health, --felix-live]
- op: replace
  path: /spec/template/spec/containers/0/readinessProbe/exec/command
  value: [/usr/bin/calico, component, node, health, --felix-ready]

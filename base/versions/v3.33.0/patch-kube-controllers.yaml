# Upstream's 9440 is the controller's own port, and with etcd this pod is on the host's network too.
- op: add
  path: /spec/template/spec/containers/0/command
  value: [/usr/bin/calico, component, kube-controllers, --health-port=9449]
- op: replace
  path: /spec/template/spec/containers/0/livenessProbe/exec/command
  value: [/usr/bin/calico, health, --port=9449, --type=liveness]
- op: replace
  path: /spec/template/spec/containers/0/readinessProbe/exec/command
  value: [/usr/bin/calico, health, --port=9449, --type=readiness]

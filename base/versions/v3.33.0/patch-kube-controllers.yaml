- op: add
  path: /spec/template/spec/containers/0/command
  value: [/usr/bin/calico, component, kube-controllers, --health-port=9440]
- op: replace
  path: /spec/template/spec/containers/0/livenessProbe/exec/command
  value: [/usr/bin/calico, health, --port=9440, --type=liveness]
- op: replace
  path: /spec/template/spec/containers/0/readinessProbe/exec/command
  value: [/usr/bin/calico, health, --port=9440, --type=readiness]

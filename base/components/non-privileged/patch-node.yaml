# It stays root: the image's start script writes to /etc, and its iptables refuses to run under a setuid program.
- op: replace
  path: /spec/template/spec/containers/0/securityContext
  value:
    privileged: false
    allowPrivilegeEscalation: false
    capabilities:
      add: [NET_ADMIN, NET_BIND_SERVICE, NET_RAW]

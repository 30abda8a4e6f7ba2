- op: replace
  path: /spec/template/spec/containers/0/securityContext
  value:
    privileged: false
    runAsNonRoot: true
    runAsUser: 999
    runAsGroup: 0
    # calico-node and BIRD are setuid in the image.
    allowPrivilegeEscalation: true
    capabilities:
      add: [NET_ADMIN, NET_BIND_SERVICE, NET_RAW]
- op: add
  path: /spec/template/spec/initContainers/-
  value:
    name: hostpath-init
    image: quay.io/calico/node:v3.31.7
    imagePullPolicy: IfNotPresent
    command: [calico-node, -hostpath-init]
    env:
      - {name: NODE_USER_ID, value: "999"}
    securityContext:
      runAsUser: 0
    volumeMounts:
      - {name: var-run-calico, mountPath: /var/run/calico}
      - {name: var-lib-calico, mountPath: /var/lib/calico}
      - {name: cni-log-dir, mountPath: /var/log/calico/cni}
# The start script copies its services here, and only root may write to the image's /etc/service.
- op: add
  path: /spec/template/spec/containers/0/volumeMounts/-
  value: {name: enabled-services, mountPath: /etc/service/enabled}
- op: add
  path: /spec/template/spec/volumes/-
  value: {name: enabled-services, emptyDir: {}}

# portmap, host-local and loopback have an image of their own. It overwrites files in place, which a plugin
# that is running would not allow, so it writes to a volume from which install-cni takes them.
- op: add
  path: /spec/template/spec/initContainers/0
  value:
    name: cni-plugins
    image: quay.io/calico/third-party-cni-plugins:v3.33.0
    imagePullPolicy: IfNotPresent
    securityContext:
      allowPrivilegeEscalation: false
      capabilities:
        drop: [ALL]
    volumeMounts:
      - {name: cni-plugins, mountPath: /stage}

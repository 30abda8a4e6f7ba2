- op: add
  path: /spec/template/spec/initContainers/-
  value:
    name: cleanup-routes
    image: quay.io/calico/node:v3.31.7
    imagePullPolicy: IfNotPresent
    # 12 is BIRD's routing protocol number.
    command: [ip, "-4", route, flush, proto, "12"]
    securityContext:
      privileged: true

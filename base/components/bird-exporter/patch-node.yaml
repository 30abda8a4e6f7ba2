- op: add
  path: /spec/template/spec/containers/-
  value:
    name: bird-exporter
    image: ghcr.io/czerwonk/bird_exporter:v1.5.0
    imagePullPolicy: IfNotPresent
    args:
      - -format.new=true
      - -bird.socket=/var/run/calico/bird.ctl
      - -bird.socket6=/var/run/calico/bird6.ctl
      - -bird.ipv4=true
      - -bird.ipv6=false
      - -web.listen-address=:9094
    resources:
      requests: {cpu: 10m, memory: 32Mi}
    # BIRD's sockets belong to root.
    securityContext:
      runAsUser: 0
      allowPrivilegeEscalation: false
      capabilities:
        drop: [ALL]
    volumeMounts:
      - {name: var-run-calico, mountPath: /var/run/calico, readOnly: true}

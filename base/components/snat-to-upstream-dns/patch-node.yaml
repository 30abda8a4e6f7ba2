- op: add
  path: /spec/template/spec/containers/-
  value:
    name: add-snat-rule-to-upstream-dns
    image: quay.io/calico/node:v3.31.7
    imagePullPolicy: IfNotPresent
    command:
      - /bin/sh
      - -c
      - |
        # Rules only count in the backend that the kubelet uses.
        backend=legacy
        for chain in KUBE-IPTABLES-HINT KUBE-KUBELET-CANARY; do
          if iptables-nft -t mangle -n -L "$chain" >/dev/null 2>&1; then backend=nft; fi
        done
        while true; do
          while read -r keyword server _; do
            [ "$keyword" = nameserver ] || continue
            for cidr in $POD_CIDRS; do
              case "$cidr $server" in
                *:*" "*:*) tool=ip6tables-$backend ;;
                *:*) continue ;;
                *) tool=iptables-$backend ;;
              esac
              set -- POSTROUTING -s "$cidr" -d "$server" ! -o cali+ -j MASQUERADE
              "$tool" -w -t nat -C "$@" 2>/dev/null || "$tool" -w -t nat -I "$@"
            done
          done </etc/resolv.conf
          sleep 60
        done
    env:
      # Separated by spaces.
      - {name: POD_CIDRS, value: 192.168.0.0/16}
    resources:
      requests: {cpu: 5m, memory: 16Mi}
    securityContext:
      privileged: true
    volumeMounts:
      - {name: xtables-lock, mountPath: /run/xtables.lock}

- op: add
  path: /spec/template/spec/initContainers/-
  value:
    name: log-mtu-issues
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
        log() {
          tool=$1-$backend
          shift
          set -- "$@" -m limit --limit 10/minute -j LOG --log-prefix "packet too big: "
          for chain in PREROUTING OUTPUT; do
            # In any later table, Calico's first rule accepts these as related traffic.
            "$tool" -w -t raw -C "$chain" "$@" 2>/dev/null || "$tool" -w -t raw -I "$chain" "$@"
          done
        }
        log iptables -p icmp --icmp-type fragmentation-needed
        log ip6tables -p icmpv6 --icmpv6-type packet-too-big
        # A missing log rule is no reason to leave the node without a network.
        exit 0
    securityContext:
      privileged: true
    volumeMounts:
      - {name: xtables-lock, mountPath: /run/xtables.lock}

# The parts of a Kubespray install that the import reads.
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: calico-node, namespace: kube-system}
spec:
  template:
    spec:
      nodeSelector: {kubernetes.io/os: linux}
      initContainers:
        - name: install-cni
          image: quay.io/calico/cni:v3.31.7
          env:
            - {name: CNI_MTU, value: "1440"}
            - name: CNI_NETWORK_CONFIG
              valueFrom: {configMapKeyRef: {name: calico-config, key: cni_network_config}}
        - {name: mount-bpffs, image: "quay.io/calico/node:v3.31.7"}
      containers:
        - name: calico-node
          image: quay.io/calico/node:v3.31.7
          securityContext: {privileged: true}
          resources: {requests: {cpu: 150m, memory: 64M}, limits: {memory: 500M}}
          env:
            - {name: DATASTORE_TYPE, value: kubernetes}
            - {name: CALICO_NETWORKING_BACKEND, value: vxlan}
            - {name: CALICO_IPV4POOL_IPIP, value: "Off"}
            - {name: NODEIP, valueFrom: {fieldRef: {fieldPath: status.hostIP}}}
            - {name: IP_AUTODETECTION_METHOD, value: can-reach=$(NODEIP)}
            - {name: FELIX_DEFAULTENDPOINTTOHOSTACTION, value: RETURN}
            - {name: FELIX_USAGEREPORTINGENABLED, value: "False"}
            - {name: FELIX_LOGSEVERITYSCREEN, value: info}
            - {name: FELIX_IPTABLESBACKEND, value: Auto}
            - {name: FELIX_IPTABLESLOCKTIMEOUTSECS, value: "10"}
            - {name: FELIX_HEALTHHOST, value: localhost}
            - {name: FELIX_IGNORELOOSERPF, value: "False"}
            - {name: FELIX_VXLANMTU, value: "1440"}
            - {name: FELIX_VXLANPORT, value: "4789"}
      volumes:
        - {name: cni-bin-dir, hostPath: {path: /opt/cni/bin}}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: calico-config, namespace: kube-system}
data:
  cni_network_config: |
    {"name": "k8s-pod-network", "plugins": [
      {"type": "calico", "mtu": 1440, "ipam": {"type": "calico-ipam", "assign_ipv4": "true"}, "policy": {"type": "k8s"}},
      {"type": "portmap"}, {"type": "bandwidth"}]}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: calico-kube-controllers, namespace: kube-system}
spec:
  template:
    spec:
      containers:
        - name: calico-kube-controllers
          image: quay.io/calico/kube-controllers:v3.31.7
          env: [{name: ENABLED_CONTROLLERS, value: node}, {name: LOG_LEVEL, value: info}]
          resources: {requests: {cpu: 30m, memory: 64M}, limits: {cpu: "1", memory: 256M}}
---
apiVersion: crd.projectcalico.org/v1
kind: IPPool
metadata: {name: default-pool}
spec: {cidr: 10.233.64.0/18, blockSize: 26, ipipMode: Never, vxlanMode: Always, natOutgoing: true}
---
apiVersion: crd.projectcalico.org/v1
kind: FelixConfiguration
metadata: {name: default}
spec: {logSeverityScreen: Debug, iptablesBackend: NFT, bpfLogLevel: "", bpfExternalServiceMode: Tunnel, floatingIPs: Disabled, ipipEnabled: false, vxlanEnabled: true}
---
apiVersion: crd.projectcalico.org/v1
kind: BGPConfiguration
metadata: {name: default}
spec: {asNumber: 64512, listenPort: 179, logSeverityScreen: Info, nodeToNodeMeshEnabled: true}
---
apiVersion: crd.projectcalico.org/v1
kind: IPAMConfig
metadata: {name: default}
spec: {autoAllocateBlocks: true, strictAffinity: false}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: kube-proxy, namespace: kube-system}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: kube-proxy, namespace: kube-system}
data: {config.conf: "kind: KubeProxyConfiguration\nmode: ipvs\n"}
---
apiVersion: networking.k8s.io/v1
kind: ServiceCIDR
metadata: {name: kubernetes}
spec: {cidrs: [10.233.0.0/18]}

apiVersion: v1
data:
  calico_backend: vxlan
  cni_network_config: |
    {
      "cniVersion": "0.3.1",
      "name": "k8s-pod-network",
      "plugins": [
        {
          "datastore_type": "kubernetes",
          "ipam": {
            "assign_ipv4": "true",
            "assign_ipv6": "true",
            "type": "calico-ipam"
          },
          "kubernetes": {
            "kubeconfig": "__KUBECONFIG_FILEPATH__"
          },
          "log_file_path": "/var/log/calico/cni/cni.log",
          "log_level": "info",
          "mtu": __CNI_MTU__,
          "nodename": "__KUBERNETES_NODE_NAME__",
          "policy": {
            "type": "k8s"
          },
          "type": "calico"
        },
        {
          "capabilities": {
            "portMappings": true
          },
          "snat": true,
          "type": "portmap"
        }
      ]
    }
  typha_service_name: none
  veth_mtu: "0"
kind: ConfigMap
metadata:
  name: calico-config
  namespace: kube-system
---
apiVersion: crd.projectcalico.org/v1
kind: Tier
metadata:
  name: security
spec:
  defaultAction: Pass
  order: 100
---
apiVersion: crd.projectcalico.org/v1
kind: FelixConfiguration
metadata:
  name: default
spec:
  bpfEnabled: false
  defaultEndpointToHostAction: Accept
  logSeverityScreen: Info
  nftablesMode: Disabled
  prometheusMetricsEnabled: true
  prometheusMetricsPort: 9091
  reportingInterval: 0s
  usageReportingEnabled: false
  wireguardEnabled: false
  wireguardEnabledV6: false
---
apiVersion: crd.projectcalico.org/v1
kind: GlobalNetworkPolicy
metadata:
  labels:
    projectcalico.org/tier: default
  name: allow-dns
spec:
  egress:
  - action: Allow
    destination:
      namespaceSelector: kubernetes.io/metadata.name == 'kube-system'
      ports:
      - 53
      selector: k8s-app == 'kube-dns'
    protocol: UDP
  - action: Allow
    destination:
      namespaceSelector: kubernetes.io/metadata.name == 'kube-system'
      ports:
      - 53
      selector: k8s-app == 'kube-dns'
    protocol: TCP
  namespaceSelector: has(team)
  order: 1000
  tier: default
  types:
  - Egress
---
apiVersion: crd.projectcalico.org/v1
kind: GlobalNetworkPolicy
metadata:
  labels:
    projectcalico.org/tier: default
  name: default-deny
spec:
  namespaceSelector: has(team)
  order: 2000
  tier: default
  types:
  - Ingress
  - Egress
---
apiVersion: crd.projectcalico.org/v1
kind: GlobalNetworkPolicy
metadata:
  labels:
    projectcalico.org/tier: security
  name: security.block-ranges
spec:
  egress:
  - action: Deny
    destination:
      namespaceSelector: global()
      selector: network == 'blocked'
  ingress:
  - action: Deny
    source:
      namespaceSelector: global()
      selector: network == 'blocked'
  namespaceSelector: has(team)
  order: 10
  tier: security
  types:
  - Ingress
  - Egress
---
apiVersion: crd.projectcalico.org/v1
kind: GlobalNetworkPolicy
metadata:
  labels:
    projectcalico.org/tier: default
  name: shop-db
spec:
  ingress:
  - action: Allow
    destination:
      ports:
      - 5432
    protocol: TCP
    source:
      namespaceSelector: team == 'shop'
      selector: app == 'web'
  namespaceSelector: team == 'shop'
  order: 100
  selector: app == 'db'
  tier: default
  types:
  - Ingress
---
apiVersion: crd.projectcalico.org/v1
kind: GlobalNetworkPolicy
metadata:
  labels:
    projectcalico.org/tier: default
  name: shop-web
spec:
  egress:
  - action: Allow
    destination:
      namespaceSelector: team == 'shop'
      ports:
      - 5432
      selector: app == 'db'
    protocol: TCP
  ingress:
  - action: Allow
    destination:
      ports:
      - 8080
    protocol: TCP
  namespaceSelector: team == 'shop'
  order: 100
  selector: app == 'web'
  tier: default
  types:
  - Ingress
  - Egress
---
apiVersion: crd.projectcalico.org/v1
kind: GlobalNetworkSet
metadata:
  labels:
    network: blocked
  name: blocked-ranges
spec:
  nets:
  - 203.0.113.0/24
---
apiVersion: crd.projectcalico.org/v1
kind: IPPool
metadata:
  name: default-ipv4-ippool
spec:
  allowedUses:
  - Workload
  - Tunnel
  assignmentMode: Automatic
  blockSize: 26
  cidr: 10.246.0.0/16
  disableBGPExport: false
  disabled: false
  ipipMode: Never
  namespaceSelector: ""
  natOutgoing: true
  nodeSelector: all()
  vxlanMode: Always
---
apiVersion: crd.projectcalico.org/v1
kind: IPPool
metadata:
  name: default-ipv6-ippool
spec:
  allowedUses:
  - Workload
  - Tunnel
  assignmentMode: Automatic
  blockSize: 122
  cidr: fd00:10:246::/56
  disableBGPExport: false
  disabled: false
  ipipMode: Never
  namespaceSelector: ""
  natOutgoing: true
  nodeSelector: all()
  vxlanMode: Always

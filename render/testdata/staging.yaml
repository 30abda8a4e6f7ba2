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

# The parts of a Shoot without an overlay, and with VPA, that the import reads.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: calico-node
  namespace: kube-system
  annotations: {resources.gardener.cloud/origin: shoot--a--b/extension-networking-calico-config}
spec:
  updateStrategy: {rollingUpdate: {maxUnavailable: 2}}
  template:
    metadata:
      labels: {k8s-app: calico-node, gardener.cloud/role: system-component}
      annotations: {checksum/configmap-calico: "0"}
    spec:
      initContainers:
        - {name: cleanup-routes, image: "mirror.example.com/quay_io/calico/node:v3.31.7"}
        - name: install-cni
          image: mirror.example.com/quay_io/calico/cni:v3.31.7
          env:
            - {name: CNI_MTU, value: "0"}
            - name: CNI_NETWORK_CONFIG
              value: |
                {"name": "k8s-pod-network", "plugins": [{"type": "calico", "log_level": "error", "mtu": __CNI_MTU__,
                  "ipam": {"type": "host-local", "subnet": "usePodCidr"}, "policy": {"type": "k8s"}}]}
      containers:
        - name: add-snat-rule-to-upstream-dns
          image: mirror.example.com/quay_io/calico/node:v3.31.7
          env: [{name: POD_CIDR, value: 100.96.0.0/11}]
        - name: calico-node
          image: mirror.example.com/quay_io/calico/node:v3.31.7
          securityContext: {privileged: true}
          resources: {requests: {cpu: 250m, memory: 100Mi}}
          env:
            - {name: DATASTORE_TYPE, value: kubernetes}
            - {name: USE_POD_CIDR, value: "true"}
            - {name: CALICO_NETWORKING_BACKEND, value: none}
            - {name: CALICO_IPV4POOL_CIDR, value: 100.96.0.0/11}
            - {name: FELIX_TYPHAK8SSERVICENAME, value: calico-typha}
            - {name: FELIX_DEFAULTENDPOINTTOHOSTACTION, value: ACCEPT}
            - {name: FELIX_CHAININSERTMODE, value: Append}
            - {name: FELIX_PROMETHEUSMETRICSENABLED, value: "true"}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: calico-typha-deploy, namespace: kube-system}
spec:
  replicas: 2
  template:
    metadata: {labels: {k8s-app: calico-typha}}
    spec:
      containers: [{name: calico-typha, image: "mirror.example.com/quay_io/calico/typha:v3.31.7"}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: calico-typha-horizontal-autoscaler, namespace: kube-system}
---
apiVersion: autoscaling.k8s.io/v1
kind: VerticalPodAutoscaler
metadata: {name: calico-node, namespace: kube-system}
spec: {updatePolicy: {updateMode: InPlaceOrRecreate}}
---
apiVersion: autoscaling.k8s.io/v1
kind: VerticalPodAutoscaler
metadata: {name: calico-typha, namespace: kube-system}
spec: {resourcePolicy: {containerPolicies: [{containerName: "*", minAllowed: {memory: 300Mi}}]}}
---
apiVersion: crd.projectcalico.org/v1
kind: IPPool
metadata: {name: default-ipv4-ippool}
spec: {cidr: 100.96.0.0/11, natOutgoing: true}
---
apiVersion: crd.projectcalico.org/v1
kind: IPPool
metadata: {name: no-snat-for-node-cidr}
spec: {cidr: 10.250.0.0/16, disabled: true, disableBGPExport: true}

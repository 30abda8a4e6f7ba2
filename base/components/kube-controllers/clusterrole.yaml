apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: calico-kube-controllers
rules:
  - apiGroups: [""]
    resources: [namespaces, nodes, pods]
    verbs: [get, list, watch]
  # Assigns LoadBalancer addresses.
  - apiGroups: [""]
    resources: [services, services/status]
    verbs: [get, list, watch, update]
  - apiGroups: [crd.projectcalico.org, projectcalico.org]
    resources: [ipreservations]
    verbs: [list]
  - apiGroups: [crd.projectcalico.org, projectcalico.org]
    resources: [ippools]
    verbs: [list, watch]
  # Collects what deleted nodes and pods leave behind.
  - apiGroups: [crd.projectcalico.org, projectcalico.org]
    resources: [blockaffinities, hostendpoints, ipamblocks, ipamconfigs, ipamconfigurations, ipamhandles, tiers]
    verbs: [get, list, watch, create, update, delete]
  - apiGroups: [crd.projectcalico.org, projectcalico.org]
    resources: [clusterinformations, kubecontrollersconfigurations]
    verbs: [get, list, watch, create, update]

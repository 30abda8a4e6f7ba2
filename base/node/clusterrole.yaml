apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: calico-node
rules:
  # First, because later releases replace it.
  - apiGroups: [policy.networking.k8s.io]
    resources: [adminnetworkpolicies, baselineadminnetworkpolicies]
    verbs: [list, watch]
  # Issues and refreshes the CNI plugin's token.
  - apiGroups: [""]
    resources: [serviceaccounts/token]
    resourceNames: [calico-cni-plugin]
    verbs: [create]
  - apiGroups: [""]
    resources: [endpoints, namespaces, nodes, pods, services]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [serviceaccounts]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get]
  - apiGroups: [""]
    resources: [nodes/status]
    verbs: [patch, update]
  - apiGroups: [""]
    resources: [pods/status]
    verbs: [patch]
  - apiGroups: [apps]
    resources: [daemonsets]
    verbs: [get]
  - apiGroups: [discovery.k8s.io]
    resources: [endpointslices]
    verbs: [list, watch]
  - apiGroups: [networking.k8s.io]
    resources: [networkpolicies]
    verbs: [list, watch]
  # Needed even for a kind that has no CRD: Forbidden is answered before NotFound.
  - apiGroups: [crd.projectcalico.org, projectcalico.org]
    resources:
      - bgpconfigurations
      - bgpfilters
      - bgppeers
      - blockaffinities
      - caliconodestatuses
      - clusterinformations
      - felixconfigurations
      - globalbgpconfigs
      - globalfelixconfigs
      - globalnetworkpolicies
      - globalnetworksets
      - hostendpoints
      - ipamblocks
      - ippools
      - ipreservations
      - networkpolicies
      - networksets
      - stagedglobalnetworkpolicies
      - stagedkubernetesnetworkpolicies
      - stagednetworkpolicies
      - tiers
    verbs: [get, list, watch]
  - apiGroups: [crd.projectcalico.org, projectcalico.org]
    resources: [bgpconfigurations, bgppeers, clusterinformations, felixconfigurations, ippools]
    verbs: [create, update]
  - apiGroups: [crd.projectcalico.org, projectcalico.org]
    resources: [tiers]
    verbs: [create]
  - apiGroups: [crd.projectcalico.org, projectcalico.org]
    resources: [caliconodestatuses]
    verbs: [update]
  # Tunnel addresses come from IPAM.
  - apiGroups: [crd.projectcalico.org, projectcalico.org]
    resources: [blockaffinities, ipamblocks, ipamhandles]
    verbs: [get, list, create, update, delete]
  - apiGroups: [crd.projectcalico.org, projectcalico.org]
    resources: [ipamconfigs, ipamconfigurations]
    verbs: [get, create]

# Rules with resourceNames also bound `create`, since the controller creates
# objects by server-side apply, which names them in the request.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: calico-gitops
rules:
  # Never deleted: that would delete everything in them.
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    verbs: [get, list, watch, create, patch]
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get, list, watch, create, patch]

  # Calico's configuration and policy, in either kind of CRDs.
  - apiGroups: [crd.projectcalico.org, projectcalico.org]
    resources:
      - bgpconfigurations
      - bgpfilters
      - bgppeers
      - caliconodestatuses
      - felixconfigurations
      - globalnetworkpolicies
      - globalnetworksets
      - hostendpoints
      - ipamconfigs
      - ipamconfigurations
      - ippools
      - ipreservations
      - kubecontrollersconfigurations
      - networkpolicies
      - networksets
      - stagedglobalnetworkpolicies
      - stagedkubernetesnetworkpolicies
      - stagednetworkpolicies
      - tiers
    verbs: [get, list, watch, create, patch, delete]
  # What Calico's webhook asks for, where it guards the tiers of the native CRDs.
  - apiGroups: [projectcalico.org]
    resources: [tier.globalnetworkpolicies, tier.networkpolicies, tier.stagedglobalnetworkpolicies, tier.stagednetworkpolicies]
    verbs: [get, list, watch, create, patch, update, delete]
  - apiGroups: [networking.k8s.io]
    resources: [networkpolicies]
    verbs: [get, list, watch, create, patch, delete]

  # Checks what people write to the native CRDs.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingadmissionpolicies, validatingadmissionpolicybindings]
    verbs: [get, list, watch]
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingadmissionpolicies, validatingadmissionpolicybindings]
    resourceNames: [calico-native-crds]
    verbs: [create, patch, delete]

  # Calico's own roles and bindings, and no others.
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterroles, clusterrolebindings]
    verbs: [get, list, watch]
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterroles]
    resourceNames:
      - calico-cni-plugin
      - calico-crds
      - calico-extension-apiserver-auth-access
      - calico-kube-controllers
      - calico-node
      - calico-node-cpva
      - calico-tier-getter
      - calico-webhook-reader
      - flannel
      - multus
      - typha-cpha
      - typha-cpva
    verbs: [create, patch, delete, escalate, bind]
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterroles]
    resourceNames: ["system:auth-delegator"]
    verbs: [bind]
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterrolebindings]
    resourceNames:
      - calico-apiserver-access-crds
      - calico-apiserver-delegate-auth
      - calico-apiserver-webhook-reader
      - calico-cni-plugin
      - calico-extension-apiserver-auth-access
      - calico-kube-controllers
      - calico-node
      - calico-node-cpva
      - calico-tier-getter
      - canal-calico
      - canal-flannel
      - multus
      - typha-cpha
      - typha-cpva
    verbs: [create, patch, delete]

  # calico-apiserver. Its namespace exists only once it is turned on, so no Role
  # can wait there; writes are bound by name.
  - apiGroups: [""]
    resources: [serviceaccounts, services]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [serviceaccounts, services]
    resourceNames: [calico-api, calico-apiserver]
    verbs: [create, patch, delete]
  - apiGroups: [apps]
    resources: [deployments]
    verbs: [get, list, watch]
  - apiGroups: [apps]
    resources: [deployments]
    resourceNames: [calico-apiserver]
    verbs: [create, patch, delete]
  - apiGroups: [apiregistration.k8s.io]
    resources: [apiservices]
    verbs: [get, list, watch]
  - apiGroups: [apiregistration.k8s.io]
    resources: [apiservices]
    resourceNames: [v3.projectcalico.org]
    verbs: [create, patch, delete]

  # Read by the checks before a change, and for health.
  - apiGroups: [""]
    resources: [nodes, pods]
    verbs: [get, list, watch]
  - apiGroups: [crd.projectcalico.org, projectcalico.org]
    resources: [clusterinformations, ipamblocks]
    verbs: [get, list, watch]
  - apiGroups: [scheduling.k8s.io]
    resources: [priorityclasses]
    verbs: [get, list, watch]
  - apiGroups: [policy.networking.k8s.io]
    resources: [adminnetworkpolicies, baselineadminnetworkpolicies, clusternetworkpolicies]
    verbs: [get, list, watch]
  # Finds a Calico that the Tigera operator runs, in calico-system.
  - apiGroups: [apps]
    resources: [daemonsets]
    resourceNames: [calico-node]
    verbs: [get]
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [cni-config]
    verbs: [get]
  - apiGroups: [operator.tigera.io]
    resources: [gatewayapis, installations, istios, managementclusterconnections]
    verbs: [list]

  # Clears NetworkUnavailable where Calico does not.
  - apiGroups: [""]
    resources: [nodes/status]
    verbs: [patch]

  # Checks who asks for metrics.
  - apiGroups: [authentication.k8s.io]
    resources: [tokenreviews]
    verbs: [create]
  - apiGroups: [authorization.k8s.io]
    resources: [subjectaccessreviews]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: calico-gitops
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: calico-gitops
subjects:
  - kind: ServiceAccount
    name: calico-gitops
    namespace: calico-gitops

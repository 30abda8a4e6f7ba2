# Mounting cgroups would reach the machine's own, so the operator's calico-node goes without the container that does it.
apiVersion: admissionregistration.k8s.io/v1beta1
kind: MutatingAdmissionPolicy
metadata: {name: no-cgroup-mounts}
spec:
  reinvocationPolicy: Never
  matchConstraints:
    resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]
  matchConditions:
    - {name: has-container, expression: "has(object.spec.initContainers) && object.spec.initContainers.exists(c, c.name == 'ebpf-bootstrap')"}
  mutations:
    - patchType: JSONPatch
      jsonPatch:
        expression: >-
          [JSONPatch{op: "remove", path: "/spec/initContainers/" + string(object.spec.initContainers.map(c, c.name).indexOf("ebpf-bootstrap"))}]
---
apiVersion: admissionregistration.k8s.io/v1beta1
kind: MutatingAdmissionPolicyBinding
metadata: {name: no-cgroup-mounts}
spec: {policyName: no-cgroup-mounts}
---
apiVersion: v1
kind: Namespace
metadata: {name: tigera-operator}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: tigera-operator, namespace: tigera-operator}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: tigera-operator}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}
subjects: [{kind: ServiceAccount, name: tigera-operator, namespace: tigera-operator}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: tigera-operator, namespace: tigera-operator}
spec:
  selector:
    matchLabels: {k8s-app: tigera-operator}
  template:
    metadata:
      labels: {k8s-app: tigera-operator}
    spec:
      serviceAccountName: tigera-operator
      hostNetwork: true
      tolerations: [{operator: Exists}]
      containers:
        - name: tigera-operator
          image: quay.io/tigera/operator:v1.42.3
          command: [operator, -manage-crds=true]

apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: calico-native-crds
spec:
  failurePolicy: Fail
  matchConstraints:
    matchPolicy: Equivalent
    namespaceSelector: {}
    objectSelector: {}
    resourceRules:
      - apiGroups: [projectcalico.org]
        apiVersions: [v3]
        operations: [CREATE, UPDATE]
        resources: [globalnetworkpolicies, networkpolicies, stagedglobalnetworkpolicies, stagednetworkpolicies]
        scope: "*"
      - apiGroups: [projectcalico.org]
        apiVersions: [v3]
        operations: [DELETE]
        resources: [tiers]
        scope: "*"
  validations:
    # Felix applies a policy without types in both directions, so one with only ingress rules would deny all egress.
    - expression: >-
        request.operation == 'DELETE' || size(object.?spec.?types.orValue([])) > 0 ||
        request.operation == 'UPDATE' && size(oldObject.?spec.?types.orValue([])) == 0
      message: spec.types is missing; list Ingress, Egress or both
    - expression: request.operation != 'DELETE' || !(oldObject.metadata.name in ['default', 'kube-admin', 'kube-baseline'])
      message: Calico needs this tier

apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: calico-native-crds
spec:
  policyName: calico-native-crds
  validationActions: [Deny]

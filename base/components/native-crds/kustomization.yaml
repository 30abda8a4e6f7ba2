# For Calico's native projectcalico.org/v3 CRDs, which people write with no API server of Calico's in between.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - admissionpolicy.yaml
  - admissionpolicybinding.yaml
patches:
  - path: patch-kube-controllers-role.yaml
    target: {kind: ClusterRole, name: calico-kube-controllers}

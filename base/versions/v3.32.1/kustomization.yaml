# Calico v3.32.1.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
images:
  - {name: quay.io/calico/apiserver, newTag: v3.32.1}
  - {name: quay.io/calico/cni, newTag: v3.32.1}
  - {name: quay.io/calico/kube-controllers, newTag: v3.32.1}
  - {name: quay.io/calico/node, newTag: v3.32.1}
  - {name: quay.io/calico/typha, newTag: v3.32.1}
patches:
  - path: patch-node-role.yaml
    target: {kind: ClusterRole, name: calico-node}
  - path: patch-cni-plugin-role.yaml
    target: {kind: ClusterRole, name: calico-cni-plugin}
  - path: patch-kube-controllers-role.yaml
    target: {kind: ClusterRole, name: calico-kube-controllers}

# Calico v3.33.0, in which one program, calico, is every component.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
components:
  - ../v3.32.1
images:
  - {name: quay.io/calico/apiserver, newName: quay.io/calico/calico, newTag: v3.33.0}
  - {name: quay.io/calico/cni, newName: quay.io/calico/calico, newTag: v3.33.0}
  - {name: quay.io/calico/kube-controllers, newName: quay.io/calico/calico, newTag: v3.33.0}
  - {name: quay.io/calico/node, newTag: v3.33.0}
  - {name: quay.io/calico/typha, newName: quay.io/calico/calico, newTag: v3.33.0}
patches:
  - path: patch-cni-plugins.yaml
    target: {kind: DaemonSet, name: calico-node|canal}
  - path: patch-typha.yaml
    target: {kind: Deployment, name: calico-typha}
  - path: patch-kube-controllers.yaml
    target: {kind: Deployment, name: calico-kube-controllers}
  - path: patch-apiserver.yaml
    target: {kind: Deployment, name: calico-apiserver}
  - path: patch-node-role.yaml
    target: {kind: ClusterRole, name: calico-node}
  - path: patch-kube-controllers-role.yaml
    target: {kind: ClusterRole, name: calico-kube-controllers}

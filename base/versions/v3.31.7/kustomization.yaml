# Calico v3.31.7, for which the rest of the base is written.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
images:
  - {name: quay.io/calico/apiserver, newTag: v3.31.7}
  - {name: quay.io/calico/cni, newTag: v3.31.7}
  - {name: quay.io/calico/kube-controllers, newTag: v3.31.7}
  - {name: quay.io/calico/node, newTag: v3.31.7}
  - {name: quay.io/calico/typha, newTag: v3.31.7}

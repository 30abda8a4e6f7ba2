# A VerticalPodAutoscaler for calico-node. The cluster must run VPA.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - vpa.yaml

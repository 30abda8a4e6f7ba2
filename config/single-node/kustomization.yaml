apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../default
# A second replica finds no node, so `kubectl rollout status` would never succeed.
replicas:
  - name: calico-gitops
    count: 1

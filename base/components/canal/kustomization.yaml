# Canal: flannel carries the traffic, and Calico enforces policy. Kustomize carries the new names into every reference.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - clusterrole.yaml
  - clusterrolebinding.yaml
patches:
  - path: patch-node.yaml
    target: {kind: DaemonSet, name: calico-node}
  - path: patch-config.yaml
    target: {kind: ConfigMap, name: calico-config}
  - target: {kind: ServiceAccount, name: calico-node}
    patch: |
      - {op: replace, path: /metadata/name, value: canal}
  - target: {kind: ClusterRoleBinding, name: calico-node}
    patch: |
      - {op: replace, path: /metadata/name, value: canal-calico}
  - target: {kind: ClusterRole, name: calico-node}
    patch: |
      - {op: add, path: /rules/1/resourceNames/-, value: canal}

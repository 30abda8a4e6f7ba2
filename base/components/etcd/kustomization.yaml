# Keeps Calico's state in etcd.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - path: patch-node.yaml
    target: {kind: DaemonSet, name: calico-node}
  - path: patch-kube-controllers.yaml
    target: {kind: Deployment, name: calico-kube-controllers}
  - path: patch-config.yaml
    target: {kind: ConfigMap, name: calico-config}
  - path: patch-clusterrole.yaml
    target: {kind: ClusterRole, name: calico-kube-controllers}

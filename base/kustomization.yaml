# What every cluster runs: calico-node and its CNI plugin. The renderer adds the
# components that the settings call for, and one of versions/ last.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - cni-plugin/clusterrole.yaml
  - cni-plugin/clusterrolebinding.yaml
  - cni-plugin/serviceaccount.yaml
  - node/clusterrole.yaml
  - node/clusterrolebinding.yaml
  - node/configmap.yaml
  - node/daemonset.yaml
  - node/serviceaccount.yaml
  - tier-getter/clusterrole.yaml
  - tier-getter/clusterrolebinding.yaml

# Sets typha's replicas from the number of nodes.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - clusterrole.yaml
  - clusterrolebinding.yaml
  - configmap.yaml
  - deployment.yaml
  - networkpolicy.yaml
  - role.yaml
  - rolebinding.yaml
  - serviceaccount.yaml

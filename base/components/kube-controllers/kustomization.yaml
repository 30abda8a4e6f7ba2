# calico-kube-controllers: IPAM garbage collection, LoadBalancer addresses and host endpoints.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - clusterrole.yaml
  - clusterrolebinding.yaml
  - deployment.yaml
  - networkpolicy.yaml
  - pdb.yaml
  - serviceaccount.yaml

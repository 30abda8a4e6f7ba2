# These policies select only pods in namespaces with a team label, so the cluster's own pods are never cut off.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - security.yaml
  - shop.yaml
  - dns.yaml
  - default-deny.yaml

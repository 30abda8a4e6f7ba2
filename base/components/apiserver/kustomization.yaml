# calico-apiserver, which serves projectcalico.org/v3. It needs a certificate, and its CA in the APIService.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - apiservice.yaml
  - clusterrole-auth.yaml
  - clusterrole-crds.yaml
  - clusterrole-webhooks.yaml
  - clusterrolebinding-auth.yaml
  - clusterrolebinding-crds.yaml
  - clusterrolebinding-delegator.yaml
  - clusterrolebinding-webhooks.yaml
  - deployment.yaml
  - namespace.yaml
  - networkpolicy.yaml
  - service.yaml
  - serviceaccount.yaml

# The rights for taking Calico over from the Tigera operator. Apply this once: the handover's last stage deletes the binding.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - rbac.yaml

apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - reader.yaml
configMapGenerator:
  - name: calico-gitops-dashboard
    namespace: calico-gitops
    files:
      - calico-gitops.json=dashboard.json
    options:
      disableNameSuffixHash: true
      # The label by which Grafana's sidecar finds dashboards.
      labels:
        grafana_dashboard: "1"

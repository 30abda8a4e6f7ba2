# Add this to the configuration of a Prometheus that runs in the cluster.
rule_files:
  - alerts.yaml
scrape_configs:
  - job_name: calico-gitops
    scheme: https
    authorization:
      credentials_file: /var/run/secrets/kubernetes.io/serviceaccount/token
    tls_config:
      # The controller makes its own certificate at each start.
      insecure_skip_verify: true
    kubernetes_sd_configs:
      - role: pod
        namespaces:
          names: [calico-gitops]
    relabel_configs:
      - action: keep
        source_labels: [__meta_kubernetes_pod_label_app_kubernetes_io_name, __meta_kubernetes_pod_container_port_name, __meta_kubernetes_pod_phase]
        regex: calico-gitops;metrics;Running
      - source_labels: [__meta_kubernetes_pod_name]
        target_label: pod

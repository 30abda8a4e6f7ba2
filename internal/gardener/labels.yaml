labels:
  - includeTemplates: true
    pairs:
      # Gardener deletes a shoot's other workloads first, and they need the network until then.
      shoot.gardener.cloud/no-cleanup: "true"
      # Its policies in kube-system allow these by label.
      networking.gardener.cloud/to-apiserver: allowed
      networking.gardener.cloud/to-dns: allowed
      networking.gardener.cloud/to-public-networks: allowed
patches:
  # A new node takes no workloads until this pod is ready.
  - patch: |
      apiVersion: apps/v1
      kind: DaemonSet
      metadata:
        name: calico-node
        namespace: kube-system
        labels: {node.gardener.cloud/critical-component: "true"}
      spec:
        template:
          metadata:
            labels: {node.gardener.cloud/critical-component: "true"}

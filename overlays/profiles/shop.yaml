# For the clusters that run the shop: its policies, and what they must and must not let through.
apiVersion: calico-gitops.io/v1alpha1
kind: NetworkConfig
spec:
  components: [../components/policies]
  traffic:
    workloads: [../workloads]
    holdCuts: All
    expect:
      - {name: customers-reach-web, from: 198.51.100.0/24, to: shop/app=web, port: 8080/TCP, verdict: Allow}
      - {name: web-reaches-db, from: shop/app=web, to: shop/app=db, port: 5432/TCP, verdict: Allow}
      - {name: shop-resolves-names, from: shop/*, to: kube-system/k8s-app=kube-dns, port: 53/UDP, verdict: Allow}
      - {name: db-is-private, from: 198.51.100.0/24, to: shop/app=db, verdict: Deny}
      - {name: blocked-ranges-stay-out, from: 203.0.113.0/24, to: shop/*, verdict: Deny}

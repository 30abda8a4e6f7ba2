#!/usr/bin/env bash
# Pulls the published images that test/calico runs into a directory, for CALICO_BIN_DIR. It needs skopeo and curl.
set -euo pipefail

dir=${1:?usage: hack/pull-images.sh DIRECTORY}
root=$(dirname "$0")/..

# The arguments are the image's path in test/calico/lab/images.go, and where it is published.
pull() {
	local archive=$dir/$1.tar
	[[ -e $archive ]] && return
	mkdir -p "$(dirname "$archive")"
	skopeo copy "docker://$2" "oci-archive:$archive.partial"
	mv "$archive.partial" "$archive"
}

for release in "$root"/base/versions/v*; do
	release=$(basename "$release")
	images=(node calico third-party-cni-plugins)
	[[ $release < v3.33 ]] && images=(node cni typha kube-controllers apiserver)
	for image in "${images[@]}"; do
		pull "$release/$image" "quay.io/calico/$image:$release"
	done
done
pull tigera-operator quay.io/tigera/operator:v1.42.3
pull coredns registry.k8s.io/coredns/coredns:v1.12.1
pull cluster-proportional-autoscaler registry.k8s.io/cpa/cluster-proportional-autoscaler:v1.10.3
pull cpvpa registry.k8s.io/cpa/cpvpa:v0.8.10
pull flannel docker.io/flannel/flannel:v0.24.4
pull multus ghcr.io/k8snetworkplumbingwg/multus-cni:v4.3.0
pull bird-exporter ghcr.io/czerwonk/bird_exporter:v1.5.0

vpa=1.6.0
pull vpa-admission-controller "registry.k8s.io/autoscaling/vpa-admission-controller:$vpa"
pull vpa-updater "registry.k8s.io/autoscaling/vpa-updater:$vpa"
curl --fail --silent --show-error --location --output "$dir/vpa-crds.yaml" \
	"https://raw.githubusercontent.com/kubernetes/autoscaler/vertical-pod-autoscaler-$vpa/vertical-pod-autoscaler/deploy/vpa-v1-crd-gen.yaml"

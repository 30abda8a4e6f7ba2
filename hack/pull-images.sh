#!/usr/bin/env bash
# Pulls the published images that test/calico runs into a directory, for CALICO_BIN_DIR. It needs skopeo.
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
	for image in node cni typha kube-controllers; do
		pull "$release/$image" "quay.io/calico/$image:$release"
	done
done
pull coredns registry.k8s.io/coredns/coredns:v1.12.1
pull cluster-proportional-autoscaler registry.k8s.io/cpa/cluster-proportional-autoscaler:v1.10.3
pull cpvpa registry.k8s.io/cpa/cpvpa:v0.8.10

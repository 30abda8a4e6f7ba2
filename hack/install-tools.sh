#!/usr/bin/env bash
# Usage: install-tools.sh DIR PROGRAM...
# Puts each program that is not on PATH into DIR/bin. One that cannot be had is
# named, and the tests that need it skip; with REQUIRE_TOOLS=1 that is an error.
set -euo pipefail

dir=$1
shift
mkdir -p "$dir/bin"
PATH=$dir/bin:$PATH

has() { command -v "$1" >/dev/null; }

# from_conda PROGRAM PACKAGE
from_conda() {
	has micromamba &&
		micromamba create --quiet --yes --prefix "$dir/conda/$1" --channel conda-forge "$2" &&
		ln -sf "$dir/conda/$1/bin/$1" "$dir/bin/$1"
}

from_go() { GOBIN=$dir/bin go install "$1"; }

# from_deb PROGRAM PACKAGE unpacks the package, which starts no service and needs no root.
from_deb() {
	has apt-get && mkdir -p "$dir/deb/$2" &&
		(cd "$dir/deb/$2" && apt-get download -qq "$2" && dpkg-deb --extract ./*.deb . && rm ./*.deb) &&
		test -x "$dir/deb/$2/usr/bin/$1" && ln -sf "$dir/deb/$2/usr/bin/$1" "$dir/bin/$1"
}

present() {
	case $1 in
	# Other versions report other things. conda-forge's build does not know its own.
	golangci-lint)
		has "$1" && [[ $("$1" version --short) == 2.12.2 ]] ||
			{ [[ -x $dir/bin/$1 ]] && compgen -G "$dir/conda/$1/conda-meta/$1-2.12.2-*" >/dev/null; }
		;;
	*) has "$1" ;;
	esac
}

fetch() {
	case $1 in
	actionlint) from_conda "$1" actionlint=1.7.12 || from_go github.com/rhysd/actionlint/cmd/actionlint@v1.7.12 ;;
	ansible-inventory) from_conda "$1" ansible-core ;;
	gitea) from_conda "$1" gitea=1.25.5 ;;
	golangci-lint) from_conda "$1" golangci-lint=2.12.2 || from_go github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.12.2 ;;
	helm) from_conda "$1" kubernetes-helm=4.2.0 || from_go helm.sh/helm/v4/cmd/helm@v4.3.2 ;;
	kubectl) from_conda "$1" kubernetes-client=1.34.3 ;;
	kustomize) from_conda "$1" kustomize=5.8.1 || from_go sigs.k8s.io/kustomize/kustomize/v5@v5.8.1 ;;
	promtool) from_deb "$1" prometheus || from_deb "$1" promtool ;;
	shellcheck) from_conda "$1" shellcheck || from_deb "$1" shellcheck ;;
	*) false ;;
	esac
}

for program in "$@"; do
	present "$program" && continue
	echo "Fetching $program into $dir" >&2
	fetch "$program" && hash -r && continue
	echo "Could not fetch $program; put it on PATH to run the checks that need it." >&2
	[[ -z ${REQUIRE_TOOLS:-} ]] || exit 1
done

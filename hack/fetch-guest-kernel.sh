#!/usr/bin/env bash
# Unpacks Debian's kernel into a directory, unless that holds one. Nothing is installed.
set -euo pipefail

dir=${1:?usage: hack/fetch-guest-kernel.sh DIRECTORY}
compgen -G "$dir/lib/modules/*/modules.dep" >/dev/null && exit

package=$(apt-cache depends linux-image-amd64 | awk '/Depends: linux-image/ { print $2 }')
mkdir -p "$dir"
cd "$dir"
apt-get download -qq "$package"
dpkg --extract "$package"_*.deb .
rm "$package"_*.deb
# Since Debian 13 the modules are under /usr.
[[ -e lib ]] || ln -s usr/lib lib
depmod --basedir . "${package#linux-image-}"

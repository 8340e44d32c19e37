#!/usr/bin/env bash
# unpack_debian.sh ROOT ARCHITECTURE SUITE PACKAGE...
# Unpacks Debian packages, and all that they depend on, into the folder ROOT. It needs no privilege
# and installs nothing, so the suite and the architecture need not be this machine's.
set -euo pipefail
root=$(readlink -m "$1") architecture=$2 suite=$3
wanted="${*:2}"
[ "$(cat "$root/.unpacked" 2>/dev/null)" != "$wanted" ] || exit 0

state=$(mktemp -d)
trap 'rm -rf "$state"' EXIT
mkdir -p "$state/lists/partial" "$state/archives/partial"
touch "$state/status"
# shellcheck disable=SC2016
mirror=$(apt-get indextargets --no-release-info --format '$(REPO_URI)' | grep -m1 '/debian/$')
echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $suite main" \
  >"$state/sources.list"
apt=(apt-get -qq -o Dir::Etc::SourceList="$state/sources.list" -o Dir::Etc::SourceParts=-
  -o Dir::State::Lists="$state/lists" -o Dir::State::Status="$state/status" -o Dir::Cache="$state"
  -o APT::Architecture="$architecture" -o APT::Architectures="$architecture"
  -o APT::Sandbox::User="$(id -un)" -o Acquire::Languages=none -o Acquire::Retries=3
  -o Debug::NoLocking=1)
"${apt[@]}" update
"${apt[@]}" install --yes --download-only --no-install-recommends "${@:4}"

rm -rf "$root"
mkdir -p "$root"/usr/{bin,lib,lib64}
ln -s usr/bin usr/lib usr/lib64 "$root"
for package in "$state"/archives/*.deb; do
  dpkg-deb --fsys-tarfile "$package" |
    tar -x -C "$root" --keep-directory-symlink --exclude=./usr/share/{doc,locale,man}
done
echo "$wanted" >"$root/.unpacked"

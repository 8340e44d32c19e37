#!/usr/bin/env bash
# Usage: environment.sh ENVIRONMENT.yml PREFIX
# Makes the conda environment at PREFIX, or adds what it lacks. Needs a conda client or python3.
set -euo pipefail
file=$1
prefix=$(readlink -m "$2")
mapfile -t specs < <(sed -n 's/^  - \([^ :]*\)$/\1/p' "$file")
mapfile -t pip_specs < <(sed -n 's/^      - //p' "$file")

has_conda_packages() {
  local spec name version
  for spec in "${specs[@]}"; do
    IFS='=' read -r name version _ <<<"$spec"
    compgen -G "$prefix/conda-meta/$name-${version:-[0-9]}*.json" >/dev/null || return 1
  done
}

install_with_client() {
  local verb=create
  [ ! -d "$prefix/conda-meta" ] || verb=install
  "$1" $verb --yes --prefix "$prefix" --override-channels --channel conda-forge "${specs[@]}"
}

# The library is unpacked into a folder, since many systems' Python cannot make a virtual
# environment without a further package.
install_with_rattler() {
  local library
  library=$(dirname "$file")/.bootstrap
  if [ ! -d "$library/rattler" ] &&
    ! python3 -m pip install --quiet --target "$library" 'py-rattler>=0.22,<0.29'; then
    echo "error: foldc's set-up needs micromamba, mamba, conda, or python3 with pip" >&2
    exit 1
  fi
  PYTHONPATH=$library python3 "$(dirname "$0")/rattler_install.py" "$prefix" "${specs[@]}"
}

install_conda_packages() {
  echo "Installing the packages of $file in $prefix"
  local client
  for client in micromamba mamba conda; do
    if command -v $client >/dev/null; then
      install_with_client $client
      return
    fi
  done
  install_with_rattler
}

has_conda_packages || install_conda_packages >&2
for spec in "${pip_specs[@]}"; do
  compgen -G "$prefix/lib/python3*/site-packages/${spec/==/-}.dist-info" >/dev/null ||
    "$prefix/bin/python" -m pip install --quiet --no-deps --root-user-action=ignore "$spec" >&2
done

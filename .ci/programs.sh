# shellcheck shell=bash
# Installs the programs that tests start for themselves. Sourced by .ci/run.

as_root() {
  if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

install_debian_packages() (
  missing=()
  for package in "$@"; do
    status=$(dpkg-query --show --showformat='${db:Status-Status}' "$package" 2>/dev/null) || true
    [[ $status == installed ]] || missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0

  # A package starts its system service unless this file says no. A machine's own policy stays.
  policy=/usr/sbin/policy-rc.d
  if [[ ! -e $policy ]]; then
    trap 'as_root rm -f "$policy"' EXIT
    printf '#!/bin/sh\nexit 101\n' | as_root tee "$policy" >/dev/null
    as_root chmod +x "$policy"
  fi
  as_root apt-get update
  as_root env DEBIAN_FRONTEND=noninteractive \
    apt-get install --yes --no-install-recommends "${missing[@]}"
)

# Debian has no MongoDB, so it comes from conda-forge.
install_mongodb() {
  local prefix=${XDG_CACHE_HOME:-$HOME/.cache}/nestjs-snowflake-id/mongodb
  export PATH=$PATH:$prefix/bin
  if command -v mongod; then return; fi
  if ! command -v micromamba; then
    echo 'The Mongoose recipe needs MongoDB. Put mongod on the PATH, or micromamba to install it.' >&2
    return 1
  fi
  micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge mongodb
}

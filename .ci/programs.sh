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

# Usage: install_from_conda_forge FOLDER "PROGRAM..." PACKAGE...
install_from_conda_forge() {
  local prefix=${XDG_CACHE_HOME:-$HOME/.cache}/nestjs-snowflake-id/$1 programs
  read -ra programs <<<"$2"
  shift 2
  export PATH=$PATH:$prefix/bin
  if hash "${programs[@]}" 2>/dev/null; then return; fi
  if ! command -v micromamba; then
    echo "The tests need ${programs[*]} on the PATH, or micromamba to install from conda-forge." >&2
    return 1
  fi
  micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "$@"
}

install_programs() {
  local packages=(postgresql postgresql-client pgbouncer mariadb-server mariadb-client redis-server faketime)
  packages+=(prometheus) # For promtool.
  # Ubuntu's package is a snap, so a Chromium from anywhere else will do.
  command -v chromium >/dev/null || packages+=(chromium)
  install_debian_packages "${packages[@]}"
  export PATH=$PATH:/usr/sbin # Where Debian puts pgbouncer and mariadbd.

  install_from_conda_forge mongodb mongod mongodb
  install_from_conda_forge kubernetes 'kube-apiserver etcd' kubernetes-server etcd
}

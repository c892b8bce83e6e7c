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

# Root's home will not do: a server runs as a user of its own, who cannot read it.
# test/support/servers.ts looks in the same place.
if ((EUID == 0)); then cache=/var/cache; else cache=${XDG_CACHE_HOME:-$HOME/.cache}; fi
cache=$cache/nestjs-snowflake-id

# Usage: install_from_conda_forge FOLDER PROGRAM PACKAGE...
install_from_conda_forge() {
  local prefix=$cache/$1 program=$2
  shift 2
  if [[ -x $prefix/bin/$program ]]; then return; fi
  if ! command -v micromamba >/dev/null; then
    echo "The tests need $* from conda-forge. Install micromamba, and run this again." >&2
    return 1
  fi
  micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "$@"
}

install_programs() {
  local packages=(postgresql postgresql-client pgbouncer mariadb-server mariadb-client redis-server faketime)
  packages+=(prometheus) # For promtool.
  command -v python3 >/dev/null || packages+=(python3)
  # Ubuntu's package is a snap, so a Chromium from anywhere else will do.
  command -v chromium >/dev/null || packages+=(chromium)
  install_debian_packages "${packages[@]}"
  export PATH=$PATH:/usr/sbin # Where Debian puts pgbouncer and mariadbd.

  export PATH=$PATH:$cache/mongodb/bin:$cache/kubernetes/bin
  hash mongod 2>/dev/null || install_from_conda_forge mongodb mongod mongodb=8
  install_from_conda_forge node-22 node "nodejs=22" # For the recipes that refuse Node 20.
  install_from_conda_forge mongo-tools mongodump mongo-tools
  install_from_conda_forge go go go-nocgo
  hash kube-apiserver etcd 2>/dev/null ||
    install_from_conda_forge kubernetes kube-apiserver kubernetes-server=1.34 etcd
}

# These stay off the PATH, where they would hide the programs that the other tests use.
install_newer_versions() {
  install_from_conda_forge mysql-9 mysqld mysql-server=9
  install_from_conda_forge postgresql-18 postgres postgresql=18
  install_from_conda_forge valkey-9 valkey-server valkey-server=9
  for major in 22 24 26; do install_from_conda_forge "node-$major" node "nodejs=$major"; done
}

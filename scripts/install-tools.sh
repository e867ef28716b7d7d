#!/usr/bin/env bash
# Installs the programs that the tests need and this machine lacks. That takes apt-get, and root or
# sudo; without them it names what is missing, and fails.
#
#   install-tools.sh [PROGRAM:PACKAGE...]   also installs these
set -euo pipefail

# The tests give the product only these folders, so a copy elsewhere on PATH does not count.
system_path=/usr/bin:/bin:/usr/sbin:/sbin
in_system=(cc:gcc git:git gh:gh curl:curl tmux:tmux)
anywhere=(node:nodejs npm:npm "$@")
linux_in_system=(ip:iproute2 unshare:util-linux mount:mount script:bsdutils ps:procps bwrap:bubblewrap socat:socat)
# What the pinned Gemini CLI asks for. Debian 13 has it.
oldest_node=20

fail() {
  echo "install-tools.sh: $*" >&2
  exit 1
}

# Usage: lacking SEARCH_PATH PROGRAM:PACKAGE...
lacking() {
  local search_path=$1 need
  shift
  for need; do
    PATH=$search_path type -P "${need%:*}" >/dev/null || echo "${need#*:}"
  done
}

missing_packages() {
  lacking "$PATH" "${anywhere[@]}"
  if [[ $(uname) != Linux ]]; then
    lacking "$PATH" "${in_system[@]}"
    return
  fi
  lacking "$system_path" "${in_system[@]}" "${linux_in_system[@]}"
  [[ -n $(type -P google-chrome chromium chromium-browser) ]] || echo chromium
  if command -v dpkg-query >/dev/null; then
    # These hold no program to look for. The hooks are linked with the static C library of libc6-dev.
    for package in ca-certificates libc6-dev; do
      [[ $(dpkg-query --show --showformat '${Status}' $package 2>/dev/null) == *"ok installed"* ]] || echo $package
    done
  fi
}

as_root() {
  if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

install_packages() {
  command -v apt-get >/dev/null || fail "the tests need $*. Install them and run this again."
  ((EUID == 0)) || command -v sudo >/dev/null || fail "there is no sudo. As root, run: apt-get install $*"
  echo "Installing what the tests need: $*"
  as_root apt-get update -qq
  as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@"
}

read -r -a missing <<<"$(missing_packages | tr '\n' ' ')"
((${#missing[@]} == 0)) || install_packages "${missing[@]}"

node_version=$(node --print process.versions.node)
((${node_version%%.*} >= oldest_node)) ||
  fail "the tests need Node.js $oldest_node or later, and this is $node_version. See https://nodejs.org/en/download"

if [[ $(uname) == Linux ]] && ! unshare -rnm true; then
  fail "the tests keep Claude Code in a network namespace, which this system does not allow.
On Ubuntu, run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
A container needs to be started with --privileged."
fi

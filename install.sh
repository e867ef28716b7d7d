#!/usr/bin/env bash
set -euo pipefail

usage() {
  cat <<'USAGE'
Usage: install.sh [--repo URL] [--stage DIR]

Builds auto-handoff, registers it with Claude Code, links `handoff` into ~/.local/bin and sets up
the status line. In a release archive there is nothing to build. Run it again to update.
`handoff uninstall` undoes it. On a machine with Codex and no Claude Code, it sets up Codex.

  --repo URL    Install from this git repository. Needed when the script is piped to bash;
                AUTO_HANDOFF_REPO does the same
  --stage DIR   Only write the self-contained plugin folder to DIR
USAGE
}

fail() {
  echo "install.sh: $*" >&2
  exit 1
}

is_staged() {
  [[ -e $1/bin/handoff-statusline && ! -e $1/Cargo.toml ]]
}

# Usage: place TARGET COMMAND... The command writes the file that it is given last.
# A running program cannot be written to, but it can be replaced.
place() {
  local target=$1
  shift
  rm -f "$target.new"
  "$@" "$target.new"
  chmod 755 "$target.new"
  mv -f "$target.new" "$target"
}

stage() {
  local source=$1 destination=$2 binaries part program exe=""
  if is_staged "$source"; then
    binaries=$source/bin
  elif command -v cargo >/dev/null; then
    binaries=$("$source/scripts/build.sh") || fail "the build failed; see cargo's message above."
  elif sh "$source/scripts/release.sh" fetch "$scratch/release"; then
    binaries=$scratch/release/bin
  else
    fail "there is no release archive for this machine, and no cargo. Install Rust from https://rustup.rs and run this again."
  fi
  mkdir -p "$destination/bin"
  for part in .claude-plugin commands hooks skills install.sh install.ps1 LICENSE; do
    rm -rf "${destination:?}/$part"
    cp -R "$source/$part" "$destination/$part"
  done
  [[ ! -e $binaries/handoff.exe ]] || exe=.exe
  for program in handoff handoff-hook handoff-statusline; do
    place "$destination/bin/$program$exe" cp "$binaries/$program$exe"
  done
  if [[ -n $exe ]]; then
    sed 's|\(/bin/handoff[a-z-]*\)"|\1.exe"|' "$source/hooks/hooks.json" >"$destination/hooks/hooks.json"
  fi
}

# Staging replaces folders with common names, so it must not be aimed at anything but an earlier stage.
check_destination() {
  local source=$1 destination=$2
  [[ -z $(ls -A "$destination" 2>/dev/null) ]] || { is_staged "$destination" && [[ ! $destination -ef $source ]]; } ||
    fail "$destination holds other files. Give --stage a new or empty folder."
}

main() {
  local source="" destination="" repository=${AUTO_HANDOFF_REPO:-}
  while (($#)); do
    case $1:${2:+given} in
      --stage:given) destination=$2 ;;
      --repo:given) repository=$2 ;;
      -h:* | --help:*) usage && exit 0 ;;
      *) usage >&2 && exit 1 ;;
    esac
    shift 2
  done
  scratch=$(mktemp -d)
  trap 'rm -rf "$scratch"' EXIT

  [[ ! -f ${BASH_SOURCE[0]:-} ]] || source=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
  if [[ -n $repository ]]; then
    source=$scratch/source
    git clone --quiet --depth 1 -- "$repository" "$source" || fail "cannot clone $repository; check the address."
  fi
  [[ -f $source/hooks/hooks.json ]] || fail "this script is not in a clone. Name the repository: ... | bash -s -- --repo URL"

  if [[ -n $destination ]]; then
    check_destination "$source" "$destination"
    stage "$source" "$destination"
    echo "The plugin is in $destination. Try it with: claude --plugin-dir $destination"
  elif ! command -v claude >/dev/null && command -v codex >/dev/null; then
    stage "$source" "$scratch/plugin"
    "$scratch/plugin/bin/handoff" setup codex
  else
    command -v claude >/dev/null || fail "\`claude\` is not on PATH. Install Claude Code and run this again."
    stage "$source" "$scratch/plugin"
    "$scratch/plugin/bin/handoff" install
  fi
}

# When the script is piped to bash, nothing that it runs may read the rest of it.
main "$@" </dev/null

#!/usr/bin/env bash
set -euo pipefail

usage() {
  cat <<'USAGE'
Usage: install.sh [--stage DIR]

Builds auto-handoff, registers it with Claude Code, links `handoff` into ~/.local/bin and sets up
the status line. Run it again to update. `handoff uninstall` undoes it.

  --stage DIR   Only write the self-contained plugin folder to DIR
USAGE
}

fail() {
  echo "install.sh: $*" >&2
  exit 1
}

stage() {
  local source=$1 destination=$2 binaries part file
  command -v cargo >/dev/null || fail "cargo is not installed. Install Rust from https://rustup.rs and run this again."
  binaries=$("$source/scripts/build.sh") || fail "the build failed; see cargo's message above."
  mkdir -p "$destination/bin"
  for part in .claude-plugin hooks LICENSE; do
    rm -rf "${destination:?}/$part"
    cp -R "$source/$part" "$destination/$part"
  done
  for file in "$binaries"/handoff*; do
    # A running binary cannot be written to, but it can be replaced.
    [[ $file == *.d ]] || { cp "$file" "$destination/bin/.new" && mv "$destination/bin/.new" "$destination/bin/${file##*/}"; }
  done
}

# Staging replaces folders with common names, so it must not be aimed at anything but an earlier stage.
check_destination() {
  local destination=$1
  [[ -z $(ls -A "$destination" 2>/dev/null) ]] ||
    [[ -e $destination/bin/handoff-statusline && ! -e $destination/Cargo.toml ]] ||
    fail "$destination holds other files. Give --stage a new or empty folder."
}

main() {
  local source
  source=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
  case "$#:${1:-}" in
    0:)
      scratch=$(mktemp -d)
      trap 'rm -rf "$scratch"' EXIT
      stage "$source" "$scratch/plugin"
      "$scratch/plugin/bin/handoff" install
      ;;
    2:--stage)
      check_destination "$2"
      stage "$source" "$2"
      echo "The plugin is in $2. Try it with: claude --plugin-dir $2"
      ;;
    1:-h | 1:--help) usage ;;
    *)
      usage >&2
      exit 1
      ;;
  esac
}

main "$@"

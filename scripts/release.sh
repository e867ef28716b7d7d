#!/bin/sh
# The release archive for this version and machine: a staged plugin folder, with a checksum file beside it.
#
#   release.sh pack DIR    builds both files in DIR
#   release.sh url         prints the archive's address, and fails if none is known
#   release.sh fetch DIR   downloads it, checks it, and unpacks it as DIR
set -eu
root=$(cd "${0%/*}/.." && pwd)
version=$(sed -n 's/.*"version": *"\([^"]*\)".*/\1/p' "$root/.claude-plugin/plugin.json")
system=$(uname -s | tr '[:upper:]' '[:lower:]' | sed 's/^m.*_nt.*/windows/')
machine=$(uname -m | sed s/arm64/aarch64/)
# Git Bash on Arm may itself be emulated, so the compiler is asked what it builds for.
[ "${1:-}" != pack ] || machine=$(rustc -vV | sed -n 's/^host: \([^-]*\).*/\1/p')
archive=auto-handoff-$version-$system-$machine.tar.gz

checksum() {
  if command -v sha256sum >/dev/null; then sha256sum "$1"; else shasum -a 256 "$1"; fi
}

# A fork's releases are its own, so the address follows the repository that the plugin came from.
url() {
  base=${AUTO_HANDOFF_RELEASE_URL:-}
  for clone in "$root" "${CLAUDE_CONFIG_DIR:-$HOME/.claude}/plugins/marketplaces/auto-handoff"; do
    [ -n "$base" ] || base=$(git config --file "$clone/.git/config" remote.origin.url 2>/dev/null |
      sed -n "s/\.git\$//; s|^.*github\.com[:/]\([^/]*/[^/]*\)/*\$|https://github.com/\1/releases/download/v$version|p")
  done
  [ -n "$base" ] && echo "${base%/}/$archive"
}

case $#:${1:-} in
  1:url)
    url
    exit
    ;;
  2:pack | 2:fetch) mkdir -p "$2" ;;
  *)
    echo "Usage: release.sh pack DIR | url | fetch DIR" >&2
    exit 1
    ;;
esac
destination=$(cd "$2" && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

if [ "$1" = pack ]; then
  bash "$root/install.sh" --stage "$scratch/auto-handoff" >/dev/null
  tar -czf "$destination/$archive" -C "$scratch" auto-handoff
  (cd "$destination" && checksum "$archive" >"$archive.sha256")
  echo "$destination/$archive"
else
  address=$(url) || { echo "release.sh: no release address is known" >&2 && exit 1; }
  for ending in .sha256 ""; do
    curl --fail --silent --show-error --location --max-time 300 --output "$scratch/archive$ending" "$address$ending"
  done
  [ "$(checksum "$scratch/archive" | cut -c1-64)" = "$(cut -c1-64 "$scratch/archive.sha256")" ] ||
    { echo "release.sh: $address does not match its checksum" >&2 && exit 1; }
  tar -xzf "$scratch/archive" -C "$destination" --strip-components 1
fi

#!/usr/bin/env bash
# Builds what a release publishes. docs/internals/releases.md says why it has this shape.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
version=$(sed -n 's/.*"version": *"\([^"]*\)".*/\1/p' "$root/.claude-plugin/plugin.json")
largest_download=12000000

usage() {
  cat >&2 <<'USAGE'
Usage: release.sh pack DIR          writes this system's archive and its checksum into DIR
       release.sh marketplace DIR   makes DIR/marketplace from all the archives in DIR
       release.sh point URL         makes this checkout's marketplace install the release at URL

CARGO_BUILD_TARGET makes `pack` build for another system. DIR/marketplace is a git repository. Its
branch `release` has the plugin for every system, and each `release-SYSTEM-MACHINE` has one's alone.
USAGE
  exit 1
}

fail() {
  echo "release.sh: $*" >&2
  exit 1
}

sha256() {
  if command -v sha256sum >/dev/null; then sha256sum "$@"; else shasum -a 256 "$@"; fi
}

pack() {
  local target system archive size
  target=${CARGO_BUILD_TARGET:-$(rustc -vV | sed -n 's/^host: //p')}
  system=$(grep -oE 'linux|darwin|windows' <<<"$target") || fail "$target is not Linux, macOS or Windows."
  archive=auto-handoff-$version-$system-${target%%-*}.tar.gz
  bash "$root/install.sh" --stage "$scratch/auto-handoff" >/dev/null
  # Without this, the tar of macOS adds a file of attributes beside each of ours.
  COPYFILE_DISABLE=1 tar -czf "$archive" -C "$scratch" auto-handoff
  size=$(wc -c <"$archive")
  if [[ ${AUTO_HANDOFF_PROFILE:-release} == release ]] && ((size > largest_download)); then
    fail "$archive has $size bytes, and one system's download may have $largest_download."
  fi
  sha256 "$archive" >"$archive.sha256"
  echo "$PWD/$archive"
}

# Usage: commit BRANCH FOLDER. A branch has no history, so that no clone carries old programs.
commit() {
  local git=(git --git-dir "$PWD/marketplace/.git" --work-tree "$2" -C "$2" -c user.name=auto-handoff -c user.email=)
  # Git for Windows would give the scripts CRLF.
  echo '* -text' >"$2/.gitattributes"
  "${git[@]}" read-tree --empty
  "${git[@]}" add --all --force
  "${git[@]}" update-ref "refs/heads/$1" "$("${git[@]}" commit-tree -m "Release $version" "$("${git[@]}" write-tree)")"
}

marketplace() {
  local all=$scratch/all archive name plugin
  [[ ! -e marketplace ]] || fail "$PWD/marketplace is there already. Remove it and run this again."
  compgen -G "auto-handoff-$version-*.tar.gz" >/dev/null || fail "$PWD has no archive of $version. Run \`release.sh pack\` first."
  sha256 --check auto-handoff-"$version"-*.sha256 >&2
  git init --quiet --initial-branch release marketplace
  mkdir "$all"
  cp -R "$root"/{.claude-plugin,bin,commands,hooks,skills,LICENSE} "$all"
  for archive in auto-handoff-"$version"-*.tar.gz; do
    name=${archive#"auto-handoff-$version-"}
    name=${name%.tar.gz}
    plugin=$scratch/$name
    mkdir "$plugin"
    tar -xzf "$archive" -C "$plugin" --strip-components 1
    commit "release-$name" "$plugin"
    cp "$plugin/.claude-plugin/marketplace.json" "$all/.claude-plugin"
    case $name in
      # Windows adds the .exe by itself. It has no shell to choose with, so on Arm it emulates this one.
      windows-x86_64) cp "$plugin"/bin/handoff{,-hook}.exe "$all/bin" ;;
      windows-*) ;;
      *) cp "$plugin/bin/handoff" "$all/bin/handoff-$name" ;;
    esac
  done
  commit release "$all"
  git -C marketplace reset --quiet --hard
  echo "$PWD/marketplace"
}

point() {
  local listing=$root/.claude-plugin/marketplace.json
  [[ $1 != *[\"\\\|\&]* ]] || fail "the address must not hold \", \\, | or &."
  sed "s|\"source\": .*,\$|\"source\": { \"source\": \"url\", \"url\": \"$1\", \"ref\": \"release\" },|" "$listing" >"$scratch/listing"
  cp "$scratch/listing" "$listing"
}

(($# == 2)) || usage
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
case $1 in
  pack | marketplace)
    mkdir -p "$2"
    cd "$2"
    "$1"
    ;;
  point) point "$2" ;;
  *) usage ;;
esac

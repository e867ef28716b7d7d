#!/usr/bin/env bash
# Checks that code which was written for the released library still works with today's: the
# command, the hooks and the fuzz targets of that commit must build, and its `demo` must run.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

released=a11fb91e84baa1a522020867170a3d4dac12b400
root=$PWD
mkdir -p "${CARGO_TARGET_DIR:-target}"
target_dir=$(cd "${CARGO_TARGET_DIR:-target}" && pwd)
old=$target_dir/released/source

skip() {
  echo "check-released.sh: SKIPPED, because $1."
  exit 0
}

fail() {
  echo "check-released.sh: $*" >&2
  exit 1
}

find_commit() {
  [[ -e .git ]] || skip "this tree has no git history"
  git cat-file -e "$released^{commit}" 2>/dev/null && return
  git remote get-url origin >/dev/null 2>&1 ||
    skip "this history lacks ${released:0:7}, and there is no origin to fetch it from"
  git fetch --quiet origin $released || fail "cannot fetch ${released:0:7} from origin."
}

# Usage: replace FILE OLD NEW
replace() {
  local text
  text=$(<"$1")
  [[ $text == *"$2"* ]] || fail "$1 lacks $2"
  printf '%s\n' "${text%%"$2"*}$3${text#*"$2"}" >"$1"
}

# Cargo tells packages apart by their name and their path in the workspace. The old ones get another
# path or name, so that they can share compiled dependencies with today's and never replace them.
unpack() {
  rm -rf "$old"
  mkdir -p "$old"
  git archive $released Cargo.toml crates/cli crates/hooks fuzz | tar -xm -C "$old"
  mv "$old/crates" "$old/released"
  replace "$old/Cargo.toml" '"crates/*"' '"released/*"'
  replace "$old/Cargo.toml" '"crates/hooks"' '"released/hooks"'
  replace "$old/Cargo.toml" '"crates/core"' "'''$root/crates/core'''"
  replace "$old/fuzz/Cargo.toml" '"handoff-fuzz"' '"released-fuzz"'
  replace "$old/fuzz/Cargo.toml" '"../crates/core"' "'''$root/crates/core'''"
  # Deprecated items are what the old code is expected to use.
  replace "$old/Cargo.toml" '[workspace.lints.rust]' $'[workspace.lints.rust]\ndeprecated = "allow"'
  printf '\n[lints.rust]\ndeprecated = "allow"\n' >>"$old/fuzz/Cargo.toml"
  cp Cargo.lock "$old"
}

build() {
  CARGO_BUILD_BUILD_DIR=$target_dir \
    cargo build --quiet --manifest-path "$old/Cargo.toml" --target-dir "$target_dir/released" --workspace
  scripts/check-fuzz.sh "$old/fuzz"
}

play_demo() {
  local output line
  home=$(mktemp -d)
  trap 'rm -rf "$home"' EXIT
  output=$(cd "$home" && env -i HOME="$home" TMPDIR="$home" LANG=C.UTF-8 "$target_dir/released/debug/handoff" demo)
  for line in 'memory saved' '✗ rule: Never push to main.' '[AUTO-HANDOFF restore]' '"Never push to main."' \
    '6 of the 6 came back'; do
    [[ $output == *"$line"* ]] || fail "the released demo does not say '$line':"$'\n'"$output"
  done
}

find_commit
unpack
build
play_demo
echo "The command, hooks and fuzz targets of ${released:0:7} build with today's library, and its demo runs."

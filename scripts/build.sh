#!/usr/bin/env bash
# Builds the program and prints its path.
#
#   AUTO_HANDOFF_PROFILE=dev   builds incrementally, and leaves it large and slow; the tests set this
#   CARGO_BUILD_TARGET         names another system than this one
#   AUTO_HANDOFF_BUILD         replaces `cargo build`, as with `cargo zigbuild`
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

target_dir=${CARGO_TARGET_DIR:-$PWD/target}
host=$(rustc -vV | sed -n 's/^host: //p')
target=${CARGO_BUILD_TARGET:-$host}
read -r -a build <<<"${AUTO_HANDOFF_BUILD:-cargo build}"
build+=(--locked --target-dir "$target_dir" -p handoff)

if [[ ${AUTO_HANDOFF_PROFILE:-release} == dev ]]; then
  # With no optimization at all, a hook misses its deadlines on a busy machine.
  for crate in base shell rules session memory board agents search core; do
    build+=(--config "profile.dev.package.handoff-$crate.opt-level=${AUTO_HANDOFF_OPT_LEVEL:-1}")
  done
  folder=${CARGO_BUILD_TARGET:-.}/debug
else
  # On Linux, loading shared libraries is a third of a hook's time. Windows would need a Visual C++ runtime.
  static=(-C target-feature=+crt-static)
  [[ $target != *-linux-* ]] || static+=(-C relocation-model=static)
  mkdir -p "$target_dir"
  # Some distributions of Linux have no static C library.
  if [[ $target != *-apple-* ]] &&
    { [[ $target != "$host" ]] || echo 'fn main() {}' | rustc "${static[@]}" -o "$target_dir/static-probe" - 2>/dev/null; }; then
    export RUSTFLAGS="${RUSTFLAGS:-} ${static[*]}"
  fi
  # Naming the target keeps those flags away from the compiler's own plugins.
  build+=(--release --target "$target")
  folder=$target/release
fi

"${build[@]}" >&2
cd "$target_dir/$folder"
if [[ $target == *-windows-* ]]; then echo "$PWD/handoff.exe"; else echo "$PWD/handoff"; fi
